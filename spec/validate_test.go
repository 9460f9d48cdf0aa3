package spec_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

func TestValidateNamesEveryFault(t *testing.T) {
	clash := []muster.Taint{taint("lane", "fast", muster.NoSchedule), taint("lane", "slow", muster.NoSchedule)}
	desired := &spec.DesiredCluster{
		Rules: spec.Rules{KeepOpen: []spec.Port{"22"}},
		Nodes: []spec.Desired{
			{ID: "a", Address: "10.0.0.1", Taints: clash},
			{ID: "a", Address: "10.0.0.1", Taints: []muster.Taint{{Effect: "noschedule"}}},
			{
				Firewall: spec.Firewall{"z": {Rules: map[string]spec.Port{"r": "0/tcp"}, Groups: map[string]spec.PortGroup{"g": {Ports: []spec.Port{""}}}}},
				Services: map[string]spec.Service{"s": {Extra: spec.Params{Binds: []spec.Bind{{Source: "/a"}}}}},
			},
		},
	}
	current := &spec.CurrentCluster{Nodes: []spec.Current{{ID: "a", Registration: &spec.Registration{Taints: clash}}, {ID: "a"}, {}}}
	const cure = ` is not a port; write numbers from 1 to 65535 and a protocol, as in "80/tcp" or "30000-32767/udp"`
	want := `rules.keep_open[0]: "22"` + cure + `
nodes[0].taints[1]: "lane=slow:NoSchedule" has the key and effect of "lane=fast:NoSchedule"; keep one
nodes[1].id: "a" is a duplicate: nodes[0] has that id too
nodes[1].address: "10.0.0.1" is a duplicate: nodes[0] has that address too
nodes[1].taints[0].key: is empty; every taint needs a key
nodes[1].taints[0].effect: "noschedule" is not an effect; use NoSchedule, PreferNoSchedule or NoExecute
nodes[2].id: is empty; every node needs an ID
nodes[2].firewall.z.groups.g.ports[0]: ""` + cure + `
nodes[2].firewall.z.rules.r: "0/tcp"` + cure + `
nodes[2].services.s.extra.binds[0]: needs a source and a destination
nodes[0].registration.taints[1]: "lane=slow:NoSchedule" has the key and effect of "lane=fast:NoSchedule"; keep one
nodes[1].id: "a" is a duplicate: nodes[0] has that id too
nodes[2].id: is empty; every node needs an ID`
	err := errors.Join(desired.Validate(), current.Validate())
	if diff := cmp.Diff(want, err.Error()); diff != "" {
		t.Errorf("faults (-want +got):\n%s", diff)
	}
	if e, ok := errors.AsType[*muster.FieldError](err); !ok || e.Path != "rules.keep_open[0]" {
		t.Errorf("the first fault is %+v", e)
	}
	if err := errors.Join((*spec.DesiredCluster)(nil).Validate(), (*spec.CurrentCluster)(nil).Validate()); err != nil {
		t.Errorf("nil clusters: %v", err)
	}
}
