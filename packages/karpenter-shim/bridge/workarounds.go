// Workarounds for Karpenter. ../src/workarounds/README.md lists them all. Upstream's paths are relative to its pkg/.

package main

import (
	"context"
	"fmt"

	"github.com/awslabs/operatorpkg/controller"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	deprovisioning "sigs.k8s.io/karpenter/pkg/controllers/static/deprovisioning"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// forwardWakeUps triggers the provisioner when the shim asks. ../src/workarounds/provisioner-trigger.ts is the other half.
//
// Upstream: `PodController.Reconcile` in controllers/provisioning/controller.go looks at a pending pod only every ten seconds.
// Test: e2e/auto-nodes/failure.test.ts, "comes from the next pool when no type of its own is available", by its time.
func forwardWakeUps(wakeUps <-chan struct{}, all []controller.Controller) error {
	for _, candidate := range all {
		if provisioner, ok := candidate.(*provisioning.Provisioner); ok {
			go func() {
				for range wakeUps {
					provisioner.TriggerReconcile()
				}
			}()
			return nil
		}
	}
	return fmt.Errorf("this Karpenter has no provisioner among its controllers")
}

// reconsolidateOnChange makes consolidation look again when a type's price or availability has changed, as when spot returns.
//
// Upstream: `ConsolidationState` in controllers/state/cluster.go notices such a change only after five minutes.
// Test: e2e/auto-nodes/spot.test.ts, "and moves back when it returns".
func reconsolidateOnChange(p *provider, cluster *state.Cluster) {
	p.onTypesChange = func() { cluster.MarkUnconsolidated() }
}

// addStartupTaintPrefixes makes Karpenter wait for a CNI's taint to go, without applying it as a NodePool's startupTaints would.
//
// Upstream: `IsKnownEphemeralTaint` in scheduling/taints.go reads a fixed list, which has no setting.
// Test: e2e/auto-nodes/node-pools.test.ts, "one pod gets one machine in the pool".
func addStartupTaintPrefixes(prefixes []string) {
	scheduling.KnownEphemeralTaintKeyPrefixes = append(scheduling.KnownEphemeralTaintKeyPrefixes, prefixes...)
}

// cappingClient caps a new NodeClaim's requests at what each of its types has. Karpenter has checked that each type it
// lists fits, so the true requests are at most that. The spec cannot be changed later.
//
// Upstream: `addDaemonRequests` in controllers/provisioning/scheduling/nodeclaim.go should request the least that the
// DaemonSets of any of the types need, but where one type runs no DaemonSet it often requests those of another. The small
// type then seems not to fit, and its node would never be initialized without the other's devices.
// Test: e2e/auto-nodes/pools.test.ts, "give a plain pod that selects its provider the small type".
type cappingClient struct {
	client.Client
	provider *provider
}

func (c cappingClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if claim, ok := object.(*v1.NodeClaim); ok && len(claim.Spec.Resources.Requests) > 0 {
		if stored, ok := c.provider.instanceTypes.Load(claim.Labels[v1.NodePoolLabelKey]); ok {
			capRequests(claim, stored.(*instanceTypeList))
		}
	}
	return c.Client.Create(ctx, object, options...)
}

func capRequests(claim *v1.NodeClaim, cached *instanceTypeList) {
	listed := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...).Get(corev1.LabelInstanceTypeStable)
	lists := []corev1.ResourceList{claim.Spec.Resources.Requests}
	for _, instanceType := range cached.types {
		if listed.Has(instanceType.Name) {
			lists = append(lists, instanceType.Allocatable())
		}
	}
	claim.Spec.Resources.Requests = resources.MinResources(lists...)
}

// recountingClient refuses to scale a static pool down while its only extra nodes are being replaced. Karpenter then
// counts again after a back-off.
//
// Upstream: `UpdateNodeClaim` in controllers/state/statenodepool.go forgets that a NodeClaim is pending disruption at any
// change to it. Until `StartCommand` has the reply about the replacement, both count, and controllers/static/deprovisioning
// deletes one: the new node, or the old one before the new one is ready.
// Test: e2e/auto-nodes/static-pool.test.ts.
type recountingClient struct {
	client.Client
}

func (c recountingClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if injection.GetControllerName(ctx) == new(deprovisioning.Controller).Name() {
		if err := c.checkSurplus(ctx, object.GetLabels()[v1.NodePoolLabelKey]); err != nil {
			return err
		}
	}
	return c.Client.Delete(ctx, object, options...)
}

func (c recountingClient) checkSurplus(ctx context.Context, poolName string) error {
	var pool v1.NodePool
	if err := c.Get(ctx, client.ObjectKey{Name: poolName}, &pool); err != nil {
		return err
	}
	// The old NodeClaim gets its condition before the new one is created, so the cache never has only the latter.
	var claims v1.NodeClaimList
	if err := c.List(ctx, &claims, client.MatchingLabels{v1.NodePoolLabelKey: poolName}); err != nil {
		return err
	}
	var staying int64
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp.IsZero() && !claim.StatusConditions().IsTrue(v1.ConditionTypeDisruptionReason) {
			staying++
		}
	}
	if pool.Spec.Replicas == nil || staying <= *pool.Spec.Replicas {
		return fmt.Errorf("the NodePool %s has no node too many, apart from those that are being replaced", poolName)
	}
	return nil
}
