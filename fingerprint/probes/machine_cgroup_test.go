package probes_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/fingerprint/probes"
)

func TestCgroupLimits(t *testing.T) {
	const gib, root, own, mounts = 1 << 30, "/sys/fs/cgroup/", "/proc/self/cgroup", "/proc/self/mountinfo"
	const v1 = "1 1 0:1 / /sys/fs/cgroup rw - tmpfs tmpfs rw\n2 1 0:2 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
		"3 1 0:3 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n4 1 0:4 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
	for _, tt := range []struct {
		name         string
		files        pairs
		bytes, milli int64
	}{
		{"4 GiB and 1.5 CPUs", nil, 4 * gib, 1500},
		{"max", pairs{root + "memory.max": "max\n", root + "cpu.max": "max 100000\n"}, 64 * gib, 32000},
		{"more than the host has", pairs{root + "memory.max": "999999999999", root + "cpu.max": "9900000 100000"}, 64 * gib, 32000},
		{"a cpuset below the quota", pairs{root + "cpuset.cpus.effective": "5"}, 4 * gib, 1000},
		{"the tightest ancestor", pairs{
			own: "0::/a/b:c\n", root + "a/memory.max": "1073741824", root + "a/b:c/memory.max": "2147483648", root + "a/cpu.max": "max 100000", root + "a/b:c/cpu.max": "5000 20000",
		}, gib, 250},
		{"a mount of part of the tree", pairs{
			own: "0::/docker/a/b", mounts: `1 1 0:1 /docker/a /my\040cgroups rw - cgroup2 none rw`, "/my cgroups/b/memory.max": "1024", "/my cgroups/cpu.max": "200000 100000",
		}, 1024, 2000},
		{"outside its namespace", pairs{own: "0::/../other", root + "other/memory.max": "1"}, 4 * gib, 1500},
		{"no mount table", pairs{mounts: ""}, 4 * gib, 1500},
		{"version 1", pairs{
			own: "2:cpu,cpuacct:/a\n1:memory:/a/b\n0::/\n", mounts: v1, root + "memory/a/memory.limit_in_bytes": "4294967296", root + "memory/a/b/memory.limit_in_bytes": "9223372036854771712",
			root + "cpu,cpuacct/a/cpu.cfs_quota_us": "150000", root + "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
		}, 4 * gib, 1500},
		{"version 1 without limits", pairs{
			own: "2:cpu,cpuacct:/\n1:memory:/\n0::/\n", mounts: v1, root + "memory/memory.limit_in_bytes": "9223372036854771712", root + "cpu,cpuacct/cpu.cfs_quota_us": "-1",
		}, 64 * gib, 32000},
	} {
		t.Run(tt.name, func(t *testing.T) {
			n := nodeOf(t, overlaid(fixtureHost(t, "limited-container"), tt.files), probes.Settings{})
			hasAttributes(t, n, pairs{
				"memory.totalbytes": "68719476736", "cpu.numcores": "32",
				"memory.usablebytes": fmt.Sprint(tt.bytes), "cpu.usablecores": fmt.Sprint(float64(tt.milli) / 1000),
			})
			if r := n.Resources; r.UsableMemoryBytes != tt.bytes || r.UsableMilliCPU != tt.milli || r.MemoryBytes != 64*gib || r.Cores != 32 {
				t.Errorf("resources are %+v", r)
			}
		})
	}
	hasAttributes(t, nodeOf(t, fixtureHost(t, "cgroup-v1-pod"), probes.Settings{}),
		pairs{"memory.usablebytes": "2147483648", "cpu.usablecores": "2", "cpu.reservablecores": "2", "cpu.usablecompute": "4800", "cpu.totalcompute": "9600"})
}

func TestCgroupVersionMeansUsable(t *testing.T) {
	for _, tt := range []struct {
		host, owned, parent string
		files               pairs
		version, mode       string
	}{
		{"cgroup-v1-pod", "/sys/fs/cgroup", "", nil, "1", "legacy"},
		{"cgroup-v1-pod", "/sys/fs/cgroup/nomad.slice", "", nil, "", "legacy"},
		{"numa-gpu", "/sys/fs/cgroup/nomad.slice", "", nil, "2", "unified"},
		{"numa-gpu", "/sys/fs/cgroup/work.slice", "work.slice", nil, "2", "unified"},
		{"numa-gpu", "", "", nil, "", "unified"},
		{"numa-gpu", "/sys/fs/cgroup", "", pairs{"/sys/fs/cgroup/cgroup.controllers": "cpu io memory pids"}, "", "unified"},
		{"numa-gpu", "/sys/fs/cgroup", "", pairs{"/proc/self/mountinfo": ""}, "", ""},
	} {
		host := overlaid(fixtureHost(t, tt.host), tt.files)
		host.Owns = func(name string) (bool, error) { return name == tt.owned, nil }
		hasAttributes(t, nodeOf(t, host, probes.Settings{Cgroup: probes.CgroupSettings{Parent: tt.parent}}, "cgroup"),
			pairs{"os.cgroups.version": tt.version, "os.cgroups.mode": tt.mode})
	}
}
