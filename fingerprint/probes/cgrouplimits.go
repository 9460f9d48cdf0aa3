package probes

import (
	"path"
	"slices"
	"strings"
)

// maxCgroupDepth bounds the walk up a garbled path.
const maxCgroupDepth = 64

// ownCgroups are the cgroups of this process.
type ownCgroups struct {
	m      *survey
	mounts []cgroupMount
	paths  map[string]string // by version 1 controller; "" is version 2
}

func (m *survey) ownCgroups() ownCgroups {
	c := ownCgroups{m, m.cgroupMounts(), map[string]string{}}
	for line := range strings.Lines(m.content("/proc/self/cgroup")) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				c.paths[controller] = fields[2]
			}
		}
	}
	return c
}

// dirs returns the directories of the process's cgroup and of its ancestors, as
// far as they are mounted, since a limit on any of them binds.
func (c ownCgroups) dirs(controller string) (dirs []string, v1 bool) {
	own, v1 := c.paths[controller]
	if !v1 {
		own = c.paths[""]
	}
	// The usual places serve where the mount table cannot be read.
	top, below := cgroupRoot, own
	if v1 {
		top += "/" + controller
	}
	best := -1
	for _, mount := range c.mounts {
		if v1 && (mount.fsType != "cgroup" || !slices.Contains(mount.options, controller)) || !v1 && mount.fsType != "cgroup2" {
			continue
		}
		// A container without a cgroup namespace has its own cgroup mounted as
		// the top. Of several mounts, take the one that shows most ancestors.
		rest, inside := strings.CutPrefix(own+"/", strings.TrimSuffix(mount.root, "/")+"/")
		if !inside {
			rest = ""
		}
		if depth := len(rest); depth > best {
			top, below, best = mount.point, rest, depth
		}
	}
	if slices.Contains(strings.Split(below, "/"), "..") {
		below = "" // The process is outside its namespace's root.
	}
	for below = path.Clean("/" + below); len(dirs) < maxCgroupDepth; below = path.Dir(below) {
		if dirs = append(dirs, path.Join(top, below)); below == "/" {
			break
		}
	}
	return dirs, v1
}

// memoryLimit returns the tightest limit in bytes, or 0.
func (c ownCgroups) memoryLimit() int64 {
	var limit int64
	dirs, v1 := c.dirs("memory")
	for _, dir := range dirs {
		if v1 {
			limit = tighter(limit, c.m.count(dir+"/memory.limit_in_bytes"))
		} else {
			limit = tighter(limit, c.m.count(dir+"/memory.max"))
		}
	}
	if v1 && limit >= 1<<62 {
		return 0 // This is how version 1 says "max".
	}
	return limit
}

// cpuQuota returns the tightest quota in thousandths of a core, or 0.
func (c ownCgroups) cpuQuota() int64 {
	var limit int64
	dirs, v1 := c.dirs("cpu")
	for _, dir := range dirs {
		var quota, period int64
		if !v1 {
			q, p, _ := strings.Cut(c.m.value(dir+"/cpu.max"), " ")
			quota, period = parseCount(q), parseCount(p)
		} else if quota = c.m.count(dir + "/cpu.cfs_quota_us"); quota > 0 {
			period = c.m.count(dir + "/cpu.cfs_period_us")
		}
		if quota = scaled(quota, 1000); quota > 0 && period > 0 {
			limit = tighter(limit, max(quota/period, 1))
		}
	}
	return limit
}

// cpuset returns the CPUs that the process's cgroup may use, or nil.
func (c ownCgroups) cpuset() []int {
	files := []string{"/cpuset.cpus.effective"}
	dirs, v1 := c.dirs("cpuset")
	if v1 {
		files = []string{"/cpuset.effective_cpus", "/cpuset.cpus"}
	}
	for _, dir := range dirs {
		for _, file := range files {
			if ids := parseCPUList(c.m.value(dir + file)); ids != nil {
				return ids
			}
		}
	}
	return nil
}

// tighter returns the lower of two limits, where 0 is none.
func tighter(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
