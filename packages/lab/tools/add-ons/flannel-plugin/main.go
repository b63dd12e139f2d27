// A stand-in for flannel's CNI plugin. It turns flanneld's subnet.env into a config for the bridge plugin, and calls that.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A container's config is kept, so that its address is released even while flanneld is down.
const stateDirectory = "/var/lib/cni/flannel"

type object = map[string]any

func main() {
	var err error
	saved := filepath.Join(stateDirectory, os.Getenv("CNI_CONTAINERID"))
	switch os.Getenv("CNI_COMMAND") {
	case "ADD":
		err = add(saved)
	case "DEL":
		err = remove(saved)
	case "VERSION":
		fmt.Println(`{"cniVersion":"1.0.0","supportedVersions":["0.3.0","0.3.1","0.4.0","1.0.0"]}`)
	}
	if err == nil {
		return
	}
	// The bridge plugin prints its own error.
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		_ = json.NewEncoder(os.Stdout).Encode(object{"code": 999, "msg": err.Error()})
	}
	os.Exit(1)
}

func add(saved string) error {
	config, err := buildBridgeConfig()
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(stateDirectory, 0o700), os.WriteFile(saved, config, 0o600)); err != nil {
		return err
	}
	return callBridge(config)
}

func remove(saved string) error {
	config, err := os.ReadFile(saved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = callBridge(config)
	}
	if err != nil {
		return err
	}
	return os.Remove(saved)
}

func buildBridgeConfig() ([]byte, error) {
	var own struct {
		Name, CNIVersion string
		Delegate         object
	}
	if err := json.NewDecoder(os.Stdin).Decode(&own); err != nil {
		return nil, err
	}
	text, err := os.ReadFile("/run/flannel/subnet.env")
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for _, line := range strings.Fields(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		env[key] = value
	}
	subnet, subnetError := netip.ParsePrefix(env["FLANNEL_SUBNET"])
	mtu, mtuError := strconv.Atoi(env["FLANNEL_MTU"])
	if err := errors.Join(subnetError, mtuError); err != nil {
		return nil, fmt.Errorf("subnet.env: %w", err)
	}
	config := object{
		"name": own.Name, "cniVersion": own.CNIVersion, "type": "bridge",
		"mtu": mtu, "isGateway": true, "ipMasq": env["FLANNEL_IPMASQ"] != "true",
		"ipam": object{
			"type":   "host-local",
			"ranges": [][]object{{{"subnet": subnet.Masked()}}},
			"routes": []object{{"dst": env["FLANNEL_NETWORK"]}},
		},
	}
	maps.Copy(config, own.Delegate)
	return json.Marshal(config)
}

func callBridge(config []byte) error {
	for _, directory := range filepath.SplitList(os.Getenv("CNI_PATH")) {
		if program, err := exec.LookPath(filepath.Join(directory, "bridge")); err == nil {
			bridge := exec.Command(program)
			bridge.Stdin, bridge.Stdout, bridge.Stderr = bytes.NewReader(config), os.Stdout, os.Stderr
			return bridge.Run()
		}
	}
	return fmt.Errorf("the bridge plugin is not in %s", os.Getenv("CNI_PATH"))
}
