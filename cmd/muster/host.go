package main

import (
	"context"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/livehost"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/internal/show"
)

// thisHost fingerprints this machine with the default probes, which open no
// connection. It warns of each probe that fails.
func thisHost(ctx context.Context, con *console) (*muster.Node, error) {
	report, err := fingerprint.Run(ctx, fingerprint.Config{Registry: probes.Registry(probes.Settings{}), Host: livehost.New()})
	if err != nil {
		return nil, err
	}
	warnOfFailures(con, report)
	return report.Node, nil
}

func warnOfFailures(con *console, report *fingerprint.Report) {
	for _, o := range report.Probes {
		if o.Err != nil {
			con.warnf("%s", show.Safe(o.Err.Error()))
		}
	}
}
