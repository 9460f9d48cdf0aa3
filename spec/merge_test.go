package spec_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

func TestMerge(t *testing.T) {
	args := func(a ...string) spec.Params { return spec.Params{Args: a} }
	base := &spec.Desired{
		ID: "a", Commit: "c1", ChangesAllowed: true, RebootRequested: time.Unix(2, 0),
		Software: spec.Software{
			spec.Nginx:  {Version: "1", Config: texts{"old": "x"}},
			spec.Swap:   {Version: "disabled"},
			spec.Sysctl: {Config: texts{"a": "1", "b": "1"}},
		},
		Interfaces: map[string]spec.Interface{"vip": {Type: "dummy", IPs: []string{"2"}}},
		Services:   map[string]spec.Service{"s": {Image: "i", Builtin: args("b"), Extra: args("old"), Config: texts{"k": "v"}}},
		Labels:     texts{"a": "1", "b": "1"},
		Taints:     []muster.Taint{taint("k", "1", muster.NoSchedule), taint("k", "1", muster.NoExecute)},
	}
	layer := &spec.Desired{
		Commit: "c2", ControlPlane: true, RebootRequested: time.Unix(1, 0),
		Software: spec.Software{
			spec.Nginx:  {Version: "2"},
			spec.Swap:   {Config: texts{}},
			spec.Sysctl: {Version: "ignored", Config: texts{"b": "0", "vm.swappiness": "10"}},
		},
		Interfaces: map[string]spec.Interface{"vip": {IPs: []string{"2", "1"}}},
		Services:   map[string]spec.Service{"s": {Extra: args("new")}},
		Labels:     texts{"b": ""},
		Taints:     []muster.Taint{taint("k", "2", muster.NoSchedule)},
	}
	want := &spec.Desired{
		ID: "a", Commit: "c2", ChangesAllowed: true, ControlPlane: true, RebootRequested: time.Unix(2, 0),
		Software: spec.Software{
			spec.Nginx:  {Version: "2"},
			spec.Swap:   {Version: "disabled"},
			spec.Sysctl: {Config: texts{"a": "1", "b": "0", "vm.swappiness": "10"}},
		},
		Interfaces: map[string]spec.Interface{"vip": {Type: "dummy", IPs: []string{"1", "2"}}},
		Services:   map[string]spec.Service{"s": {Image: "i", Builtin: args("b"), Extra: args("new"), Config: texts{"k": "v"}}},
		Labels:     texts{"a": "1", "b": ""},
		Taints:     []muster.Taint{taint("k", "1", muster.NoExecute), taint("k", "2", muster.NoSchedule)},
	}
	if diff := cmp.Diff(plainDesired(*want), plainDesired(*spec.Merge(base, layer))); diff != "" {
		t.Errorf("Merge (-want +got):\n%s", diff)
	}
}
