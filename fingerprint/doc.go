// Package fingerprint finds out what a machine is, and gives the answer as a
// [muster.Node].
//
// A [Probe] finds one family of facts. It sees the world only through a [Host],
// so it runs as well on a fake or a [Recording] as on the real machine. A
// [Registry] names probes, and [Run] runs them:
//
//	report, err := fingerprint.Run(ctx, fingerprint.Config{
//		Registry: probes.Registry(probes.Settings{}),
//		Host:     livehost.New(),
//	})
//
// Package probes has the built-in probes, and package livehost the real Host.
// This package does no I/O of its own.
//
// # Order
//
// Probes run concurrently, each under a deadline, in two phases. The host
// probes come first. The environment probes follow, and see what the host
// probes found. Results are merged in this order, a later one overriding an
// earlier one, so the Node never depends on timing:
//
//  1. the host probes, by name;
//  2. the environment probes, by name;
//  3. the caller's base Node.
//
// A probe that fails, hangs or panics costs only its own facts, and the
// [Report] says so.
//
// # Watching
//
// [Watch] takes the same Config and keeps the Node up to date for as long as an
// agent runs. It repeats probes and each [HealthCheck], outlasts their failures,
// and gives one [Event] for each real change.
package fingerprint
