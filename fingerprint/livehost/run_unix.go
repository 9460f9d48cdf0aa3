//go:build unix

package livehost

import (
	"os/exec"
	"syscall"
)

// killChildrenToo gives the program a process group, so that a script that hangs
// leaves nothing behind each time it is cut off.
func killChildrenToo(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
