package probes_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
)

// machineOfSize returns the recording of a host with n each of cores, GPUs,
// disks, interfaces, modules and features.
func machineOfSize(n int) []byte {
	type answer struct {
		Value any `json:"value"`
	}
	files := coreFiles(n, pairs{"cpufreq/base_frequency": "2400000", "topology/physical_package_id": "0 1"}, pairs{"/proc/meminfo": "MemTotal: 1024 kB"})
	gpus, disks, nics, features := pairs{}, pairs{}, pairs{}, pairs{}
	var interfaces []fingerprint.Interface
	var modules strings.Builder
	for i := range n {
		name := fmt.Sprint("x", i)
		gpus[name], disks[name], nics[name], features[name] = "link", "link", "link", "file"
		files["/sys/bus/pci/devices/"+name+"/class"], files["/sys/bus/pci/devices/"+name+"/vendor"] = "0x030200", "0x10de"
		files["/sys/block/"+name+"/queue/rotational"], files["/etc/muster/features.d/"+name] = "0", name
		interfaces = append(interfaces, fingerprint.Interface{Name: name})
		fmt.Fprintln(&modules, name, "1 0 - Live")
	}
	files["/proc/modules"] = modules.String()
	taped := map[string]answer{}
	for name, content := range files {
		taped[name[1:]] = answer{content}
	}
	data, _ := json.Marshal(map[string]any{
		"muster_recording": 1, "os": "linux", "files": taped, "interfaces": answer{interfaces},
		"dirs": map[string]answer{"sys/bus/pci/devices": {gpus}, "sys/block": {disks}, "sys/class/net": {nics}, "etc/muster/features.d": {features}},
	})
	return data
}

// BenchmarkTenTimesTheMachine reads and replays a large machine and one of ten
// times its size, and reports the ratio of their best times.
func BenchmarkTenTimesTheMachine(b *testing.B) {
	sizes := [2]int{256, 2560}
	files, best := [2][]byte{machineOfSize(sizes[0]), machineOfSize(sizes[1])}, [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		for i, file := range files {
			start := time.Now()
			recording, err := fingerprint.ReadRecording(bytes.NewReader(file))
			if err != nil {
				b.Fatal(err)
			}
			if n := nodeOf(b, recording.Host(), probes.Settings{}); n.Resources.Cores != sizes[i] || len(n.Devices[0].Instances) != sizes[i] || len(n.Attributes) < sizes[i] {
				b.Fatal("the node is incomplete")
			}
			best[i] = min(best[i], time.Since(start))
		}
	}
	b.ReportMetric(float64(best[1])/float64(best[0]), "x-cost")
}
