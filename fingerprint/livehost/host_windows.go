package livehost

import (
	"context"

	"golang.org/x/sys/windows"
)

func efficiencyCores() int { return 0 }

func mountSource(string) string { return "" }

// defaultRoute returns the index of the default route's interface, or 0. It asks
// the routing table about addresses kept for documentation, and sends nothing.
func defaultRoute(context.Context) (name string, index int) {
	for _, far := range []windows.Sockaddr{
		&windows.SockaddrInet4{Addr: [4]byte{203, 0, 113, 1}},
		&windows.SockaddrInet6{Addr: [16]byte{0x20, 0x01, 0x0d, 0xb8, 15: 1}},
	} {
		var best uint32
		if windows.GetBestInterfaceEx(far, &best) == nil {
			return "", int(best)
		}
	}
	return "", 0
}
