package spec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

// These have no Equal method, so that cmp walks their fields.
type (
	plainDesired spec.Desired
	plainCurrent spec.Current
)

// controlPlane is an invented node of a usual size. Each call builds its own
// strings, so that no comparison is settled by their addresses.
func controlPlane() *spec.Desired {
	d := &spec.Desired{
		ID: "cp-1", Commit: "12975b46", RebootRequested: time.Unix(1, 0),
		Software: spec.Software{}, Services: map[string]spec.Service{}, Labels: texts{}, Annotations: texts{"note": "x"},
		Interfaces: map[string]spec.Interface{"vip": {IPs: []string{"192.0.2.10", "192.0.2.11"}}},
		Taints:     []muster.Taint{taint("a", "", muster.NoSchedule), taint("b", "", muster.NoExecute)},
	}
	for _, name := range []string{spec.Kernel, spec.Swap, spec.Kubelet, spec.Kubeadm, spec.Kubectl, spec.SSHD} {
		d.Software[name] = spec.Package{Version: fmt.Sprintf("v1.%d.2", 30)}
	}
	for _, name := range []string{spec.Nginx, spec.Keepalived, spec.ContainerRuntime} {
		d.Software[name] = spec.Package{Version: "1", Config: texts{name + ".conf": strings.Repeat("\tserver 10.0.1.11:6443;\n", 20)}}
	}
	zone := spec.Zone{Masquerade: true, Rules: map[string]spec.Port{}}
	for i := range 6 {
		zone.Rules[fmt.Sprintf("rule%d", i)] = spec.Port(fmt.Sprintf("%d/tcp", 6000+i))
		zone.Sources = append(zone.Sources, fmt.Sprintf("10.0.1.%d/32", i))
		d.Labels[fmt.Sprintf("example.com/l%d", i)] = fmt.Sprintf("v%d", i)
	}
	d.Firewall = spec.Firewall{"internal": zone, "public": {}}
	for _, name := range []string{"etcd", "apiserver", "scheduler", "controller-manager", "kubelet", "proxy"} {
		s := spec.Service{Image: fmt.Sprintf("registry.example/%s:1", name), Extra: spec.Params{Env: texts{"GOGC": "50"}}}
		for i := range 12 {
			s.Builtin.Args = append(s.Builtin.Args, fmt.Sprintf("--%s-flag-%d=value", name, i))
		}
		s.Builtin.Binds = []spec.Bind{{Source: fmt.Sprintf("/etc/%s", name), Destination: "/etc/config", ReadOnly: true}}
		d.Services[name] = s
	}
	return d
}

// reportOf is the report of a node that is exactly d.
func reportOf(d *spec.Desired) *spec.Current {
	return spec.Apply(blankReport(d), spec.Diff(d, blankReport(d), nil).Changes)
}

func blankReport(d *spec.Desired) *spec.Current {
	return &spec.Current{
		ID: d.ID, Commit: d.Commit, Booted: time.Unix(2, 0), Software: spec.Software{}, Firewall: spec.OpenFirewall{},
		Interfaces: map[string]spec.Interface{}, Services: map[string]spec.ServiceStatus{}, Registration: &spec.Registration{},
	}
}

func TestConvergedNodeAllocatesNothing(t *testing.T) {
	want, got := controlPlane(), reportOf(controlPlane())
	// Take every slow path that is still no drift.
	slices.Reverse(got.Firewall["internal"].Sources)
	slices.Reverse(got.Interfaces["vip"].IPs)
	got.Registration.Taints = append(got.Registration.Taints, taint("theirs", "", muster.NoSchedule))
	got.Registration.Labels["theirs"] = "x"
	got.Software[spec.Nginx].Config["nginx.conf"] = strings.Repeat("  server  10.0.1.11:6443;\r\n", 20)
	got.Firewall["public"] = spec.OpenZone{Ports: []spec.Port{"22/tcp"}}
	etcd := got.Services["etcd"]
	etcd.Builtin.Args, etcd.Config = append(etcd.Builtin.Args, "--initial-cluster=x"), texts{"pull": "if-missing"}
	got.Services["etcd"], got.Services["cron"] = etcd, spec.ServiceStatus{Running: true}
	rules := &spec.Rules{
		KeepOpen: []spec.Port{"22/tcp"}, Secrets: spec.Patterns{"*"},
		Owned: spec.Owned{Keys: spec.Patterns{"example.com/*"}, Services: spec.Patterns{"etcd"}, Interfaces: spec.Patterns{"*"}},
		Services: map[string]spec.ServiceRules{
			"etcd": {Builtin: spec.ArgRules{Ignore: spec.Patterns{"--initial-*"}}, Defaults: texts{"pull": "if-missing"}},
		},
	}
	for name, converged := range map[string]func() bool{
		"Diff":             func() bool { return spec.Diff(want, got, rules).Converged() },
		"Next":             func() bool { return spec.Next(want, got, rules).Action == spec.DoNothing },
		"DiffService":      func() bool { return rules.DiffService("etcd", want.Services["etcd"], etcd.Service) == nil },
		"DiffRegistration": func() bool { return rules.DiffRegistration(want, got.Registration) == nil },
		"nil arguments":    func() bool { return spec.Diff(&spec.Desired{}, nil, nil).Converged() },
	} {
		if n := testing.AllocsPerRun(20, func() { converged() }); n > 0 || !converged() {
			t.Errorf("%s: %v allocations, converged: %t", name, n, converged())
		}
	}
}

// BenchmarkDiff gives cmp.Diff the same node as two values of one type: the
// report it would send if converged, and the one it sends.
func BenchmarkDiff(b *testing.B) {
	drifted := controlPlane()
	drifted.Software[spec.Kubelet] = spec.Package{Version: "v1.29.0"}
	drifted.Software[spec.Nginx].Config["nginx.conf"] += "\tserver 10.0.1.12:6443;\n"
	drifted.Firewall["internal"].Rules["rule0"] = "8080/tcp"
	drifted.Services["etcd"].Builtin.Args[3] = "--other"
	drifted.Labels["example.com/l0"] = "other"
	for _, tt := range []struct {
		name    string
		got     *spec.Current
		changes int
	}{{"converged", reportOf(controlPlane()), 0}, {"drifted", reportOf(drifted), 6}} {
		want, ideal := controlPlane(), reportOf(controlPlane())
		b.Run(tt.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if n := len(spec.Diff(want, tt.got, nil).Changes); n != tt.changes {
					b.Fatalf("%d changes, want %d", n, tt.changes)
				}
			}
			ours := float64(b.Elapsed()) / float64(b.N)
			start, runs := time.Now(), 0
			for ; runs == 0 || time.Since(start) < b.Elapsed(); runs++ {
				if same := cmp.Diff(plainCurrent(*ideal), plainCurrent(*tt.got)) == ""; same != (tt.changes == 0) {
					b.Fatal("cmp.Diff disagrees")
				}
			}
			peer := float64(time.Since(start)) / float64(runs)
			b.ReportMetric(peer, "cmp-ns/op")
			b.ReportMetric(peer/ours, "x-faster-than-cmp")
		})
	}
}

// BenchmarkDiffGrowth compares, applies and prints a node in which every list
// and file differs, at two sizes. A ratio near 10 is linear.
func BenchmarkDiffGrowth(b *testing.B) {
	node := func(n int, side string) *spec.Desired {
		d, zone := &spec.Desired{Labels: texts{}}, spec.Zone{}
		for i := range n {
			name := fmt.Sprint(side, i)
			zone.Sources, d.Labels[name] = append(zone.Sources, name), name
			d.Taints = append(d.Taints, taint(name, "", muster.NoSchedule))
		}
		d.Firewall, d.Software = spec.Firewall{"z": zone}, spec.Software{"p": {Config: texts{"f": strings.Join(zone.Sources, "\n")}}}
		return d
	}
	var took [2]time.Duration
	for b.Loop() {
		for i, n := range []int{2000, 20000} {
			want, got := node(n, "a"), reportOf(node(n, "b"))
			start := time.Now()
			changes := spec.Diff(want, got, nil).Changes
			spec.Apply(got, changes)
			for _, c := range changes {
				c.LineDiff()
			}
			took[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "x-time-at-10x")
}
