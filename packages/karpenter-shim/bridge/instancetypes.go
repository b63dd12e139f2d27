package main

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// instanceType is cloudprovider.InstanceType in a form that JSON can carry.
type instanceType struct {
	Name         string
	Requirements []corev1.NodeSelectorRequirement
	Capacity     corev1.ResourceList
	Overhead     corev1.ResourceList
	Offerings    []struct {
		Requirements        []corev1.NodeSelectorRequirement
		Price               float64
		Available           bool
		ReservationCapacity int
	}
}

type instanceTypeList struct {
	revision string
	types    []*cloudprovider.InstanceType
}

// Karpenter asks in every pass, so the shim sends the types only when the revision is not the cached one.
func (p *provider) GetInstanceTypes(ctx context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	cached := &instanceTypeList{}
	if stored, ok := p.instanceTypes.Load(pool.Name); ok {
		cached = stored.(*instanceTypeList)
	}
	response, err := call[struct {
		Revision string
		Types    []instanceType
	}](ctx, p, "GetInstanceTypes", map[string]any{
		"nodeClass": pool.Spec.Template.Spec.NodeClassRef.Name,
		"labelKeys": slices.AppendSeq([]string{}, maps.Keys(pool.Spec.Template.Labels)),
		"revision":  cached.revision,
	})
	if err != nil {
		return nil, err
	}
	if response.Revision != cached.revision {
		cached = &instanceTypeList{revision: response.Revision}
		for _, wire := range response.Types {
			cached.types = append(cached.types, wire.decode())
		}
		p.instanceTypes.Store(pool.Name, cached)
		p.onTypesChange()
	}
	// Callers sort the list.
	return slices.Clone(cached.types), nil
}

func (wire instanceType) decode() *cloudprovider.InstanceType {
	decoded := &cloudprovider.InstanceType{
		Name:         wire.Name,
		Requirements: scheduling.NewNodeSelectorRequirements(wire.Requirements...),
		Capacity:     wire.Capacity,
		Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: wire.Overhead},
	}
	for _, offering := range wire.Offerings {
		decoded.Offerings = append(decoded.Offerings, &cloudprovider.Offering{
			Requirements:        scheduling.NewNodeSelectorRequirements(offering.Requirements...),
			Price:               offering.Price,
			Available:           offering.Available,
			ReservationCapacity: offering.ReservationCapacity,
		})
	}
	return decoded
}
