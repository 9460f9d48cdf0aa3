package probes

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
)

// CgroupSettings are the settings of the cgroup probe.
type CgroupSettings struct {
	// Parent is the cgroup under which the agent runs work. An agent that is
	// not root can use cgroups if it owns this one. Empty means "nomad.slice".
	Parent string `json:"parent,omitempty"`
}

const cgroupRoot = "/sys/fs/cgroup"

// probe gives os.cgroups.mode to anyone, and os.cgroups.version, as in Nomad,
// only to an agent that can use cgroups.
func (s CgroupSettings) probe(_ context.Context, m *survey) error {
	var rootType string
	var unified bool
	for _, mount := range m.cgroupMounts() {
		if mount.point == cgroupRoot {
			rootType = mount.fsType // The last mount hides any before it.
		}
		unified = unified || mount.fsType == "cgroup2"
	}
	owns := func(dir string) bool {
		ok, err := m.Owns(dir)
		m.succeeded(dir, err)
		return ok || errors.Is(err, errors.ErrUnsupported)
	}
	switch rootType {
	case "tmpfs":
		m.Set("os.cgroups.mode", map[bool]string{false: "legacy", true: "hybrid"}[unified])
		if owns(cgroupRoot) {
			m.Set("os.cgroups.version", "1")
		}
	case "cgroup2":
		m.Set("os.cgroups.mode", "unified")
		have := strings.Fields(m.value(cgroupRoot + "/cgroup.controllers"))
		lacking := slices.ContainsFunc([]string{"cpuset", "cpu", "io", "memory", "pids"}, func(c string) bool { return !slices.Contains(have, c) })
		if !lacking && (owns(cgroupRoot) || owns(path.Join(cgroupRoot, cmp.Or(s.Parent, "nomad.slice")))) {
			m.Set("os.cgroups.version", "2")
		}
	}
	return nil
}

// A cgroupMount is a line of /proc/self/mountinfo.
type cgroupMount struct {
	root    string // the cgroup that is mounted
	point   string
	fsType  string
	options []string // for version 1, these name the controllers
}

func (m *survey) cgroupMounts() []cgroupMount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var mounts []cgroupMount
	for _, line := range m.linesWhere("/proc/self/mountinfo", func(line string) bool {
		return strings.Contains(line, " - cgroup") || strings.Contains(line, " "+cgroupRoot+" ")
	}) {
		before, after, _ := strings.Cut(line, " - ")
		if where, what := strings.Fields(before), strings.Fields(after); len(where) >= 5 && len(what) >= 2 {
			mounts = append(mounts, cgroupMount{unescape(where[3]), unescape(where[4]), what[0], strings.Split(what[len(what)-1], ",")})
		}
	}
	return mounts
}
