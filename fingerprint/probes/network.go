package probes

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// NetworkSettings are the settings of the network probe.
type NetworkSettings struct {
	// Interface is the one whose address is the node's. Empty means that of
	// the default route; a machine with none then has no address.
	Interface string `json:"interface,omitempty"`
	// Family, "ipv4" or "ipv6", puts addresses of that family first.
	Family string `json:"family,omitempty"`
	// DisallowLinkLocal refuses link-local addresses even where the interface
	// has no other.
	DisallowLinkLocal bool `json:"disallow_link_local,omitempty"`
	// SpeedMbps replaces the speed of that interface.
	SpeedMbps int `json:"speed_mbps,omitempty"`
	// HostNetworks name further addresses that work may ask for.
	HostNetworks []HostNetwork `json:"host_networks,omitempty"`
}

// A HostNetwork gives an alias to each address that is both in CIDR and on
// Interface, where those are set, as Nomad's host_network block does.
type HostNetwork struct {
	Name string `json:"name"`
	// CIDR is a prefix such as "10.0.0.0/8", or several, separated by spaces.
	CIDR      string `json:"cidr,omitempty"`
	Interface string `json:"interface,omitempty"`
	// ReservedPorts lists ports and ranges, such as "22,8000-8100".
	ReservedPorts string `json:"reserved_ports,omitempty"`
}

// assumedSpeedMbps stands for the speed of a link that does not tell its own.
const assumedSpeedMbps = 1000

func (s NetworkSettings) validate() error {
	return errors.Join(
		checkSetting(slices.Contains([]string{"", "ipv4", "ipv6"}, s.Family), "network.family", `%q is not "ipv4" or "ipv6"`, s.Family),
		notNegative("network.speed_mbps", s.SpeedMbps),
		checkEach("network.host_networks", s.HostNetworks, checkHostNetwork),
	)
}

func checkHostNetwork(setting string, n HostNetwork) error {
	errs := []error{
		checkSetting(n.Name != "", setting+".name", "a host network needs a name"),
		checkSetting(validPortList(n.ReservedPorts), setting+".reserved_ports", `%q is not a list of ports such as "22,8000-8100"`, n.ReservedPorts),
	}
	for _, cidr := range strings.Fields(n.CIDR) {
		_, err := netip.ParsePrefix(cidr)
		errs = append(errs, checkSetting(err == nil, setting+".cidr", `%q is not a prefix such as "10.0.0.0/8"`, cidr))
	}
	return errors.Join(errs...)
}

func validPortList(list string) bool {
	return list == "" || !slices.ContainsFunc(strings.Split(list, ","), func(part string) bool {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		first, last := parseCount(from), parseCount(to)
		if !isRange {
			last = first
		}
		return first < 1 || first > last || last > math.MaxUint16
	})
}

func (s NetworkSettings) probe(ctx context.Context, m *survey) error {
	if err := s.validate(); err != nil {
		return err
	}
	interfaces, err := m.Interfaces(ctx)
	if unlessUnsupported(err) != nil {
		return err
	}
	chosen, err := s.choose(m, interfaces)
	if err != nil {
		return err
	}
	for _, iface := range interfaces {
		network := muster.Network{Mode: "host", Device: iface.Name, MAC: iface.MAC}
		for _, addr := range s.usableAddresses(iface) {
			aliased := len(network.Addresses)
			if iface.Name == chosen {
				if aliased == 0 {
					m.Set("unique.network.interface", iface.Name)
					m.Set("unique.network.ip-address", addr.String())
				}
				network.SpeedMbps = s.SpeedMbps
				network.Addresses = append(network.Addresses, muster.Address{IP: addr.String(), Alias: "default"})
			}
			for _, n := range s.HostNetworks {
				if !n.holds(iface.Name, addr) {
					continue
				}
				if iface.Name == chosen && n.Name == "default" {
					network.Addresses[aliased].ReservedPorts = n.ReservedPorts
				} else {
					network.Addresses = append(network.Addresses, muster.Address{IP: addr.String(), Alias: n.Name, ReservedPorts: n.ReservedPorts})
				}
			}
		}
		if len(network.Addresses) > 0 {
			network.SpeedMbps = cmp.Or(network.SpeedMbps, m.linkSpeed(iface.Name), assumedSpeedMbps)
			m.Resources.Networks = append(m.Resources.Networks, network)
		}
	}
	if m.OS == "linux" {
		for _, name := range m.entries("/sys/class/net") {
			if device := "/sys/class/net/" + name + "/device/"; m.count(device+"sriov_totalvfs") > 0 {
				m.setFlag("network.sriov.capable", true)
				m.setFlag("network.sriov.configured", m.count(device+"sriov_numvfs") > 0)
			}
		}
	}
	return nil
}

// choose returns the name of the node's interface, or "".
func (s NetworkSettings) choose(m *survey, interfaces []fingerprint.Interface) (string, error) {
	var names []string
	var marked string
	for _, iface := range interfaces {
		if names = append(names, iface.Name); iface.Default {
			marked = cmp.Or(marked, iface.Name)
		}
	}
	switch {
	case s.Interface != "":
		return s.Interface, checkSetting(slices.Contains(names, s.Interface), "network.interface",
			"there is no interface %q; the machine has %q", s.Interface, names)
	case marked == "" && m.OS == "linux":
		return m.defaultRoute(names), nil
	}
	return marked, nil
}

// defaultRoute returns the interface of the default route with the lowest
// metric, preferring IPv4's.
func (m *survey) defaultRoute(interfaces []string) string {
	const up, reject = 0x1, 0x200
	for _, table := range []struct {
		file                                      string
		iface, destination, length, flags, metric int // columns
		metricBase                                int
	}{
		{"/proc/net/route", 0, 1, 7, 3, 6, 10},
		{"/proc/net/ipv6_route", 9, 0, 1, 8, 5, 16},
	} {
		var best string
		var lowest uint64
		for _, line := range m.linesWhere(table.file, func(line string) bool {
			f := strings.Fields(line)
			return len(f) >= 10 && strings.Trim(f[table.destination]+f[table.length], "0") == ""
		}) {
			f := strings.Fields(line)
			flags, _ := strconv.ParseUint(f[table.flags], 16, 32)
			metric, _ := strconv.ParseUint(f[table.metric], table.metricBase, 32)
			if flags&(up|reject) == up && slices.Contains(interfaces, f[table.iface]) && (best == "" || metric < lowest) {
				best, lowest = f[table.iface], metric
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}

// usableAddresses returns an interface's addresses in order of preference.
// Link-local ones count only if there is no other.
func (s NetworkSettings) usableAddresses(iface fingerprint.Interface) []netip.Addr {
	var routable, local []netip.Addr
	for _, prefix := range iface.Addresses {
		if addr := prefix.Addr().Unmap(); addr.IsLinkLocalUnicast() {
			local = append(local, addr)
		} else if addr.IsValid() {
			routable = append(routable, addr)
		}
	}
	if routable == nil && !s.DisallowLinkLocal {
		routable = local
	}
	rank := func(a netip.Addr) int {
		if s.Family == "" || a.Is4() == (s.Family == "ipv4") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(routable, func(a, b netip.Addr) int { return rank(a) - rank(b) })
	return routable
}

func (n HostNetwork) holds(iface string, addr netip.Addr) bool {
	cidrs := strings.Fields(n.CIDR)
	return (n.Interface == "" || n.Interface == iface) && (len(cidrs) == 0 || slices.ContainsFunc(cidrs, func(cidr string) bool {
		prefix, _ := netip.ParsePrefix(cidr) // An invalid prefix contains nothing.
		return prefix.Contains(addr)
	}))
}

// linkSpeed returns 0 for a link that does not tell, whose driver says -1 in one
// width or another.
func (m *survey) linkSpeed(iface string) int {
	if m.OS != "linux" {
		return 0
	}
	speed := m.count("/sys/class/net/" + iface + "/speed")
	if speed == math.MaxUint16 || speed > math.MaxInt32 {
		return 0
	}
	return int(speed)
}
