// Workarounds for Karpenter, on which pods of a leaving node get new capacity. See workarounds.go.

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
)

// The shim puts it on the NodeClaim of a spot machine that has had a notice.
const interruptionAnnotation = "nodeyard.dev/spot-interruption"

// leavingPodsClient corrects the provisioner's lists of a node's pods, which it reads only for nodes that are to be deleted.
type leavingPodsClient struct {
	client.Client
	queue *disruption.Queue
}

func (c *leavingPodsClient) findQueue(all []controller.Controller) error {
	for _, candidate := range all {
		if queue, ok := candidate.(*disruption.Queue); ok {
			c.queue = queue
			return nil
		}
	}
	return fmt.Errorf("this Karpenter has no disruption queue among its controllers")
}

func (c *leavingPodsClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.Client.List(ctx, list, options...); err != nil {
		return err
	}
	pods, ok := list.(*corev1.PodList)
	selector := new(client.ListOptions).ApplyOptions(options).FieldSelector
	if !ok || selector == nil || injection.GetControllerName(ctx) != new(provisioning.Provisioner).Name() {
		return nil
	}
	nodeName, _ := selector.RequiresExactMatch("spec.nodeName")
	var node corev1.Node
	if nodeName == "" || c.Get(ctx, client.ObjectKey{Name: nodeName}, &node) != nil {
		return nil
	}
	// Without its NodeClaim, the list stays as Karpenter would have it.
	if claim, err := nodeutils.NodeClaimForNode(ctx, c.Client, &node); err == nil {
		if claim.Annotations[interruptionAnnotation] != "" {
			unprotect(pods.Items)
		} else if claim.DeletionTimestamp.IsZero() && c.isStaying(ctx, claim) {
			pods.Items = nil
		}
	}
	return nil
}

// unprotect makes the provisioner launch capacity for all the pods of an interrupted node. It changes only these copies,
// so each pod keeps its protection from eviction until the deadline.
//
// Upstream: `IsCurrentlyReschedulable` in utils/pdb/pdb.go leaves out a pod with do-not-disrupt, or under a budget that
// never allows an eviction. It reads no budget for a pod that tolerates the taint of a drain.
// Test: e2e/auto-nodes/spot.test.ts, "is replaced at once, while".
func unprotect(pods []corev1.Pod) {
	toleration := corev1.Toleration{Key: v1.DisruptedTaintKey, Operator: corev1.TolerationOpExists}
	for i := range pods {
		delete(pods[i].Annotations, v1.DoNotDisruptAnnotationKey)
		pods[i].Spec.Tolerations = append(pods[i].Spec.Tolerations, toleration)
	}
}

// isStaying tells that a node's disruption has just been given up, or that its consolidation will be, for the replacement has failed.
// Its pods then need no other node. Otherwise each failed move to spot would launch an on-demand machine.
//
// Upstream: `waitOrTerminate` in controllers/disruption/queue.go gives up only once the replacement's NodeClaim has gone, and
// until then `Schedule` in controllers/provisioning/provisioner.go launches capacity for the old node's pods.
// Test: e2e/auto-nodes/spot.test.ts, "keeps its on-demand node while spot".
func (c *leavingPodsClient) isStaying(ctx context.Context, claim *v1.NodeClaim) bool {
	c.queue.RLock()
	command := c.queue.ProviderIDToCommand[claim.Status.ProviderID]
	c.queue.RUnlock()
	if command == nil {
		return true
	}
	hasFailed := func(replacement *disruption.Replacement) bool {
		var stored v1.NodeClaim
		return c.Get(ctx, client.ObjectKey{Name: replacement.Name}, &stored) != nil || !stored.DeletionTimestamp.IsZero()
	}
	return command.Reason() == v1.DisruptionReasonUnderutilized && slices.ContainsFunc(command.Replacements, hasFailed)
}
