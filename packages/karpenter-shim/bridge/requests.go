package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// cappingClient works around a bug in Karpenter's addDaemonRequests. A NodeClaim should request the least that the
// DaemonSets of any of its types need, but where one type runs no DaemonSet it often requests those of another. The small
// type then seems not to fit, and its node would never be initialised without the other's devices. Karpenter has checked
// that each type it lists fits, so the true requests are at most what each of them has. The spec cannot be changed later.
type cappingClient struct {
	client.Client
	provider *provider
}

func (c cappingClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if claim, ok := object.(*v1.NodeClaim); ok && len(claim.Spec.Resources.Requests) > 0 {
		if stored, ok := c.provider.catalogues.Load(claim.Labels[v1.NodePoolLabelKey]); ok {
			capRequests(claim, stored.(*catalogue))
		}
	}
	return c.Client.Create(ctx, object, options...)
}

func capRequests(claim *v1.NodeClaim, held *catalogue) {
	listed := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...).Get(corev1.LabelInstanceTypeStable)
	lists := []corev1.ResourceList{claim.Spec.Resources.Requests}
	for _, instanceType := range held.types {
		if listed.Has(instanceType.Name) {
			lists = append(lists, instanceType.Allocatable())
		}
	}
	claim.Spec.Resources.Requests = resources.MinResources(lists...)
}
