package fingerprint_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

func TestHealthCheck(t *testing.T) {
	const healthy = "drivers {true true } (same class)"
	down := func(reason string) string { return "drivers {true false " + reason + "} (same class)" }
	for _, tt := range []struct {
		name                string
		failures, successes int
		answers, want       []string
	}{
		{"an outage is two events, whatever its errors say", 0, 0, []string{"", "error", "error", "error", ""}, []string{down("failure 2"), healthy}},
		{"a hang is unhealthy", 0, 0, []string{"", "hang"}, []string{down("no answer in 1s: context deadline exceeded")}},
		{"so is a panic", 0, 0, []string{"", "panic"}, []string{down("panic: boom")}},
		{"blips are ridden out", 3, 0, []string{"", "error", "error", "", "error", "error", ""}, nil},
		{"a run of failures is not", 3, 0, []string{"", "error"}, []string{down("failure 4")}},
		{"recovery needs its run too", 0, 2, []string{"error", "", "error", "", "error"}, nil},
		{"and then comes", 0, 2, []string{"error", ""}, []string{healthy}},
		{"a missing driver is not detected", 3, 3, []string{"", "missing", ""}, []string{"drivers {false false file does not exist} (same class)", healthy}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := scripted(tt.answers...)
				check := fingerprint.HealthCheck{Driver: "docker", Timeout: time.Second, Failures: tt.failures, Successes: tt.successes}
				check.Check = func(ctx context.Context, req fingerprint.Request) error {
					_, err := p.probe(ctx, req)
					return err
				}
				w := startWatch(t, watchConfig(t, check.Definition()))
				w.expect(t, 1000*time.Second, append([]string{"first"}, tt.want...)...)
				if n := len(p.times()); n < 83 || n > 112 {
					t.Errorf("%d checks in 1,000 s, want one every ten and no back-off", n)
				}
			})
		})
	}
}

func TestHealthCheckWaitsForDetection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var installed atomic.Bool
		detect := fingerprint.Periodic("docker", time.Minute, func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			return fingerprint.Result{Drivers: map[string]muster.Driver{"docker": {Detected: installed.Load()}}}, nil
		})
		check := fingerprint.HealthCheck{Driver: "docker", Period: time.Hour, Check: func(context.Context, fingerprint.Request) error {
			if !installed.Load() {
				t.Error("a driver that is not there was checked")
			}
			return nil
		}}
		w := startWatch(t, watchConfig(t, detect, check.Definition()))
		w.expect(t, 90*time.Second, "first")
		installed.Store(true)
		w.expect(t, time.Minute, "drivers {true true } (same class)")
	})
}
