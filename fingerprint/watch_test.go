package fingerprint_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// A script is a probe that gives its answers in turn, and then the last for ever.
// An answer is "error", "hang", "panic", or KEY=VALUE pairs.
type script struct {
	answers []string
	mu      sync.Mutex
	calls   []time.Time
}

func scripted(answers ...string) *script { return &script{answers: answers} }

func (s *script) probe(ctx context.Context, _ fingerprint.Request) (r fingerprint.Result, _ error) {
	s.mu.Lock()
	answer := s.answers[min(len(s.calls), len(s.answers)-1)]
	s.calls = append(s.calls, time.Now())
	n := len(s.calls)
	s.mu.Unlock()
	switch answer {
	case "error":
		return r, fmt.Errorf("failure %d", n)
	case "missing":
		return r, fs.ErrNotExist
	case "panic":
		panic("boom")
	case "hang":
		<-ctx.Done()
		return r, ctx.Err()
	}
	for pair := range strings.FieldsSeq(answer) {
		key, value, _ := strings.Cut(pair, "=")
		r.Set(key, value)
	}
	return r, nil
}

func (s *script) times() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func watchConfig(t testing.TB, defs ...fingerprint.Definition) fingerprint.Config {
	t.Helper()
	registry, err := fingerprint.NewRegistry(defs...)
	if err != nil {
		t.Fatal(err)
	}
	return fingerprint.Config{Registry: registry, Base: &muster.Node{ID: "n1"}}
}

// A watched is a watcher with a loop that keeps up with it.
type watched struct {
	*fingerprint.Watcher
	mu     sync.Mutex
	events []string
}

func startWatch(t *testing.T, cfg fingerprint.Config) *watched {
	t.Helper()
	watcher, err := fingerprint.Watch(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	w := &watched{Watcher: watcher}
	go func() {
		for e := range w.Events() {
			w.mu.Lock()
			w.events = append(w.events, describeEvent(e))
			w.mu.Unlock()
		}
	}()
	synctest.Wait()
	return w
}

func describeEvent(e fingerprint.Event) string {
	var words []string
	if e.Previous == nil {
		words = append(words, "first")
	}
	for _, key := range e.Added {
		words = append(words, "+"+key+"="+e.Node.Attributes[key])
	}
	for _, key := range e.Changed {
		words = append(words, key+":"+e.Previous.Attributes[key]+">"+e.Node.Attributes[key])
	}
	for _, key := range e.Removed {
		words = append(words, "-"+key)
	}
	if e.Previous != nil {
		words = append(words, e.Parts...)
		if d, ok := e.Node.Drivers["docker"]; ok && slices.Contains(e.Parts, "drivers") {
			words = append(words, fmt.Sprint(d))
		}
		if !e.ClassChanged {
			words = append(words, "(same class)")
		}
	}
	return strings.Join(words, " ")
}

// expect lets time pass, and checks the events since it was last called.
func (w *watched) expect(t *testing.T, after time.Duration, want ...string) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if diff := cmp.Diff(want, w.events); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
	w.events = nil
}

func TestWatchEvents(t *testing.T) {
	for _, tt := range []struct {
		name          string
		period        time.Duration
		answers, want []string
	}{
		{"a failure is not a removal", time.Minute, []string{"v=2.3", "error", "error", "v=2.3"}, []string{"first +v=2.3"}},
		{"nor is a hang or a panic", time.Minute, []string{"v=2.3", "hang", "panic", "v=2.3"}, []string{"first +v=2.3"}},
		{"a late service is added once", time.Minute, []string{"error", "error", "v=2.3"}, []string{"first", "+v=2.3"}},
		{"even without a period", 0, []string{"error", "hang", "v=2.3", "v=never"}, []string{"first", "+v=2.3"}},
		{"what is gone is removed once", time.Minute, []string{"v=2.3", ""}, []string{"first +v=2.3", "-v"}},
		{"a change during an outage", time.Minute, []string{"v=1", "error", "v=2"}, []string{"first +v=1", "v:1>2"}},
		{"one run is one event", time.Minute, []string{"a=1 b=1 c=1", "a=1 b=2 e=1 d=1"}, []string{"first +a=1 +b=1 +c=1", "+d=1 +e=1 b:1>2 -c"}},
		{"a unique key keeps the class", time.Minute, []string{"unique.a=1", "unique.a=2"}, []string{"first +unique.a=1", "unique.a:1>2 (same class)"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startWatch(t, watchConfig(t, fingerprint.Periodic("p", tt.period, scripted(tt.answers...).probe)))
				w.expect(t, time.Hour, tt.want...)
			})
		})
	}
}

func TestWatchOverriddenChangeIsNoEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, watchConfig(t,
			fingerprint.Periodic("a", time.Second, scripted("k=1", "k=2", "k=3").probe),
			fingerprint.Periodic("b", time.Minute, scripted("k=top", "").probe)))
		w.expect(t, 30*time.Second, "first +k=top")
		w.expect(t, time.Hour, "k:top>3")
	})
}

func TestWatchReportsOtherParts(t *testing.T) {
	gpu := func(healthy bool) []muster.Device {
		return []muster.Device{{Vendor: "v", Type: "gpu", Model: "m", Instances: []muster.DeviceInstance{{ID: "0", Healthy: healthy}}}}
	}
	results := []fingerprint.Result{
		{Resources: muster.Resources{Networks: []muster.Network{{Mode: "host"}}}},
		{Resources: muster.Resources{Networks: []muster.Network{{Mode: "host", Addresses: []muster.Address{}}}}, Links: map[string]string{}},
		{Resources: muster.Resources{Cores: 2}, Links: map[string]string{"consul": "dc1.n1"}},
		{Devices: gpu(true)},
		{Devices: gpu(false)},
	}
	synctest.Test(t, func(t *testing.T) {
		n := -1
		w := startWatch(t, watchConfig(t, fingerprint.Periodic("p", time.Minute, func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			n++
			return results[min(n, len(results)-1)], nil
		})))
		w.expect(t, time.Hour, "first", "links resources (same class)", "devices links resources", "devices (same class)")
	})
}

func TestWatchMarksStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		cfg := watchConfig(t,
			fingerprint.Periodic("a", time.Minute, scripted("v=2.3 hidden=1", "error", "error", "error", "error", "error", "v=2.3").probe),
			fingerprint.Static("b", scripted("hidden=2").probe),
			fingerprint.Static("c", scripted("error").probe))
		cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
		w := startWatch(t, cfg)

		time.Sleep(70 * time.Second)
		r := w.Report()
		if a, c := r.Probes[0], r.Probes[2]; !a.Stale || a.Status != fingerprint.StatusFailed || c.Stale || r.Node.Attributes["v"] != "2.3" {
			t.Errorf("during the outage: %+v", r)
		}
		if got := r.StaleKeys(); !slices.Equal(got, []string{"v"}) {
			t.Errorf("StaleKeys = %q, want v", got)
		}
		time.Sleep(time.Hour)
		w.Stop()
		if r := w.Report(); r.Probes[0].Stale || r.StaleKeys() != nil {
			t.Errorf("after the outage: %+v", r)
		}
		if got := log.String(); strings.Count(got, "is failing") != 2 || strings.Count(got, "has recovered") != 1 {
			t.Errorf("want a line for each outage and recovery, got:\n%s", got)
		}
	})
}

func TestWatchPace(t *testing.T) {
	const s = time.Second
	for _, tt := range []struct {
		name    string
		period  time.Duration
		answers []string
		gaps    []time.Duration
	}{
		{"the period", 15 * s, []string{""}, []time.Duration{15 * s, 15 * s, 15 * s, 15 * s}},
		{"back-off stops at a minute", 15 * s, []string{"error"}, []time.Duration{s, 2 * s, 4 * s, 8 * s, 16 * s, 32 * s, 60 * s, 60 * s}},
		{"or at a longer period", 100 * s, []string{"error"}, []time.Duration{s, 2 * s, 4 * s, 8 * s, 16 * s, 32 * s, 64 * s, 100 * s, 100 * s}},
		{"it starts at a shorter period", s / 4, []string{"error"}, []time.Duration{s / 4, s / 2, s}},
		{"a success resets it", 15 * s, []string{"error", "error", "", "error", ""}, []time.Duration{s, 2 * s, 15 * s, s, 15 * s}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := scripted(tt.answers...)
				cfg := watchConfig(t, fingerprint.Static("p", p.probe))
				cfg.Periods = map[string]time.Duration{"p": tt.period}
				startWatch(t, cfg)
				time.Sleep(10 * time.Minute)
				calls, exact := p.times(), true
				for i, want := range tt.gaps {
					gap := calls[i+1].Sub(calls[i])
					if exact = exact && gap == want; (gap - want).Abs() > want/10 {
						t.Errorf("wait %d is %v, want %v give or take a tenth", i, gap, want)
					}
				}
				if exact {
					t.Error("the waits have no jitter")
				}
			})
		})
	}
}

func TestWatchLongestPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := scripted("")
		startWatch(t, watchConfig(t, fingerprint.Periodic("p", 1<<63-1, p.probe)))
		if time.Sleep(time.Hour); len(p.times()) != 1 {
			t.Errorf("%d runs, want 1", len(p.times()))
		}
	})
}

func TestWatchEnvironmentFollowsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ticks, copies atomic.Int64
		ticker := fingerprint.Periodic("tick", 100*time.Millisecond, func(context.Context, fingerprint.Request) (r fingerprint.Result, _ error) {
			r.Set("n", strconv.FormatInt(min(ticks.Add(1), 600), 10))
			return r, nil
		})
		copier := fingerprint.Static("copy", func(_ context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
			copies.Add(1)
			time.Sleep(time.Second) // The host changes meanwhile.
			r.Set("copy", req.Node.Attributes["n"])
			return r, nil
		})
		down := scripted("error")
		failing := fingerprint.Static("failing", down.probe)
		copier.Environment, failing.Environment = true, true
		w := startWatch(t, watchConfig(t, ticker, copier, failing))
		time.Sleep(100 * time.Second)
		if got := w.Report().Node.Attributes["copy"]; got != "600" {
			t.Errorf("the copy is %s, want the host's last value", got)
		}
		if n := copies.Load(); n < 10 || n > 13 {
			t.Errorf("%d runs for a minute of changes, want one every six seconds", n)
		}
		if n := len(down.times()); n != 7 {
			t.Errorf("the failing probe ran %d times, want its back-off's 7", n)
		}
	})
}

func TestWatchSlowLoopAndHungProbeStallNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var stuckCalls atomic.Int64
		stuck := fingerprint.Periodic("stuck", time.Second, func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			stuckCalls.Add(1)
			<-release
			return fingerprint.Result{}, nil
		})
		w := startWatch(t, watchConfig(t, stuck, fingerprint.Periodic("p", time.Second, scripted("a=1 b=1", "a=2 b=2 c=1", "a=3 b=1").probe)))
		var slow []string
		for e := range w.Events() {
			if slow = append(slow, describeEvent(e)); len(slow) == 2 {
				break
			}
			e.Node.Attributes["b"] = "the loop's own copy"
			w.expect(t, time.Hour, "first +a=1 +b=1", "+c=1 a:1>2 b:1>2", "a:2>3 b:2>1 -c")
		}
		if want := []string{"first +a=1 +b=1", "a:1>3"}; !slices.Equal(slow, want) {
			t.Errorf("the slow loop saw %q, want %q", slow, want)
		}
		if stuckCalls.Load() != 1 {
			t.Errorf("%d calls piled up in the hung probe", stuckCalls.Load())
		}
	})
}

// A bubble fails if a goroutine is left in it, so this needs only count calls.
func TestWatchEnds(t *testing.T) {
	for _, how := range []string{"cancel", "stop"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			quick, hung := scripted("a=1"), scripted("b=1", "hang")
			cfg := watchConfig(t, fingerprint.Periodic("quick", time.Second, quick.probe), fingerprint.Periodic("hung", time.Second, hung.probe))
			w, err := fingerprint.Watch(ctx, cfg)
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(3*time.Second, map[string]func(){"cancel": cancel, "stop": w.Stop}[how])
			if events := slices.Collect(w.Events()); len(events) != 1 {
				t.Errorf("%s: %d events, want the first", how, len(events))
			}
			synctest.Wait()
			calls := len(quick.times()) + len(hung.times())
			if time.Sleep(time.Hour); len(quick.times())+len(hung.times()) != calls {
				t.Errorf("%s: probes still run", how)
			}
			if r := w.Report(); r.Err() != nil || len(r.Node.Attributes) != 2 {
				t.Errorf("%s: the last report is %+v", how, r)
			}
			if err := w.Reload(t.Context(), cfg); !errors.Is(err, fingerprint.ErrStopped) {
				t.Errorf("%s: Reload = %v", how, err)
			}
		})
	}
}

func TestWatchRefuses(t *testing.T) {
	cfg := watchConfig(t, fingerprint.Static("p", scripted("error").probe))
	required, unknown, negative := cfg, cfg, cfg
	required.Require = []string{"p"}
	unknown.Periods = map[string]time.Duration{"q": time.Second}
	negative.Periods = map[string]time.Duration{"p": -1}
	for want, cfg := range map[string]fingerprint.Config{"probe p: failure": required, `periods: unknown probe "q"`: unknown, "period of probe p is negative": negative} {
		if w, err := fingerprint.Watch(t.Context(), cfg); w != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Watch = %v, %v; want %q", w, err, want)
		}
	}
	for _, d := range []fingerprint.Definition{
		fingerprint.Static("p", nil),
		fingerprint.HealthCheck{Driver: "docker"}.Definition(),
		fingerprint.HealthCheck{Check: func(context.Context, fingerprint.Request) error { return nil }}.Definition(),
	} {
		if _, err := fingerprint.NewRegistry(d); err == nil {
			t.Errorf("the registry takes %+v", d)
		}
	}
}

func TestZeroWatcher(t *testing.T) {
	for _, w := range []*fingerprint.Watcher{nil, {}} {
		w.Stop()
		if err := w.Reload(t.Context(), fingerprint.Config{}); !errors.Is(err, fingerprint.ErrStopped) || slices.Collect(w.Events()) != nil || w.Report().Node == nil {
			t.Errorf("%v is not a stopped watcher", w)
		}
	}
	if keys := (*fingerprint.Report)(nil).StaleKeys(); keys != nil {
		t.Errorf("a nil report has the stale keys %q", keys)
	}
}

// Whatever probes do, and however slow the loop, applying the events gives each
// probe's last success, and no event is empty.
func TestWatchEventsAddUp(t *testing.T) {
	answer := rapid.SampledFrom([]string{"error", "hang", "", "x=1", "x=2", "y=1", "x=1 y=2"})
	for seed := range 100 {
		scripts := rapid.SliceOfN(rapid.SliceOfN(answer, 1, 8), 1, 3).Example(seed)
		synctest.Test(t, func(t *testing.T) {
			var defs []fingerprint.Definition
			want := map[string]string{}
			for i, answers := range scripts {
				d := fingerprint.Periodic(strconv.Itoa(i), time.Duration(i+1)*time.Second, scripted(answers...).probe)
				d.Environment = i == 2
				defs = append(defs, d)
				var last fingerprint.Result
				for _, a := range answers {
					if a != "error" && a != "hang" {
						last, _ = scripted(a).probe(t.Context(), fingerprint.Request{})
					}
				}
				maps.Copy(want, last.Attributes)
			}
			w, err := fingerprint.Watch(t.Context(), watchConfig(t, defs...))
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(4*time.Minute, w.Stop)
			got := map[string]string{}
			for e := range w.Events() {
				if e.Previous != nil && maps.Equal(got, e.Node.Attributes) {
					t.Errorf("%q: an event without a change", scripts)
				}
				for _, key := range slices.Concat(e.Added, e.Changed) {
					got[key] = e.Node.Attributes[key]
				}
				for _, key := range e.Removed {
					delete(got, key)
				}
				time.Sleep(time.Duration(seed%5) * time.Second)
			}
			if !maps.Equal(got, want) {
				t.Errorf("%q: the events add up to %v, want %v", scripts, got, want)
			}
		})
	}
}

// BenchmarkWatch starts watchers of 30 probes with 120 attributes in all, and
// reports what each holds while it waits.
func BenchmarkWatch(b *testing.B) {
	var defs []fingerprint.Definition
	for i := range 30 {
		var r fingerprint.Result
		for j := range 4 {
			r.Set(fmt.Sprintf("probe%d.key%d", i, j), "value")
		}
		defs = append(defs, fingerprint.Periodic(strconv.Itoa(i), time.Hour, func(context.Context, fingerprint.Request) (fingerprint.Result, error) { return r, nil }))
	}
	cfg := watchConfig(b, defs...)
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	before, goroutines := heap(), runtime.NumGoroutine()
	var watchers []*fingerprint.Watcher
	for b.Loop() {
		w, err := fingerprint.Watch(b.Context(), cfg)
		if err != nil {
			b.Fatal(err)
		}
		watchers = append(watchers, w)
	}
	b.ReportMetric((heap()-before)/float64(b.N), "B/watcher")
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutines)/float64(b.N), "goroutines/watcher")
	runtime.KeepAlive(watchers)
}
