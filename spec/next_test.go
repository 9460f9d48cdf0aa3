package spec_test

import (
	"testing"
	"time"

	"github.com/muster/muster/spec"
)

func TestNext(t *testing.T) {
	type (
		d = *spec.Desired
		c = *spec.Current
	)
	boot := time.Date(2024, 5, 1, 10, 0, 30, 0, time.FixedZone("", -5*3600))
	rules := &spec.Rules{Services: map[string]spec.ServiceRules{spec.Swap: {UnchangeableConfig: spec.Patterns{"*"}}}}
	drift := func(got c) { got.Software[spec.Swap] = spec.Package{Version: "enabled"} }
	block := func(want d, got c) {
		want.Services = map[string]spec.Service{spec.Swap: {Image: "new", Config: texts{"root": "/b"}}}
		got.Services = map[string]spec.ServiceStatus{spec.Swap: {Running: true}}
	}
	for _, tt := range []struct {
		name    string
		edit    func(d, c)
		want    string
		ready   bool
		changes []string
	}{
		{"converged", func(d, c) {}, "nothing: the node has no drift", true, nil},
		{"converged without leave", func(w d, _ c) { w.ChangesAllowed = false }, "nothing: the node has no drift", true, nil},
		{"another commit beats a reboot", func(w d, g c) { w.Commit, w.RebootRequested, g.Ready = "c2", boot.Add(1), true },
			"wait: the agent is at commit c1, and the spec is for c2", true, nil},
		{"no commit", func(_ d, g c) { g.Commit = "" }, "wait: the agent's commit is unknown", false, nil},
		{"any commit will do", func(w d, _ c) { w.Commit = "" }, "nothing: the node has no drift", true, nil},
		{"unreachable", func(w d, g c) { w.RebootRequested, g.Unreachable = boot.Add(1), true }, "wait: the node is unreachable", false, nil},
		{"a reboot beats drift", func(w d, g c) { w.RebootRequested = boot.Add(1); drift(g) },
			"reboot: a reboot was requested after the last boot", false, nil},
		{"a reboot needs leave", func(w d, _ c) { w.RebootRequested, w.ChangesAllowed = boot.Add(1), false },
			"wait: a reboot is due, and changes are not allowed", false, nil},
		{"a boot at the request meets it", func(w d, _ c) { w.RebootRequested = boot }, "nothing: the node has no drift", true, nil},
		{"times are instants", func(w d, _ c) { w.RebootRequested = time.Date(2024, 5, 1, 15, 0, 0, 0, time.UTC) },
			"nothing: the node has no drift", true, nil},
		{"an unknown boot is no reason to reboot", func(w d, g c) { w.RebootRequested, g.Booted = boot, time.Time{} },
			"wait: the report does not cover booted", false, nil},
		{"unknown software is not installed anew", func(_ d, g c) { g.Software = nil }, "wait: the report does not cover software", false, nil},
		{"ready before registering", func(w d, _ c) { w.Labels = texts{"a": "b"} }, "nothing: the node has no drift", true, nil},
		{"readiness goes first", func(_ d, g c) { g.Ready = true; drift(g) },
			"wait: the node has drifted, and must first stop being ready", false, nil},
		{"changes need leave", func(w d, g c) { w.ChangesAllowed = false; drift(g) },
			"wait: the node has drifted, and changes are not allowed", false, nil},
		{"changes", func(_ d, g c) { drift(g) }, "change: the node has drifted", false,
			[]string{`~ software.swap.version: "enabled" -> "disabled"`}},
		{"blocked", block, "wait: a restart cannot change services.swap.config.root", false, nil},
		{"a block holds only its service", func(w d, g c) { block(w, g); drift(g) }, "change: the node has drifted", false,
			[]string{`~ software.swap.version: "enabled" -> "disabled"`}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := &spec.Desired{Commit: "c1", ChangesAllowed: true, Software: spec.Software{spec.Swap: {Version: "disabled"}}}
			got := &spec.Current{Commit: "c1", Booted: boot, Software: spec.Software{spec.Swap: {Version: "disabled"}}}
			tt.edit(want, got)
			next := spec.Next(want, got, rules)
			if next.String() != tt.want || next.Ready != tt.ready {
				t.Errorf("Next = %q, ready %t; want %q, %t", next, next.Ready, tt.want, tt.ready)
			}
			checkChanges(t, next.Changes, tt.changes...)
		})
	}
	if next := spec.Next(nil, nil, nil); next.Action != spec.DoNothing || next.Ready {
		t.Errorf("with no spec, Next = %+v", next)
	}
}
