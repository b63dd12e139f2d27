// A stand-in for flanneld with its Kubernetes subnet manager and the VXLAN back end, for IPv4.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

const annotationPrefix = "flannel.alpha.coreos.com/"

type netConf struct {
	Network netip.Prefix
	Backend struct{ Type string }
}

func main() {
	masquerades := flag.Bool("ip-masq", false, "masquerade what leaves the pods' network")
	usesKubernetes := flag.Bool("kube-subnet-mgr", false, "take subnets from Nodes")
	healthPort := flag.Int("healthz-port", 0, "serve /healthz and /readyz there")
	flag.Parse()
	if !*usesKubernetes {
		log.Fatal("this stand-in has no etcd subnet manager: pass --kube-subnet-mgr")
	}
	var isReady atomic.Bool
	if *healthPort > 0 {
		go serveHealth(*healthPort, &isReady)
	}
	api, err := newClient()
	if err != nil {
		log.Fatal(err)
	}
	name, err := setUpNode(api, *masquerades)
	if err != nil {
		log.Fatal(err)
	}
	isReady.Store(true)
	log.Printf("the network of %s is up", name)
	known := map[peer]bool{}
	for {
		if err := followPeers(api, name, known); err != nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
}

func serveHealth(port int, isReady *atomic.Bool) {
	http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/readyz", func(response http.ResponseWriter, _ *http.Request) {
		if !isReady.Load() {
			response.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	log.Fatal(http.ListenAndServe(fmt.Sprintf(":%d", port), nil))
}

func readNetConf() (conf netConf, err error) {
	text, err := os.ReadFile("/etc/kube-flannel/net-conf.json")
	if err != nil {
		return conf, err
	}
	if err := json.Unmarshal(text, &conf); err != nil {
		return conf, fmt.Errorf("net-conf.json: %w", err)
	}
	if conf.Backend.Type != "vxlan" {
		return conf, fmt.Errorf("net-conf.json: this stand-in has only the back end vxlan, not %q", conf.Backend.Type)
	}
	return conf, nil
}

// setUpNode returns the Node's name.
func setUpNode(api *client, masquerades bool) (string, error) {
	conf, err := readNetConf()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat("/proc/sys/net/bridge/bridge-nf-call-iptables"); err != nil {
		return "", fmt.Errorf("br_netfilter is not loaded: %w", err)
	}
	own, err := api.findOwnNode()
	if err != nil {
		return "", err
	}
	name, subnet := own.Metadata.Name, own.Spec.PodCIDR
	if !subnet.IsValid() {
		return "", fmt.Errorf("the Node %s has no podCIDR", name)
	}
	if !conf.Network.Contains(subnet.Addr()) || subnet.Bits() < conf.Network.Bits() {
		return "", fmt.Errorf("the podCIDR %s of %s is outside Network %s", subnet, name, conf.Network)
	}
	tunnel, err := ensureDevice(subnet)
	if err != nil {
		return "", err
	}
	if err := writeRules(conf.Network, subnet, masquerades); err != nil {
		return "", err
	}
	env := fmt.Sprintf("FLANNEL_NETWORK=%s\nFLANNEL_SUBNET=%s/%d\nFLANNEL_MTU=%d\nFLANNEL_IPMASQ=%t\n",
		conf.Network, subnet.Addr().Next(), subnet.Bits(), tunnel.mtu, masquerades)
	if err := os.WriteFile("/run/flannel/.subnet.env", []byte(env), 0o644); err != nil {
		return "", err
	}
	if err := os.Rename("/run/flannel/.subnet.env", "/run/flannel/subnet.env"); err != nil {
		return "", err
	}
	return name, api.patchStatus(name, buildNodePatch(tunnel))
}

func buildNodePatch(tunnel device) any {
	type object = map[string]any
	now := time.Now().UTC().Format(time.RFC3339)
	return object{
		"metadata": object{"annotations": object{
			annotationPrefix + "kube-subnet-manager": "true",
			annotationPrefix + "backend-type":        "vxlan",
			annotationPrefix + "backend-data":        fmt.Sprintf(`{"VNI":1,"VtepMAC":%q}`, tunnel.mac),
			annotationPrefix + "public-ip":           tunnel.publicIP,
		}},
		"status": object{"conditions": []object{{
			"type": "NetworkUnavailable", "status": "False", "reason": "FlannelIsUp",
			"lastHeartbeatTime": now, "lastTransitionTime": now,
		}}},
	}
}

// followPeers brings the routes in line with the Nodes, and returns when one of those changes.
func followPeers(api *client, ownName string, known map[peer]bool) error {
	nodes, version, err := api.listNodes()
	if err != nil {
		return err
	}
	wanted := map[peer]bool{}
	for _, each := range nodes {
		annotations := each.Metadata.Annotations
		var data struct{ VtepMAC string }
		if each.Metadata.Name != ownName && json.Unmarshal([]byte(annotations[annotationPrefix+"backend-data"]), &data) == nil {
			wanted[peer{each.Spec.PodCIDR, data.VtepMAC, annotations[annotationPrefix+"public-ip"]}] = true
		}
	}
	for each := range known {
		if !wanted[each] {
			delete(known, each)
			if err := each.remove(); err != nil {
				return err
			}
		}
	}
	for each := range wanted {
		if !known[each] {
			if err := each.add(); err != nil {
				return err
			}
			known[each] = true
		}
	}
	return api.waitForNodeChange(version)
}
