package fingerprint_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

func TestEveryResourceIsOverriddenInOrder(t *testing.T) {
	all := func(n int) muster.Resources {
		v := int64(n)
		return muster.Resources{
			Reported: true, Cores: n, ComputeMHz: v + 10, ReservableCores: []int{n}, MemoryBytes: v + 20, DiskBytes: v + 30,
			UsableMilliCPU: v + 40, UsableMemoryBytes: v + 50,
			Reserved: muster.Reserved{
				ComputeMHz: v + 60, Cores: []int{n + 70}, MemoryBytes: v + 80, DiskBytes: v + 90, Ports: string(rune('0' + n)),
			},
			Networks: []muster.Network{{Mode: "host", Device: "eth0", SpeedMbps: n}},
			Extended: map[string]int64{"dongle": v},
		}
	}
	finds := func(name string, r muster.Resources) fingerprint.Definition {
		return fingerprint.Static(name, func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			return fingerprint.Result{Resources: r}, nil
		})
	}
	for name, tt := range map[string]struct{ first, second, base, want muster.Resources }{
		"zero overrides nothing":      {first: all(1), want: all(1)},
		"a later probe overrides":     {first: all(1), second: all(2), want: all(2)},
		"the base overrides them all": {first: all(1), second: all(2), base: all(3), want: all(3)},
	} {
		registry, err := fingerprint.NewRegistry(finds("a", tt.first), finds("b", tt.second))
		if err != nil {
			t.Fatal(err)
		}
		report, err := fingerprint.Run(t.Context(), fingerprint.Config{Registry: registry, Base: &muster.Node{ID: "n", Resources: tt.base}})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tt.want, report.Node.Resources); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
