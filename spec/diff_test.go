package spec_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

func TestSameMeaningIsNoChange(t *testing.T) {
	rules := &spec.Rules{Services: map[string]spec.ServiceRules{"store": {Defaults: texts{"pull_policy": "if-missing"}}}}
	got := &spec.Current{Ready: true, Services: map[string]spec.ServiceStatus{"store": running(spec.Service{
		Image: "reg-a.example/store:3.5", Builtin: spec.Params{Env: texts{"A": "1", "B": "2"}},
	})}}
	store := spec.Service{
		Image:   "reg-a.example/store:3.5",
		Builtin: spec.Params{Env: texts{"B": "2", "A": "1"}},
		Extra:   spec.Params{Args: []string{}},
		Config:  texts{"pull_policy": "if-missing"},
	}
	want := &spec.Desired{ChangesAllowed: true, Services: map[string]spec.Service{"store": store}}
	checkChanges(t, spec.Diff(want, got, rules).Changes)
	checkChanges(t, rules.DiffService("store", got.Services["store"].Service, store))
	if next := spec.Next(want, got, rules); next.Action != spec.DoNothing {
		t.Errorf("Next = %v, want no restart", next)
	}

	store.Image = "reg-b.example/store:3.5"
	want.Services["store"] = store
	checkChanges(t, spec.Diff(want, got, rules).Changes,
		`~ services.store.image: "reg-a.example/store:3.5" -> "reg-b.example/store:3.5"`)

	store.Config["pull_policy"] = "always"
	checkChanges(t, rules.DiffService("store", store, got.Services["store"].Service)[1:],
		`+ services.store.config.pull_policy: "always"`)
}

func TestTaints(t *testing.T) {
	type list = []muster.Taint
	schedule, execute := taint("lane", "fast", muster.NoSchedule), taint("lane", "fast", muster.NoExecute)
	owned, foreign := taint("ours/x", "", muster.NoSchedule), taint("theirs", "", muster.NoExecute)
	rules := &spec.Rules{Owned: spec.Owned{Keys: spec.Patterns{"ours/*"}}}
	for _, tt := range []struct {
		name             string
		want, got, fixed list
		changes          []string
	}{
		{"a second effect is one addition", list{schedule, execute}, list{schedule}, list{schedule, execute},
			[]string{`+ taints.lane:NoExecute: "fast"`}},
		{"both present", list{schedule, execute}, list{schedule, execute}, list{schedule, execute}, nil},
		{"both present, reversed", list{schedule, execute}, list{execute, schedule}, list{schedule, execute}, nil},
		{"another's second effect stays", list{schedule}, list{execute, schedule}, list{schedule, execute}, nil},
		{"a wrong effect is replaced", list{schedule}, list{execute}, list{schedule},
			[]string{`+ taints.lane:NoSchedule: "fast"`, `- taints.lane:NoExecute: "fast"`}},
		{"another value", list{schedule}, list{taint("lane", "slow", muster.NoSchedule)}, list{schedule},
			[]string{`~ taints.lane:NoSchedule: "slow" -> "fast"`}},
		{"only the owned one goes", list{schedule}, list{foreign, owned, schedule}, list{schedule, foreign},
			[]string{`- taints.ours/x:NoSchedule`}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want, got := &spec.Desired{Taints: tt.want}, &spec.Registration{Taints: tt.got}
			checkChanges(t, spec.Diff(want, &spec.Current{Registration: got}, rules).Changes, tt.changes...)
			if fixed := rules.CorrectRegistration(want, got).Taints; !slices.Equal(fixed, tt.fixed) {
				t.Errorf("corrected to %v, want %v", fixed, tt.fixed)
			}
		})
	}
}

func TestServiceRules(t *testing.T) {
	rules := &spec.Rules{Services: map[string]spec.ServiceRules{"s": {
		Builtin:            spec.ArgRules{Ignore: spec.Patterns{"--initial-*", "!--initial-tick*"}, Unchangeable: []string{"--runtime=*"}},
		UnchangeableConfig: spec.Patterns{"cgroup*"},
	}}}
	builtin := func(args string) spec.Service { return spec.Service{Builtin: spec.Params{Args: strings.Fields(args)}} }
	extra := func(args string) spec.Service { return spec.Service{Extra: spec.Params{Args: strings.Fields(args)}} }
	bind := func(b spec.Bind) spec.Service {
		b.Source, b.Destination = "/a", "/b"
		return spec.Service{Extra: spec.Params{Binds: []spec.Bind{b}}}
	}
	const blocked = " (blocked: a restart cannot change this)"
	for _, tt := range []struct {
		name      string
		want, got spec.Service
		changes   []string
	}{
		{"order counts", builtin("a b"), builtin("b a"), []string{`~ services.s.builtin.args: ["b" "a"] -> ["a" "b"]`}},
		{"repeats count", builtin("a"), builtin("a a"), []string{`~ services.s.builtin.args: ["a" "a"] -> ["a"]`}},
		{"ignored on both sides", builtin("--initial-a x --initial-b"), builtin("x --initial-c"), nil},
		{"an exception is not ignored", builtin("--initial-tick"), builtin(""), []string{`+ services.s.builtin.args: ["--initial-tick"]`}},
		{"ignored in one set only", extra("--initial-a"), extra(""), []string{`+ services.s.extra.args: ["--initial-a"]`}},
		{"moving is drift", extra("a"), builtin("a"), []string{`- services.s.builtin.args: ["a"]`, `+ services.s.extra.args: ["a"]`}},
		{"present against absent blocks", builtin("--runtime=a"), builtin(""), []string{`+ services.s.builtin.args: ["--runtime=a"]` + blocked}},
		{"the last one decides", builtin("--runtime=a"), builtin("--runtime=b --runtime=a"),
			[]string{`~ services.s.builtin.args: ["--runtime=b" "--runtime=a"] -> ["--runtime=a"]`}},
		{"a block hides nothing", spec.Service{Image: "i", Config: texts{"cgroup": "v2"}}, spec.Service{},
			[]string{`+ services.s.image: "i"`, `+ services.s.config.cgroup: "v2"` + blocked}},
		{"a bind's options count", bind(spec.Bind{ReadOnly: true, Propagation: "rshared"}), bind(spec.Bind{}),
			[]string{`~ services.s.extra.binds: ["/a:/b"] -> ["/a:/b:ro,rshared"]`}},
		{"empty is a value", spec.Service{Extra: spec.Params{Env: texts{"A": ""}}}, spec.Service{}, []string{`+ services.s.extra.env.A`}},
		{"config is exact", spec.Service{Config: texts{"k": "a b"}}, spec.Service{Config: texts{"k": "a  b"}},
			[]string{`~ services.s.config.k: "a  b" -> "a b"`}},
	} {
		t.Run(tt.name, func(t *testing.T) { checkChanges(t, rules.DiffService("s", tt.want, tt.got), tt.changes...) })
	}

	stopped := spec.Diff(&spec.Desired{Services: map[string]spec.Service{"s": builtin("--runtime=a")}},
		&spec.Current{Services: map[string]spec.ServiceStatus{}}, rules)
	checkChanges(t, stopped.Changes, `+ services.s.builtin.args: ["--runtime=a"]`, `+ services.s.running`)
}

func everything() (*spec.Desired, *spec.Current, *spec.Rules) {
	want := &spec.Desired{
		Commit: "c1", RebootRequested: time.Unix(100, 0),
		Interfaces: map[string]spec.Interface{"a-new": {Type: "dummy", IPs: []string{"192.0.2.1"}}},
		Firewall: spec.Firewall{
			"a": {Masquerade: true, Sources: []string{"10.0.0.0/16", "moving"}, Rules: map[string]spec.Port{"x": "1000/tcp", "y": "443/tcp", "z": "443/tcp"}},
			"b": {},
		},
		Software: spec.Software{
			"aaa": {Version: "1"}, spec.Kubeadm: {Version: "1"}, spec.Kubelet: {Version: "1"}, spec.Kernel: {Version: "6"},
			spec.Swap: {Version: "disabled"}, spec.Nginx: {Config: texts{}},
		},
		Services: map[string]spec.Service{"api": {Image: "api:1"}},
		Labels:   texts{"empty": ""}, Annotations: texts{"note": "new"},
	}
	got := &spec.Current{
		Commit: "c1", Booted: time.Unix(100, 0),
		Interfaces: map[string]spec.Interface{"vip-old": {IPs: []string{"192.0.2.1"}}, "eth0": {}},
		Firewall: spec.OpenFirewall{
			"a":       {Sources: []string{"10.0.0.0/8"}, Ports: []spec.Port{"22/tcp", "80/tcp"}},
			"b":       {Sources: []string{"moving"}},
			"unnamed": {Ports: []spec.Port{"1/tcp"}},
		},
		Software: spec.Software{spec.Swap: {Version: "disabled", Config: texts{"corrupted": "yes"}}, spec.Nginx: {Version: "1"}},
		Services: map[string]spec.ServiceStatus{"proxy": {Running: true}, "proxy-idle": {}, "cron": {Running: true}},
		Registration: &spec.Registration{
			Labels: texts{"ours/old": "1", "theirs": "1"}, Annotations: texts{"note": "old"},
		},
	}
	return want, got, &spec.Rules{
		KeepOpen: []spec.Port{"22/tcp"},
		Owned:    spec.Owned{Keys: spec.Patterns{"ours/*"}, Services: spec.Patterns{"proxy*"}, Interfaces: spec.Patterns{"vip-*"}},
	}
}

func TestOrderAndWhatIsLeftAlone(t *testing.T) {
	checkChanges(t, spec.Diff(everything()).Changes,
		`- interfaces.vip-old`,
		`+ interfaces.a-new: "dummy"`,
		`+ interfaces.a-new.ips: "192.0.2.1"`,
		`+ firewall.a.ports: "443/tcp"`,
		`+ firewall.a.ports: "1000/tcp"`,
		`+ firewall.a.masquerade`,
		`- firewall.b.sources: "moving"`,
		`+ firewall.a.sources: "10.0.0.0/16"`,
		`+ firewall.a.sources: "moving"`,
		`- firewall.a.ports: "80/tcp"`,
		`- firewall.a.sources: "10.0.0.0/8"`,
		`+ software.kernel.version: "6"`,
		`- software.swap.config.corrupted: "yes"`,
		`+ software.kubelet.version: "1"`,
		`+ software.kubeadm.version: "1"`,
		`+ software.aaa.version: "1"`,
		`- services.proxy.running`,
		`+ services.api.image: "api:1"`,
		`+ services.api.running`,
		`+ labels.empty`,
		`- labels.ours/old: "1"`,
		`~ annotations.note: "old" -> "new"`,
	)
}

func TestUnknownIsNeverEmpty(t *testing.T) {
	want, got, rules := everything()
	host := []spec.Part{spec.PartInterfaces, spec.PartFirewall, spec.PartSoftware, spec.PartServices}
	all := slices.Concat([]spec.Part{spec.PartCommit, spec.PartBooted}, host, []spec.Part{spec.PartRegistration})
	if diff := cmp.Diff(spec.Drift{Unknown: all}, spec.Diff(want, nil, nil)); diff != "" {
		t.Errorf("no report (-want +got):\n%s", diff)
	}
	got.Unreachable, got.Registration = true, &spec.Registration{Missing: true}
	drift := spec.Diff(want, got, rules)
	if diff := cmp.Diff(spec.Drift{Unknown: all[2:]}, drift); diff != "" || drift.Converged() {
		t.Errorf("unreachable and unregistered (-want +got):\n%s", diff)
	}
	if (&spec.Current{}).Equal(&spec.Current{Software: spec.Software{}}) || (&spec.Current{}).Equal(&spec.Current{Firewall: spec.OpenFirewall{}}) {
		t.Error("an unknown part equals an empty one")
	}
}

func TestUnmanagedIsNeverDrift(t *testing.T) {
	_, got, _ := everything()
	for _, want := range []*spec.Desired{nil, {}, {Software: spec.Software{spec.Nginx: {}}, Firewall: spec.Firewall{}}} {
		for _, got := range []*spec.Current{nil, got} {
			if drift := spec.Diff(want, got, nil); !drift.Converged() {
				t.Errorf("Diff(%+v) = %+v", want, drift)
			}
		}
	}
}

func TestNilArguments(t *testing.T) {
	var rules *spec.Rules
	want := &spec.Desired{ID: "a", Labels: texts{"k": "v"}}
	checkChanges(t, rules.DiffService("s", spec.Service{Image: "i"}, spec.Service{}), `+ services.s.image: "i"`)
	checkChanges(t, rules.DiffRegistration(want, &spec.Registration{}), `+ labels.k: "v"`)
	checkChanges(t, rules.DiffRegistration(nil, nil))
	if got := spec.Apply(nil, append(rules.DiffRegistration(want, &spec.Registration{}), spec.Change{})); got.Registration.Labels["k"] != "v" {
		t.Errorf("Apply(nil) = %+v", got)
	}
	if got := spec.DiffCluster(&spec.DesiredCluster{Nodes: []spec.Desired{*want}}, nil); len(got) != 1 || got[0].Converged() {
		t.Errorf("DiffCluster with no reports = %+v", got)
	}
	if spec.DiffCluster(nil, nil) != nil || (*spec.Desired)(nil).Clone() != nil || (*spec.Current)(nil).Clone() != nil {
		t.Error("nil must give nil")
	}
}

func TestSecretsAreMasked(t *testing.T) {
	service := func(secret string) spec.Service {
		return spec.Service{
			Image:  "public-" + secret[len(secret)-1:],
			Extra:  spec.Params{Args: []string{"-v", "--token=" + secret}, Env: texts{"PASSWORD": secret}},
			Config: texts{"vrrp.conf": "state BACKUP\nauth_pass " + secret + "\n"},
		}
	}
	rules := &spec.Rules{Secrets: spec.Patterns{"*.env.*", "--token=*", "*auth_pass*"}}
	changes := rules.DiffService("s", service("hunter2"), service("hunter1"))
	checkChanges(t, changes,
		`~ services.s.image: "public-1" -> "public-2"`,
		`~ services.s.extra.args: (secret)`,
		`~ services.s.extra.env.PASSWORD: (secret)`,
		`~ services.s.config.vrrp.conf: (secret)`)
	data, err := json.Marshal(spec.Decision{Changes: changes})
	if err != nil {
		t.Fatal(err)
	}
	if shown := fmt.Sprintf("%s %+v %s", data, spec.Drift{Changes: changes}, changes[3].LineDiff()); strings.Contains(shown, "hunter") {
		t.Errorf("a secret shows: %s", shown)
	}
	if changes[2].New.Text != "hunter2" {
		t.Errorf("the agent needs the value, and got %q", changes[2].New.Text)
	}
}

func TestChangeEscapesControlCharacters(t *testing.T) {
	checkChanges(t, []spec.Change{{Kind: spec.NodeLabel, Op: spec.Add, Name: "a\x1b[2J\n", New: spec.Value{Text: "\u202e"}}},
		`+ labels.a\x1b[2J\n: "\u202e"`)
}
