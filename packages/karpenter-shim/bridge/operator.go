package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/zapr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/state/prediction"
)

// newOperator replaces operator.NewOperator, which always listens on every interface and ignores SIGTERM.
func newOperator(ctx context.Context, term *term) (context.Context, *operator.Operator, error) {
	ctx = injection.WithOptionsOrDie(ctx, options.Injectables...)
	logger := zapr.NewLogger(logging.NewLogger(ctx, "karpenter"))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	ctx = ctrl.LoggerInto(ctx, logger)

	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, nil, err
	}
	if server := os.Getenv("NODEYARD_TENANT_SERVER"); server != "" {
		config.Host, config.ServerName = server, os.Getenv("NODEYARD_TENANT_SERVER_NAME")
	}
	config.UserAgent = "nodeyard-karpenter"
	config.QPS = float32(options.FromContext(ctx).KubeClientQPS)
	config.Burst = options.FromContext(ctx).KubeClientBurst
	config.Wrap(term.fence)

	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	watchClient, err := newWatchClient(config)
	if err != nil {
		return nil, nil, err
	}
	// The manager's own metrics server can listen only on TCP. metrics.go serves the same registry.
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Cache:       cache.Options{HTTPClient: watchClient},
		Logger:      logging.IgnoreDebugEvents(logger),
		Metrics:     metrics.Options{BindAddress: "0"},
		BaseContext: func() context.Context { return context.WithoutCancel(ctx) },
	})
	if err != nil {
		return nil, nil, err
	}
	return ctx, &operator.Operator{
		Manager:             manager,
		KubernetesInterface: clientset,
		EventRecorder:       events.NewRecorder(manager.GetEventRecorderFor(operator.AppName)),
		Clock:               clock.RealClock{},
		InstanceTypeStore:   nodeoverlay.NewInstanceTypeStore(),
		PredictionStore:     prediction.NewStore(),
	}, addIndexes(ctx, manager.GetFieldIndexer())
}

// On a connection that it shares with a burst of writes, a watch falls behind and the API server ends it. Karpenter
// then repeats its writes from a stale cache. client-go shares no connection with a config that has its own dialer.
func newWatchClient(shared *rest.Config) (*http.Client, error) {
	config := rest.CopyConfig(shared)
	config.Dial = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
	return rest.HTTPClientFor(config)
}

// Karpenter's controllers list by these fields. Upstream declares them privately: compare them at each upgrade.
func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	errs := []error{
		index(ctx, indexer, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		index(ctx, indexer, "spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }),
		index(ctx, indexer, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID }),
		index(ctx, indexer, "status.providerID", func(claim *v1.NodeClaim) string { return claim.Status.ProviderID }),
	}
	for name, getField := range map[string]func(*v1.NodeClassReference) string{
		"group": func(ref *v1.NodeClassReference) string { return ref.Group },
		"kind":  func(ref *v1.NodeClassReference) string { return ref.Kind },
		"name":  func(ref *v1.NodeClassReference) string { return ref.Name },
	} {
		getClaimField := func(claim *v1.NodeClaim) string { return getField(claim.Spec.NodeClassRef) }
		getPoolField := func(pool *v1.NodePool) string { return getField(pool.Spec.Template.Spec.NodeClassRef) }
		errs = append(errs,
			index(ctx, indexer, "spec.nodeClassRef."+name, getClaimField),
			index(ctx, indexer, "spec.template.spec.nodeClassRef."+name, getPoolField))
	}
	return errors.Join(errs...)
}

func index[T any, Object interface {
	*T
	client.Object
}](ctx context.Context, indexer client.FieldIndexer, field string, getValue func(Object) string) error {
	return indexer.IndexField(ctx, Object(new(T)), field, func(object client.Object) []string {
		return []string{getValue(object.(Object))}
	})
}
