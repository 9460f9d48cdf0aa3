package livehost_test

import (
	"context"
	"fmt"
	"log"
	"runtime"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/livehost"
	"github.com/muster/muster/fingerprint/probes"
)

func ExampleNew() {
	report, err := fingerprint.Run(context.Background(), fingerprint.Config{
		Registry: probes.Registry(probes.Settings{}),
		Host:     livehost.New(),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Node.Attributes["kernel.name"] == runtime.GOOS, report.Node.Resources.Cores > 0)
	// Output: true true
}
