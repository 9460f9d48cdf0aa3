package probes

import (
	"context"
	"log/slog"

	"github.com/muster/muster/fingerprint"
)

func machineProbes(Settings) []fingerprint.Definition {
	return []fingerprint.Definition{{Name: "arch", New: func(*slog.Logger) fingerprint.Probe {
		return fingerprint.ProbeFunc(func(_ context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
			r.Set("cpu.arch", req.Host.Arch)
			r.Set("kernel.name", req.Host.OS)
			return r, nil
		})
	}}}
}

// CPUSettings are the settings of the cpu probe.
type CPUSettings struct{}

func (CPUSettings) validate() error { return nil }
