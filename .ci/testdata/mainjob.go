// Mainjob fingerprints this machine, classes it, and selects it from an index.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/muster/muster/constraint"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/livehost"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/nodeclass"
)

func main() {
	report, err := fingerprint.Run(context.Background(), fingerprint.Config{
		Registry: probes.Registry(probes.Settings{}),
		Host:     livehost.New(),
	})
	if err != nil {
		log.Fatal(err)
	}
	fleet := constraint.NewIndex()
	if err := fleet.Put(report.Node); err != nil {
		log.Fatal(err)
	}
	job := constraint.MustCompile("attr.cpu.numcores >= 1")
	if !fleet.Snapshot().Select(job).Contains(report.Node.ID) {
		log.Fatal(job.Check(report.Node))
	}
	fmt.Println(report.Node.ID, nodeclass.Of(report.Node), "fits")
}
