package fingerprint_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

func TestReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hostname := "old"
		cfg := watchConfig(t,
			fingerprint.Static("a", scripted("a=1", "a=2").probe),
			fingerprint.Static("b", scripted("b=1", "b=2", "b=2", "error").probe),
			fingerprint.Periodic("c", time.Second, scripted("c=1").probe))
		cfg.Base, cfg.Host.Hostname = nil, func() (string, error) { return hostname, nil }
		w := startWatch(t, cfg)
		reload := func() {
			t.Helper()
			if err := w.Reload(t.Context(), cfg); err != nil {
				t.Fatal(err)
			}
		}
		w.expect(t, time.Hour, "first +a=1 +b=1 +c=1")
		reload()
		w.expect(t, time.Hour, "a:1>2 b:1>2")
		reload()
		w.expect(t, time.Hour)

		hostname, cfg.Deny, cfg.Base = "new", []string{"c"}, &muster.Node{Meta: map[string]string{"rack": "r2"}}
		reload()
		w.expect(t, time.Hour, "-c meta name")
		if r := w.Report(); r.Node.ID != "old" || !slices.Equal(r.StaleKeys(), []string{"b"}) {
			t.Errorf("the ID is %q and the stale keys are %q; want old, and b", r.Node.ID, r.StaleKeys())
		}
	})
}

func TestFailedReloadChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, watchConfig(t, fingerprint.Periodic("a", time.Minute, scripted("a=1", "a=2").probe)))
		next := watchConfig(t, fingerprint.Static("a", scripted("a=reloaded").probe), fingerprint.Static("b", scripted("hang").probe))
		misspelt, required := next, next
		misspelt.Deny, required.Require = []string{"x"}, []string{"b"}
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for i, err := range []error{w.Reload(short, next), w.Reload(t.Context(), misspelt), w.Reload(t.Context(), required)} {
			if err == nil {
				t.Errorf("reload %d succeeded", i)
			}
		}
		w.expect(t, time.Hour, "first +a=1", "a:1>2")
	})
}

func TestStopInterruptsReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := watchConfig(t, fingerprint.Static("p", scripted("", "hang").probe))
		w := startWatch(t, cfg)
		errs := make(chan error)
		for range 2 {
			go func() { errs <- w.Reload(t.Context(), cfg) }()
		}
		synctest.Wait()
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := w.Reload(short, cfg); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a reload that waits its turn gives %v", err)
		}
		start := time.Now()
		w.Stop()
		for range 2 {
			if err := <-errs; !errors.Is(err, fingerprint.ErrStopped) || time.Since(start) != 0 {
				t.Errorf("Reload = %v after %v", err, time.Since(start))
			}
		}
	})
}

func TestReloadNeverOverlapsAnAbandonedCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inside atomic.Int64
		cfg := watchConfig(t, fingerprint.Static("deaf", func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			if inside.Add(1) > 1 {
				t.Error("two calls at once")
			}
			defer inside.Add(-1)
			time.Sleep(time.Minute)
			return fingerprint.Result{}, nil
		}))
		w := startWatch(t, cfg)
		if err := w.Reload(t.Context(), cfg); err != nil {
			t.Error(err)
		}
		w.Stop()
		time.Sleep(time.Minute)
	})
}
