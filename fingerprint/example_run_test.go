package fingerprint_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
)

// smallHost stands in for livehost.New, so that the output is always the same.
func smallHost() fingerprint.Host {
	return fingerprint.Host{
		OS: "linux", Arch: "arm64",
		Hostname: func() (string, error) { return "pi1", nil },
		FS: fstest.MapFS{
			"sys/devices/system/cpu/online": {Data: []byte("0-3\n")},
			"proc/meminfo":                  {Data: []byte("MemTotal: 4194304 kB\n")},
		},
	}
}

func ExampleRun() {
	report, err := fingerprint.Run(context.Background(), fingerprint.Config{
		Registry: probes.Registry(probes.Settings{}),
		Host:     smallHost(),
		Base:     &muster.Node{Datacenter: "shed"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Node.ID, "in", report.Node.Datacenter)
	for _, key := range []string{"kernel.name", "cpu.numcores", "memory.totalbytes"} {
		fmt.Println(key, report.Node.Attributes[key], "from", report.Sources[key])
	}
	// Output:
	// pi1 in shed
	// kernel.name linux from host
	// cpu.numcores 4 from cpu
	// memory.totalbytes 4294967296 from memory
}

func ExampleRegistry_With() {
	registry, err := probes.Registry(probes.Settings{}).With(
		fingerprint.Static("ups", func(context.Context, fingerprint.Request) (fingerprint.Result, error) {
			return fingerprint.Result{}, errors.New("the cable is out")
		}))
	if err != nil {
		log.Fatal(err)
	}
	cfg := fingerprint.Config{Registry: registry, Host: smallHost(), Allow: []string{"arch", "ups"}}
	report, err := fingerprint.Run(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Node.Attributes)
	fmt.Println(report.Err())
	// Output:
	// map[cpu.arch:arm64]
	// probe ups: the cable is out
}

func ExampleRecorder() {
	cfg := fingerprint.Config{Registry: probes.Registry(probes.Settings{})}

	// On the machine:
	recorder := fingerprint.NewRecorder(smallHost())
	cfg.Host = recorder.Host()
	if _, err := fingerprint.Run(context.Background(), cfg); err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := fingerprint.WriteRecording(&file, recorder.Recording()); err != nil {
		log.Fatal(err)
	}

	// Anywhere else:
	recording, err := fingerprint.ReadRecording(&file)
	if err != nil {
		log.Fatal(err)
	}
	cfg.Host = recording.Host()
	report, err := fingerprint.Run(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Node.ID, report.Node.Resources.Cores)
	// Output: pi1 4
}
