//go:build !linux

package livehost

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"runtime"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/muster/muster/fingerprint"
)

func system(ctx context.Context) (fingerprint.System, error) {
	name, _, version, errPlatform := host.PlatformInformationWithContext(ctx)
	kernel, errKernel := host.KernelVersionWithContext(ctx)
	arch, errArch := host.KernelArch()
	if runtime.GOOS == "windows" {
		version = kernel // This is the form with a build number.
	}
	return fingerprint.System{KernelVersion: kernel, KernelArch: arch, OSName: name, OSVersion: version}, errors.Join(errPlatform, errKernel, errArch)
}

func processor(ctx context.Context) (fingerprint.CPU, error) {
	c := identify()
	if n, err := cpu.CountsWithContext(ctx, true); err == nil && n > 0 {
		c.Cores = n
	}
	c.PhysicalCores, _ = cpu.CountsWithContext(ctx, false) // 0 is unknown.
	c.EfficiencyCores = efficiencyCores()
	if c.BaseMHz == 0 {
		if info, err := cpu.InfoWithContext(ctx); err == nil && len(info) > 0 {
			c.MaxMHz = int(info[0].Mhz)
		}
	}
	return c, nil
}

func memory(ctx context.Context) (fingerprint.Memory, error) {
	physical, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return fingerprint.Memory{}, err
	}
	m := fingerprint.Memory{TotalBytes: int64(physical.Total)}
	// macOS makes and removes swap files with the load, which would change the
	// node's class.
	if runtime.GOOS != "darwin" {
		if swap, err := mem.SwapMemoryWithContext(ctx); err == nil {
			m.SwapBytes = int64(swap.Total)
		}
	}
	return m, nil
}

func landlock(context.Context) (int, error) { return 0, nil }

func volumeAt(ctx context.Context, dir string) (fingerprint.Volume, error) {
	usage, err := disk.UsageWithContext(ctx, dir)
	if err != nil {
		return fingerprint.Volume{}, err
	}
	v := fingerprint.Volume{Name: filepath.VolumeName(dir), TotalBytes: int64(usage.Total)}
	if v.Name == "" {
		v.Name = mountSource(dir)
	}
	return v, nil
}

func interfaces(ctx context.Context) ([]fingerprint.Interface, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	name, index := defaultRoute(ctx)
	all := make([]fingerprint.Interface, len(links))
	for i, l := range links {
		all[i] = fingerprint.Interface{Name: l.Name, MAC: l.HardwareAddr.String(), Up: l.Flags&net.FlagUp != 0, Default: l.Name == name || l.Index == index}
		addrs, err := l.Addrs()
		if err != nil {
			return nil, err
		}
		for _, a := range addrs {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil {
				all[i].Addresses = append(all[i].Addresses, prefix)
			}
		}
	}
	return all, nil
}
