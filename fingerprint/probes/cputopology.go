package probes

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/fingerprint"
)

const (
	cpuDir           = "/sys/devices/system/cpu/"
	dmidecodeTimeout = 3 * time.Second
	maxMHz           = 1_000_000 // anything faster is garbled
)

// A cpuCore is one logical CPU. A speed of 0 is unknown.
type cpuCore struct {
	id              int
	mhz             int64 // the speed that counts as compute
	baseMHz, maxMHz int64
	efficiency      bool
	threads         int   // of its physical core
	capacity        int64 // relative to the fastest core's 1024
}

type cpuTopology struct {
	cores             []cpuCore // by ID
	physical, sockets int
	source            string // of the cores' mhz
}

// reportedTopology is for platforms without /sys.
func reportedTopology(cpu fingerprint.CPU) cpuTopology {
	top := cpuTopology{physical: cpu.PhysicalCores}
	for _, id := range firstCPUs(cpu.Cores) {
		top.cores = append(top.cores, cpuCore{
			id: id, baseMHz: plausibleMHz(int64(cpu.BaseMHz)), maxMHz: plausibleMHz(int64(cpu.MaxMHz)),
			efficiency: id > 0 && id >= cpu.Cores-cpu.EfficiencyCores,
		})
	}
	top.useRatedSpeeds()
	return top
}

func (p *cpuProbe) linuxTopology(ctx context.Context, m *survey, cpu fingerprint.CPU) cpuTopology {
	// Reading cpuinfo wakes every core, so it is left alone where /sys will do.
	cpuinfo := sync.OnceValue(func() []string {
		return m.linesWhere("/proc/cpuinfo", namedLines("processor", "cpu MHz", "bogomips", "flags"))
	})
	ids := parseCPUList(m.value(cpuDir + "online"))
	if ids == nil {
		ids = firstCPUs(cmp.Or(len(slices.DeleteFunc(slices.Clone(cpuinfo()), func(line string) bool {
			return !namedLines("processor")(line)
		})), cpu.Cores))
	}
	top := m.sysfsTopology(ids)
	top.useRatedSpeeds()

	// Cores with no rated speed share one figure, and so one grade.
	rated := top.source != ""
	if slices.ContainsFunc(top.cores, func(c cpuCore) bool { return c.mhz == 0 }) {
		var mhz int64
		if rated {
			mhz = slices.MaxFunc(top.cores, func(a, b cpuCore) int { return cmp.Compare(a.mhz, b.mhz) }).mhz
		} else {
			mhz, top.source = p.unratedSpeed(ctx, m, cpu, cpuinfo)
		}
		for i := range top.cores {
			top.cores[i].mhz = cmp.Or(top.cores[i].mhz, mhz)
		}
	}
	top.grade(parseCPUList(m.value("/sys/devices/cpu_atom/cpus")), rated || top.source == "dmi")
	for i := range top.cores {
		c := &top.cores[i]
		c.baseMHz, c.maxMHz = cmp.Or(c.baseMHz, plausibleMHz(int64(cpu.BaseMHz))), cmp.Or(c.maxMHz, plausibleMHz(int64(cpu.MaxMHz)))
	}
	return top
}

func (m *survey) sysfsTopology(ids []int) cpuTopology {
	var top cpuTopology
	sockets, physical := map[string]bool{}, map[int]bool{}
	for _, id := range ids {
		dir := cpuDir + "cpu" + strconv.Itoa(id)
		c := cpuCore{id: id, capacity: m.count(dir + "/cpu_capacity"), maxMHz: plausibleMHz(m.count(dir+"/cpufreq/cpuinfo_max_freq") / 1000)}
		if m.value(dir+"/cpufreq/scaling_driver") == "acpi-cpufreq" {
			c.baseMHz = plausibleMHz(m.count(dir + "/acpi_cppc/nominal_freq"))
		} else {
			c.baseMHz = plausibleMHz(m.count(dir+"/cpufreq/base_frequency") / 1000)
		}
		if siblings := parseCPUList(m.value(dir + "/topology/thread_siblings_list")); siblings != nil {
			c.threads, physical[siblings[0]] = len(siblings), true
		}
		if socket := m.value(dir + "/topology/physical_package_id"); socket != "" {
			sockets[socket] = true
		}
		top.cores = append(top.cores, c)
	}
	top.sockets = len(sockets)
	if !slices.ContainsFunc(top.cores, func(c cpuCore) bool { return c.threads == 0 }) {
		top.physical = len(physical)
	}
	return top
}

func (top *cpuTopology) useRatedSpeeds() {
	for i := range top.cores {
		c := &top.cores[i]
		if c.mhz = cmp.Or(c.baseMHz, c.maxMHz); c.baseMHz > 0 {
			top.source = "base"
		} else if c.maxMHz > 0 {
			top.source = cmp.Or(top.source, "max")
		}
	}
}

// grade marks the efficiency cores by the first sign that tells the cores apart.
// A sign that holds for every core, as having no sibling does on a machine
// without SMT, tells nothing.
func (top *cpuTopology) grade(atoms []int, bySiblings bool) {
	var least, most int64 = math.MaxInt64, 0
	for _, c := range top.cores {
		least, most = min(least, c.capacity), max(most, c.capacity)
	}
	for _, sign := range []func(cpuCore) bool{
		func(c cpuCore) bool { return inCPUList(atoms, c.id) },
		// Like cores differ by a few percent, as they are binned.
		func(c cpuCore) bool { return least > 0 && least < most/10*8 && c.capacity-least <= least/10 },
		func(c cpuCore) bool { return bySiblings && top.physical > 0 && c.threads == 1 },
	} {
		if slices.ContainsFunc(top.cores, sign) && slices.ContainsFunc(top.cores, func(c cpuCore) bool { return !sign(c) }) {
			for i, c := range top.cores {
				top.cores[i].efficiency = sign(c)
			}
			return
		}
	}
}

// unratedSpeed finds a speed where the kernel has no cpufreq, as in most virtual
// machines, and names its source.
func (p *cpuProbe) unratedSpeed(ctx context.Context, m *survey, cpu fingerprint.CPU, cpuinfo func() []string) (int64, string) {
	if p.dmiMHz == 0 && !p.DisableDMIDecode {
		p.dmiMHz = m.dmiSpeed(ctx)
	}
	if p.dmiMHz > 0 {
		return p.dmiMHz, "dmi"
	}
	field := func(name string) int64 {
		whole, _, _ := strings.Cut(fieldOf(cpuinfo(), name, ":"), ".")
		return plausibleMHz(parseCount(whole))
	}
	// With aperfmperf, "cpu MHz" follows the load. Without, it is the rate of
	// the time-stamp counter, as is half of "bogomips" on any x86.
	measured := field("cpu MHz")
	if slices.Contains(strings.Fields(fieldOf(cpuinfo(), "flags", ":")), "aperfmperf") || measured == 0 {
		if base := plausibleMHz(int64(cpu.BaseMHz)); base > 0 {
			return base, "base"
		}
		if estimate := (field("bogomips")/2 + 5) / 10 * 10; estimate > 0 && measured > 0 {
			measured = estimate
		}
	}
	if p.measuredMHz = cmp.Or(p.measuredMHz, measured); p.measuredMHz == 0 {
		return 0, ""
	}
	return p.measuredMHz, "measured"
}

func (m *survey) dmiSpeed(ctx context.Context) int64 {
	ctx, cancel := context.WithTimeout(ctx, dmidecodeTimeout)
	defer cancel()
	keep := namedLines("Current Speed") // The rest holds serial numbers.
	out, err := m.Run(ctx, fingerprint.Command{Path: "dmidecode", Args: []string{"-t", "4"}, Redact: redactLines(keep)})
	if err != nil || out.ExitCode != 0 {
		return 0 // It is not installed, or needs root.
	}
	for _, line := range filterLines(out.Stdout, keep) {
		mhz, _ := strings.CutSuffix(fieldOf([]string{line}, "Current Speed", ":"), " MHz")
		if n := plausibleMHz(parseCount(mhz)); n > 0 {
			return n
		}
	}
	return 0
}

func plausibleMHz(mhz int64) int64 {
	if mhz < 0 || mhz > maxMHz {
		return 0
	}
	return mhz
}
