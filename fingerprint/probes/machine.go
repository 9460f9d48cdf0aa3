package probes

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// machineProbes are the probes of the machine itself.
func machineProbes(s Settings) []fingerprint.Definition {
	const often, seldom = time.Minute, 5 * time.Minute
	linux := []string{"linux"}
	return []fingerprint.Definition{
		{Name: "arch", New: machineProbe(probeArch)},
		{Name: "bridge", New: machineProbe(s.Bridge.probe), Platforms: linux, Period: seldom},
		{Name: "cgroup", New: machineProbe(s.Cgroup.probe), Platforms: linux},
		{Name: "cpu", New: s.CPU.newProbe, Period: seldom},
		{Name: "dmi", New: machineProbe(probeDMI), Platforms: linux},
		{Name: "features", New: machineProbe(s.Features.probe), Period: often},
		{Name: "host", New: machineProbe(probeHost), Period: seldom},
		{Name: "kernel", New: machineProbe(s.Kernel.probe), Platforms: linux, Period: seldom},
		{Name: "landlock", New: machineProbe(probeLandlock), Platforms: linux},
		{Name: "memory", New: machineProbe(s.Memory.probe), Period: often},
		{Name: "network", New: machineProbe(s.Network.probe), Period: often},
		// nvidia-smi takes a second or so for each GPU that it has to wake.
		{Name: "pci", New: s.PCI.newProbe, Platforms: linux, Period: seldom, Timeout: 20 * time.Second},
		{Name: "runtimes", New: machineProbe(probeRuntimes), Period: seldom},
		{Name: "signal", New: machineProbe(probeSignal)},
		{Name: "storage", New: machineProbe(s.Storage.probe), Period: seldom},
		{Name: "usb", New: machineProbe(s.USB.probe), Platforms: linux, Period: seldom},
		{Name: "virtualization", New: machineProbe(probeVirtualization)},
	}
}

// A survey is one run of a machine probe: what it sees, and what it has found.
type survey struct {
	fingerprint.Host
	fingerprint.Result
	node *muster.Node
	log  *slog.Logger
	// interrupted is the first read that failed for a reason such as
	// a lack of file descriptors. It fails the probe, lest a fact seem gone.
	interrupted error
}

func machineProbe(probe func(context.Context, *survey) error) fingerprint.Factory {
	return func(log *slog.Logger) fingerprint.Probe {
		return fingerprint.ProbeFunc(func(ctx context.Context, req fingerprint.Request) (fingerprint.Result, error) {
			m := &survey{Host: req.Host, node: req.Node, log: log}
			if err := probe(ctx, m); err != nil || m.interrupted != nil {
				return fingerprint.Result{}, cmp.Or(m.interrupted, err)
			}
			return m.Result, nil
		})
	}
}
