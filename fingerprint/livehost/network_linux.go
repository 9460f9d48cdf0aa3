package livehost

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/muster/muster/fingerprint"
)

// interfaces asks the kernel for all addresses at once. net.Interface.Addrs
// fetches them all for each interface, which is quadratic on a host with an
// interface per container.
func interfaces(context.Context) ([]fingerprint.Interface, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	table, err := syscall.NetlinkRIB(syscall.RTM_GETADDR, syscall.AF_UNSPEC)
	if err != nil {
		return nil, os.NewSyscallError("netlink", err)
	}
	byIndex, err := addressesByInterface(table)
	if err != nil {
		return nil, os.NewSyscallError("netlink", err)
	}
	all := make([]fingerprint.Interface, len(links))
	for i, l := range links {
		all[i] = fingerprint.Interface{Name: l.Name, MAC: l.HardwareAddr.String(), Up: l.Flags&net.FlagUp != 0, Addresses: byIndex[l.Index]}
	}
	return all, nil
}

// addressesByInterface decodes the kernel's table of addresses.
func addressesByInterface(table []byte) (map[int][]netip.Prefix, error) {
	messages, err := syscall.ParseNetlinkMessage(table)
	if err != nil {
		return nil, err
	}
	byIndex := map[int][]netip.Prefix{}
	for _, m := range messages {
		if m.Header.Type != syscall.RTM_NEWADDR || len(m.Data) < syscall.SizeofIfAddrmsg {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&m)
		if err != nil {
			return nil, err
		}
		// On a point-to-point link, IFA_ADDRESS is the far end.
		var ip []byte
		for _, a := range attributes {
			if a.Attr.Type == syscall.IFA_LOCAL || a.Attr.Type == syscall.IFA_ADDRESS && ip == nil {
				ip = a.Value
			}
		}
		if addr, ok := netip.AddrFromSlice(ip); ok {
			bits, index := int(m.Data[1]), int(binary.NativeEndian.Uint32(m.Data[4:]))
			byIndex[index] = append(byIndex[index], netip.PrefixFrom(addr, bits))
		}
	}
	return byIndex, nil
}
