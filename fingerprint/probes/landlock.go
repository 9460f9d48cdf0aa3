package probes

import (
	"context"
	"strconv"
)

func probeLandlock(ctx context.Context, m *survey) error {
	abi, err := m.Landlock(ctx)
	if abi > 0 {
		m.Set("kernel.landlock", "v"+strconv.Itoa(abi))
	}
	return unlessUnsupported(err)
}
