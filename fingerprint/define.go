package fingerprint

import (
	"log/slog"
	"time"
)

// Static defines a host probe whose facts do not change while the agent runs. A
// [Watcher] calls it until it first succeeds, and then only on a reload.
func Static(name string, probe ProbeFunc) Definition { return Periodic(name, 0, probe) }

// Periodic defines a host probe that a [Watcher] repeats.
func Periodic(name string, period time.Duration, probe ProbeFunc) Definition {
	d := Definition{Name: name, Period: period}
	if probe != nil { // Otherwise the registry refuses d.
		d.New = func(*slog.Logger) Probe { return probe }
	}
	return d
}
