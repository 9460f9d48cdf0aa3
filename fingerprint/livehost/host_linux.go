package livehost

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/fingerprint"
)

// On Linux, probes read files for most facts. What is here needs a system call.

func system(context.Context) (fingerprint.System, error) {
	var u unix.Utsname
	if err := unix.Uname(&u); err != nil {
		return fingerprint.System{}, os.NewSyscallError("uname", err)
	}
	return fingerprint.System{KernelVersion: unix.ByteSliceToString(u.Release[:]), KernelArch: unix.ByteSliceToString(u.Machine[:])}, nil
}

func processor(context.Context) (fingerprint.CPU, error) { return identify(), nil }

func memory(context.Context) (fingerprint.Memory, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return fingerprint.Memory{}, os.NewSyscallError("sysinfo", err)
	}
	return fingerprint.Memory{TotalBytes: int64(info.Totalram) * int64(info.Unit), SwapBytes: int64(info.Totalswap) * int64(info.Unit)}, nil
}

func landlock(context.Context) (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, nil // It is not built in, not enabled, or filtered out.
	}
	return int(abi), nil
}

func volumeAt(_ context.Context, dir string) (fingerprint.Volume, error) {
	var st unix.Statfs_t
	if _, err := ignoringEINTR(func() (int, error) { return 0, unix.Statfs(dir, &st) }); err != nil {
		return fingerprint.Volume{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return fingerprint.Volume{}, err
	}
	return fingerprint.Volume{Name: mountSource(string(mounts), dir), TotalBytes: int64(st.Blocks * uint64(st.Frsize))}, nil
}

// mountSource returns the source of the mount that holds dir: the one with the
// longest mount point above it, and the last of those.
func mountSource(mounts, dir string) string {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var source string
	longest := 0
	for line := range strings.Lines(mounts) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			if point := strings.TrimSuffix(unescape(fields[1]), "/") + "/"; len(point) >= longest && strings.HasPrefix(dir+"/", point) {
				source, longest = unescape(fields[0]), len(point)
			}
		}
	}
	return source
}
