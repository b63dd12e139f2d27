package main

import (
	"context"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

// provider implements Karpenter's CloudProvider by calling the shim.
type provider struct {
	shim     shim
	settings struct {
		LabelKeys            []string
		ReservationLabel     string
		StartupTaintPrefixes []string
		RepairPolicies       []cloudprovider.RepairPolicy
	}
	// The last *instanceTypeList of each NodePool, by name.
	instanceTypes sync.Map
	// Called when a NodePool has got another list.
	onTypesChange func()
}

type machineRef struct {
	ProviderID  string            `json:"providerID"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func call[Response any](ctx context.Context, p *provider, method string, input any) (Response, error) {
	var response Response
	err := p.shim.call(ctx, method, input, &response)
	return response, err
}

func (p *provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	return call[*v1.NodeClaim](ctx, p, "Create", claim)
}

func (p *provider) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	_, err := call[struct{}](ctx, p, "Delete", machineRef{claim.Status.ProviderID, claim.Annotations})
	return err
}

func (p *provider) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	return call[*v1.NodeClaim](ctx, p, "Get", machineRef{ProviderID: providerID})
}

func (p *provider) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	return call[[]*v1.NodeClaim](ctx, p, "List", struct{}{})
}

func (p *provider) IsDrifted(ctx context.Context, claim *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	return call[cloudprovider.DriftReason](ctx, p, "IsDrifted", machineRef{claim.Status.ProviderID, claim.Annotations})
}

// Karpenter reboots a node only under a repair policy that says so.
func (*provider) Reboot(context.Context, *v1.NodeClaim, string) error {
	return cloudprovider.NewNodeRebootNotImplementedError()
}

func (p *provider) RepairPolicies() []cloudprovider.RepairPolicy { return p.settings.RepairPolicies }

func (*provider) Name() string { return "nodeyard" }

// Callers decode into these objects, so they must be new each time.
func (*provider) GetSupportedNodeClasses() []status.Object { return []status.Object{&MachineClass{}} }
