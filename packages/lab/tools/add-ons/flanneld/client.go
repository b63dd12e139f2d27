package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"time"
)

const accountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount/"

// client reaches the API server through the Service kubernetes. With client-go, the image would be five times as large.
type client struct {
	http.Client
	server string
}

type node struct {
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Spec struct{ PodCIDR netip.Prefix }
}

func newClient() (*client, error) {
	authority, err := os.ReadFile(accountDirectory + "ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext:     (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
	}
	address := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	return &client{http.Client{Transport: transport, Timeout: time.Minute}, "https://" + address + "/api/v1"}, nil
}

// call decodes the first JSON value of the reply.
func (c *client) call(method, path string, body []byte, result any) error {
	token, err := os.ReadFile(accountDirectory + "token")
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s", method, path, text)
	}
	return json.NewDecoder(response.Body).Decode(result)
}

// findOwnNode gives kube-proxy the 30 s that flanneld's first dial would.
func (c *client) findOwnNode() (own node, err error) {
	var pod struct{ Spec struct{ NodeName string } }
	path := fmt.Sprintf("/namespaces/%s/pods/%s", os.Getenv("POD_NAMESPACE"), os.Getenv("POD_NAME"))
	deadline := time.Now().Add(30 * time.Second)
	for {
		var dialError *net.OpError
		if err = c.call("GET", path, nil, &pod); !errors.As(err, &dialError) || time.Now().After(deadline) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	if err != nil {
		return own, fmt.Errorf("cannot read this pod: %w", err)
	}
	err = c.call("GET", "/nodes/"+pod.Spec.NodeName, nil, &own)
	return own, err
}

func (c *client) patchStatus(name string, patch any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.call("PATCH", "/nodes/"+name+"/status", body, &struct{}{})
}

func (c *client) listNodes() (nodes []node, resourceVersion string, err error) {
	var list struct {
		Metadata struct{ ResourceVersion string }
		Items    []node
	}
	err = c.call("GET", "/nodes", nil, &list)
	return list.Items, list.Metadata.ResourceVersion, err
}

func (c *client) waitForNodeChange(resourceVersion string) error {
	err := c.call("GET", "/nodes?watch=true&timeoutSeconds=50&resourceVersion="+resourceVersion, nil, &struct{}{})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
