package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

// Karpenter sets no deadline of its own, and one hanging Create stops every NodePool.
const callTimeout = 30 * time.Second

// shim is the other end of the socket. The messages are declared in ../src/bridge/protocol.ts.
type shim struct {
	client *http.Client
}

func dialShim(socket string) shim {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	transport := &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	return shim{&http.Client{Transport: transport, Timeout: callTimeout}}
}

func (s shim) call(ctx context.Context, method string, input, output any) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://shim/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		// The text of an error reaches the tenant, and this one would name a path on the host.
		return fmt.Errorf("%s: the shim did not answer", method)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(output)
	}
	var failure struct{ Kind, Message string }
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil {
		return fmt.Errorf("%s: the shim answered %s", method, response.Status)
	}
	return toTypedError(failure.Kind, errors.New(failure.Message))
}

// Karpenter tells errors apart by their Go type.
func toTypedError(kind string, cause error) error {
	switch kind {
	case "InsufficientCapacity":
		return cloudprovider.NewInsufficientCapacityError(cause)
	case "NodeClassNotReady":
		return cloudprovider.NewNodeClassNotReadyError(cause)
	case "NotFound":
		return cloudprovider.NewNodeClaimNotFoundError(cause)
	default:
		return cause
	}
}
