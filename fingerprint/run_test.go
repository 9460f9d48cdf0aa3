package fingerprint_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// giving defines a probe that gives a result after a delay.
func giving(name string, delay time.Duration, r fingerprint.Result) fingerprint.Definition {
	return fingerprint.Static(name, func(ctx context.Context, _ fingerprint.Request) (fingerprint.Result, error) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		return r, nil
	})
}

func facts(pairs ...string) fingerprint.Result {
	r := fingerprint.Result{Attributes: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		r.Attributes[pairs[i]] = pairs[i+1]
	}
	return r
}

func changed(d fingerprint.Definition, change func(*fingerprint.Definition)) fingerprint.Definition {
	change(&d)
	return d
}

func inEnvironment(d fingerprint.Definition) fingerprint.Definition {
	d.Environment = true
	return d
}

func registryOf(t testing.TB, defs ...fingerprint.Definition) fingerprint.Registry {
	t.Helper()
	r, err := fingerprint.NewRegistry(defs...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustRun(t testing.TB, cfg fingerprint.Config) *fingerprint.Report {
	t.Helper()
	report, err := fingerprint.Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func statuses(r *fingerprint.Report) string {
	var all []string
	for _, o := range r.Probes {
		all = append(all, o.Probe+":"+string(o.Status))
	}
	return strings.Join(all, " ")
}

func TestMergeOrderIgnoresTiming(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		delay := func() time.Duration {
			return time.Duration(rapid.IntRange(0, 999).Draw(rt, "delay")) * time.Millisecond
		}
		d := []time.Duration{delay(), delay(), delay(), delay()}
		defs := rapid.Permutation([]fingerprint.Definition{
			giving("m", d[0], facts("k1", "m", "k2", "m", "k3", "m", "k4", "m", "gone", "m")),
			giving("z", d[1], facts("k2", "z", "k3", "z", "k4", "z")),
			inEnvironment(giving("a", d[2], facts("k3", "a", "k4", "a", "gone", ""))),
			inEnvironment(giving("b", d[3], facts("k4", "b", "", "no key"))),
		}).Draw(rt, "order")
		var report *fingerprint.Report
		var took time.Duration
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			report = mustRun(t, fingerprint.Config{Registry: registryOf(t, defs...)})
			took = time.Since(start)
		})
		want := map[string]string{"k1": "m", "k2": "z", "k3": "a", "k4": "b"}
		if !cmp.Equal(report.Node.Attributes, want) || !cmp.Equal(report.Sources, want) {
			rt.Fatalf("attributes %v from %v, want both %v", report.Node.Attributes, report.Sources, want)
		}
		if want := max(d[0], d[1]) + max(d[2], d[3]); took != want {
			rt.Fatalf("took %v, want the slowest of each phase, %v", took, want)
		}
	})
}

func TestABadProbeCostsOnlyItsOwnFacts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		broken := errors.New("broken")
		doing := func(name string, do func() error) fingerprint.Definition {
			return fingerprint.Static(name, func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
				return facts(name, "x"), do()
			})
		}
		var log strings.Builder
		start := time.Now()
		report := mustRun(t, fingerprint.Config{Timeout: time.Second, Logger: slog.New(slog.NewTextHandler(&log, nil)), Registry: registryOf(t,
			doing("exits", func() error { runtime.Goexit(); return nil }),
			doing("fails", func() error { return broken }),
			doing("good", func() error { return nil }),
			doing("hangs", func() error { <-release; return nil }),
			giving("late", time.Hour, facts("late", "x")),
			fingerprint.Definition{Name: "nil", New: func(*slog.Logger) fingerprint.Probe { return nil }},
			doing("panics", func() error { panic("ouch") }),
			fingerprint.Definition{Name: "unmade", New: func(*slog.Logger) fingerprint.Probe { panic("no") }},
		)})
		if got, want := statuses(report), "exits:panicked fails:failed good:ok hangs:timed_out late:timed_out nil:failed panics:panicked unmade:panicked"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if !cmp.Equal(report.Node.Attributes, map[string]string{"good": "x"}) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, want only the good probe's after 1s", report.Node.Attributes, time.Since(start))
		}
		err := report.Err()
		if !errors.Is(err, broken) || !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "probe hangs: no answer in 1s") {
			t.Errorf("Err() = %v", err)
		}
		if !strings.Contains(log.String(), "probe=panics panic=ouch stack=") {
			t.Errorf("the log lacks the panic's stack:\n%s", &log)
		}
	})
}

func TestDeadlinePrecedence(t *testing.T) {
	own := changed(giving("p", time.Hour, facts()), func(d *fingerprint.Definition) { d.Timeout, d.Aliases = 7*time.Second, []string{"q"} })
	for want, cfg := range map[time.Duration]fingerprint.Config{
		fingerprint.DefaultTimeout: {Registry: registryOf(t, giving("p", time.Hour, facts()))},
		7 * time.Second:            {Registry: registryOf(t, own)},
		8 * time.Second:            {Registry: registryOf(t, own), Timeout: 8 * time.Second},
		9 * time.Second:            {Registry: registryOf(t, own), Timeout: time.Second, Timeouts: map[string]time.Duration{"q": 9 * time.Second}},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := mustRun(t, cfg).Probes[0].Elapsed; got != want {
				t.Errorf("waited %v, want %v", got, want)
			}
		})
	}
}

func TestCancelledRunKeepsWhatItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		report, err := fingerprint.Run(ctx, fingerprint.Config{Registry: registryOf(t,
			giving("fast", 0, facts("k", "v")), giving("slow", time.Hour, facts()), inEnvironment(giving("env", 0, facts("k", "env"))))})
		if !errors.Is(err, context.Canceled) || statuses(report) != "fast:ok slow:failed env:failed" || report.Node.Attributes["k"] != "v" {
			t.Errorf("got %s, %v, %v", statuses(report), report.Node.Attributes, err)
		}
	})
}

func TestChoosingProbes(t *testing.T) {
	registry := registryOf(t,
		changed(giving("a", 0, facts()), func(d *fingerprint.Definition) { d.Aliases = []string{"alias"} }),
		fingerprint.Static("bad", func(context.Context, fingerprint.Request) (fingerprint.Result, error) { return facts(), fs.ErrClosed }),
		changed(giving("mac", 0, facts()), func(d *fingerprint.Definition) { d.Platforms = []string{"darwin"} }))
	type config = fingerprint.Config
	for _, tt := range []struct {
		cfg       config
		want, err string
	}{
		{config{}, "a:ok bad:failed mac:skipped", ""},
		{config{Host: fingerprint.Host{OS: "darwin"}}, "a:ok bad:failed mac:ok", ""},
		{config{Allow: []string{" alias"}}, "a:ok bad:skipped mac:skipped", ""},
		{config{Allow: []string{"a", "bad"}, Deny: []string{"alias"}}, "a:skipped bad:failed mac:skipped", ""},
		{config{Require: []string{"a"}}, "a:ok bad:failed mac:skipped", ""},
		{config{Require: []string{"bad"}}, "a:ok bad:failed mac:skipped", "probe bad: file already closed"},
		{config{Require: []string{"mac"}}, "", "probe mac is required, but is only for darwin"},
		{config{Deny: []string{"bat"}}, "", `deny list: unknown probe "bat" (did you mean "bad"?); the probes are a, bad, mac`},
		{config{Allow: []string{"zzzz"}}, "", `allow list: unknown probe "zzzz"; the probes are a, bad, mac`},
		{config{Timeouts: map[string]time.Duration{"zzzz": 1}}, "", `unknown probe "zzzz"`},
		{config{Timeouts: map[string]time.Duration{"a": -1}}, "", "negative"},
		{config{Timeout: -1}, "", "negative"},
	} {
		tt.cfg.Registry = registry
		report, err := fingerprint.Run(t.Context(), tt.cfg)
		var got string
		if report != nil {
			got = statuses(report)
		}
		if got != tt.want || (err == nil) != (tt.err == "") || !strings.Contains(fmt.Sprint(err), tt.err) {
			t.Errorf("got %q, %v; want %q, %q", got, err, tt.want, tt.err)
		}
	}
}

func TestBaseNodeWins(t *testing.T) {
	base := &muster.Node{
		Name: "given", Datacenter: "dc1", Meta: map[string]string{"rack": "r1"}, Attributes: map[string]string{"k": "base"},
		Taints: []muster.Taint{{Key: "t", Effect: muster.NoSchedule}}, Resources: muster.Resources{Cores: 3},
	}
	before := base.Clone()
	vandal := func(name string) fingerprint.Definition {
		return fingerprint.Static(name, func(_ context.Context, req fingerprint.Request) (fingerprint.Result, error) {
			r := facts("k", name, name+".saw", req.Node.Attributes["k"]+"/"+req.Node.Attributes["host.saw"])
			r.Resources = muster.Resources{Cores: 8, MemoryBytes: 1}
			req.Node.ID, req.Node.Meta["rack"], req.Node.Taints[0].Key = "x", "x", "x"
			return r, nil
		})
	}
	report := mustRun(t, fingerprint.Config{
		Base: base, Registry: registryOf(t, vandal("host"), inEnvironment(vandal("env"))),
		Host: fingerprint.Host{Hostname: func() (string, error) { return "kernel", nil }},
	})
	want := before.Clone()
	want.ID, want.Resources.MemoryBytes = "kernel", 1
	want.Attributes["host.saw"], want.Attributes["env.saw"] = "base/", "base/base/"
	if diff := cmp.Diff(want, report.Node) + cmp.Diff(before, base) + cmp.Diff(map[string]string{"host.saw": "host", "env.saw": "env"}, report.Sources); diff != "" {
		t.Error(diff)
	}
}

func TestMergeOfLists(t *testing.T) {
	first := fingerprint.Result{
		Links:     map[string]string{"kept": "1", "gone": "1"},
		Devices:   []muster.Device{{Model: "a"}, {Model: "b"}},
		Drivers:   map[string]muster.Driver{"x": {}, "y": {}},
		Resources: muster.Resources{Networks: []muster.Network{{Mode: "bridge"}, {Mode: "host", Device: "eth0"}}},
	}
	second := fingerprint.Result{
		Links:     map[string]string{"gone": ""},
		Devices:   []muster.Device{{Model: "a", Instances: []muster.DeviceInstance{{ID: "0"}}}},
		Drivers:   map[string]muster.Driver{"y": {Healthy: true}},
		Resources: muster.Resources{Networks: []muster.Network{{Mode: "cni/a"}, {Mode: "host", Device: "eth0", SpeedMbps: 5}}},
	}
	second.SetLink("kept", "")
	second.SetLink("new", "2")
	got := mustRun(t, fingerprint.Config{Registry: registryOf(t, giving("1", 0, first), giving("2", 0, second))}).Node
	second.Devices[0].Instances[0].ID = "the probe reuses its memory"
	if diff := cmp.Diff(&muster.Node{
		Attributes: map[string]string{}, Meta: map[string]string{},
		Links:     map[string]string{"kept": "1", "new": "2"},
		Devices:   []muster.Device{{Model: "b"}, {Model: "a", Instances: []muster.DeviceInstance{{ID: "0"}}}},
		Drivers:   map[string]muster.Driver{"x": {}, "y": {Healthy: true}},
		Resources: muster.Resources{Networks: []muster.Network{{Mode: "bridge"}, {Mode: "cni/a"}, {Mode: "host", Device: "eth0", SpeedMbps: 5}}},
	}, got); diff != "" {
		t.Error(diff)
	}
}

// A field added to Resources must not be lost in the merge.
func TestMergeKeepsEveryResource(t *testing.T) {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		case reflect.Map:
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
		case reflect.Bool:
			v.SetBool(true)
		case reflect.String:
			v.SetString("x")
		default:
			v.SetInt(7)
		}
	}
	var all muster.Resources
	fill(reflect.ValueOf(&all).Elem())
	got := mustRun(t, fingerprint.Config{Registry: registryOf(t, giving("1", 0, fingerprint.Result{Resources: all}), giving("2", 0, facts()))})
	if diff := cmp.Diff(all, got.Node.Resources); diff != "" {
		t.Error(diff)
	}
}

func TestRegistry(t *testing.T) {
	a := changed(giving("a", 0, facts()), func(d *fingerprint.Definition) { d.Aliases = []string{"alias"} })
	r := registryOf(t, inEnvironment(giving("A", 0, facts())), giving("b", 0, facts()), a)
	a.Aliases[0] = "changed by the caller"
	if d, err := r.Lookup("alias"); err != nil || d.Name != "a" {
		t.Errorf("Lookup(alias) = %q, %v", d.Name, err)
	}
	for _, name := range []string{"b", "alias"} {
		if _, err := r.With(giving(name, 0, facts())); !errors.Is(err, fingerprint.ErrDuplicateProbe) {
			t.Errorf("adding %q again: %v", name, err)
		}
	}
	for _, bad := range []fingerprint.Definition{
		{Name: "no factory"}, giving("", 0, facts()), giving("x,y", 0, facts()),
		changed(giving("x", 0, facts()), func(d *fingerprint.Definition) { d.Period = -1 }),
	} {
		if got, err := r.With(giving("fine", 0, facts()), bad); err == nil || len(got.Names()) != 3 {
			t.Errorf("With(%q) = %q, %v; want an error and no change", bad.Name, got.Names(), err)
		}
	}
	less, err := r.Without("alias")
	if err != nil || !cmp.Equal(less.Names(), []string{"b", "A"}) || !cmp.Equal(r.Names(), []string{"a", "b", "A"}) {
		t.Errorf("Without gave %q, %v, and left %q", less.Names(), err, r.Names())
	}
	_, err = fingerprint.Registry{}.Without("x")
	if unknown, ok := errors.AsType[*fingerprint.UnknownProbeError](err); !ok || unknown.Name != "x" || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("Without on the zero Registry: %v", err)
	}
	if err := (*fingerprint.Report)(nil).Err(); err != nil {
		t.Errorf("a nil Report has the error %v", err)
	}
}
