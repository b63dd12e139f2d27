// The bridge runs upstream Karpenter and forwards its provider interface to the shim, which makes every decision.
//
//	bridge         run, talking to the socket that NODEYARD_SHIM_SOCKET names, and serving metrics beside it
//	bridge crds    print the CRDs that Karpenter needs, as a JSON list
package main

import (
	"encoding/json"
	"fmt"
	"os"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/node/health"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/yaml"
)

func main() {
	command := run
	if len(os.Args) == 2 && os.Args[1] == "crds" {
		command = printDefinitions
	}
	if err := command(); err != nil {
		fmt.Fprintln(os.Stderr, "bridge:", err)
		os.Exit(1)
	}
}

func run() error {
	socket := os.Getenv("NODEYARD_SHIM_SOCKET")
	if socket == "" {
		return fmt.Errorf("NODEYARD_SHIM_SOCKET is not set: start karpenter-shim, which runs this program")
	}
	wakeUps := make(chan struct{}, 1)
	ctx, op, err := newOperator(ctrl.SetupSignalHandler(), followTerm(os.Stdin, os.NewFile(3, "answers"), wakeUps))
	if err != nil {
		return err
	}

	undecorated := &provider{shim: dialShim(socket)}
	if err := undecorated.shim.call(ctx, "Settings", struct{}{}, &undecorated.settings); err != nil {
		return err
	}
	// These have no lock, so they can change only before the controllers start.
	v1.WellKnownLabels.Insert(undecorated.settings.LabelKeys...)
	cloudprovider.ReservationIDLabel = undecorated.settings.ReservationLabel
	cloudprovider.ReservedCapacityLabels.Insert(undecorated.settings.ReservationLabel)
	addStartupTaintPrefixes(undecorated.settings.StartupTaintPrefixes)

	measured := metrics.Decorate(undecorated)
	decorated := overlay.Decorate(measured, op.GetClient(), op.InstanceTypeStore)
	repairs, err := health.NewRepairPolicyMatcher(ctx, decorated)
	if err != nil {
		return err
	}
	cluster := state.NewCluster(op.Clock, op.GetClient(), decorated, state.WithRepairPolicyMatcher(repairs))
	reconsolidateOnChange(undecorated, cluster)
	kubeClient := &leavingPodsClient{Client: recountingClient{cappingClient{op.GetClient(), undecorated}}}
	all := controllers.NewControllers(
		ctx, op.Manager, op.Clock, kubeClient, op.EventRecorder,
		decorated, measured, cluster, op.InstanceTypeStore, op.PredictionStore,
	)
	if err := forwardWakeUps(wakeUps, all); err != nil {
		return err
	}
	if err := kubeClient.findQueue(all); err != nil {
		return err
	}
	op.WithControllers(ctx, all...)
	if err := serveMetrics(socket + ".metrics"); err != nil {
		ctrl.Log.Error(err, "cannot serve metrics, going on without them")
	}
	return op.Manager.Start(ctx)
}

// Karpenter's other CRDs belong to feature gates that are off.
func printDefinitions() error {
	var definitions []json.RawMessage
	for _, source := range [][]byte{apis.NodePoolCRD, apis.NodeClaimCRD} {
		definition, err := yaml.YAMLToJSON(source)
		if err != nil {
			return err
		}
		definitions = append(definitions, definition)
	}
	return json.NewEncoder(os.Stdout).Encode(definitions)
}
