package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"strings"
)

const (
	deviceName    = "flannel.1"
	vxlanOverhead = 50
)

type device struct {
	mac, publicIP string
	mtu           int
}

// peer is another node's end of the tunnel.
type peer struct {
	subnet        netip.Prefix
	mac, publicIP string
}

// run splits the command at its spaces.
func run(format string, values ...any) error {
	words := strings.Fields(fmt.Sprintf(format, values...))
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", words, err, output)
	}
	return nil
}

// findUplink gives the interface of the default route, and its first address.
func findUplink() (*net.Interface, string, error) {
	var routes []struct{ Dev string }
	output, err := exec.Command("ip", "-json", "route", "show", "default").Output()
	if err != nil || json.Unmarshal(output, &routes) != nil || len(routes) == 0 {
		return nil, "", errors.Join(errors.New("the machine has no default route"), err)
	}
	uplink, err := net.InterfaceByName(routes[0].Dev)
	if err != nil {
		return nil, "", err
	}
	addresses, err := uplink.Addrs()
	if err != nil || len(addresses) == 0 {
		return nil, "", errors.Join(fmt.Errorf("%s has no address", uplink.Name), err)
	}
	return uplink, addresses[0].(*net.IPNet).IP.String(), nil
}

// ensureDevice keeps a device from an earlier run, so that a restart drops no traffic.
func ensureDevice(subnet netip.Prefix) (device, error) {
	uplink, publicIP, err := findUplink()
	if err != nil {
		return device{}, err
	}
	if _, err := net.InterfaceByName(deviceName); err != nil {
		const create = "ip link add %s mtu %d type vxlan id 1 local %s dev %s dstport 8472 nolearning"
		if err := run(create, deviceName, uplink.MTU-vxlanOverhead, publicIP, uplink.Name); err != nil {
			return device{}, err
		}
	}
	link, err := net.InterfaceByName(deviceName)
	if err != nil {
		return device{}, err
	}
	return device{link.HardwareAddr.String(), publicIP, link.MTU}, errors.Join(
		run("ip address replace %s/32 dev %s", subnet.Addr(), deviceName),
		run("ip link set %s up", deviceName),
	)
}

func (p peer) add() error {
	return errors.Join(
		run("ip neighbour replace %s lladdr %s dev %s nud permanent", p.subnet.Addr(), p.mac, deviceName),
		run("bridge fdb replace %s dev %s dst %s", p.mac, deviceName, p.publicIP),
		run("ip route replace %s via %s dev %s onlink", p.subnet, p.subnet.Addr(), deviceName),
	)
}

func (p peer) remove() error {
	return errors.Join(
		run("ip route delete %s dev %s", p.subnet, deviceName),
		run("bridge fdb delete %s dev %s dst %s", p.mac, deviceName, p.publicIP),
		run("ip neighbour delete %s dev %s", p.subnet.Addr(), deviceName),
	)
}

func writeRules(network, subnet netip.Prefix, masquerades bool) error {
	err := writeChain("filter", "FORWARD", "FLANNEL-FWD",
		fmt.Sprintf("-s %s -j ACCEPT", network),
		fmt.Sprintf("-d %s -j ACCEPT", network),
	)
	if err != nil || !masquerades {
		return err
	}
	return writeChain("nat", "POSTROUTING", "FLANNEL-POSTRTG",
		// kube-proxy masquerades what it has marked.
		"-m mark --mark 0x4000/0x4000 -j RETURN",
		fmt.Sprintf("-s %s -d %s -j RETURN", subnet, network),
		fmt.Sprintf("-s %s -d %s -j RETURN", network, subnet),
		fmt.Sprintf("! -s %s -d %s -j RETURN", network, subnet),
		fmt.Sprintf("-s %s ! -d 224.0.0.0/4 -j MASQUERADE --random-fully", network),
		fmt.Sprintf("! -s %s -d %[1]s -j MASQUERADE --random-fully", network),
	)
}

func writeChain(table, parent, chain string, rules ...string) error {
	lines := []string{"*" + table, ":" + chain + " - [0:0]"}
	for _, rule := range rules {
		lines = append(lines, "-A "+chain+" "+rule)
	}
	if run("iptables -t %s -C %s -j %s", table, parent, chain) != nil {
		lines = append(lines, "-A "+parent+" -j "+chain)
	}
	restore := exec.Command("iptables-restore", "--noflush")
	restore.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\nCOMMIT\n")
	if output, err := restore.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot write the chain %s: %w: %s", chain, err, output)
	}
	return nil
}
