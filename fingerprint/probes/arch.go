package probes

import "context"

func probeArch(_ context.Context, m *survey) error {
	m.Set("cpu.arch", m.Arch)
	return nil
}
