// Package peer finds and runs the real programs that muster is tested beside.
package peer

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Path returns where the named program is: in the directory that .ci/tools
// prints, given as MUSTER_TOOLS. Without that variable the test is skipped; with
// it, a missing program fails the test.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("MUSTER_TOOLS")
	if dir == "" {
		t.Skipf("needs %s: export MUSTER_TOOLS=$(.ci/tools)", name)
	}
	path := filepath.Join(dir, "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// Ports returns n different loopback ports that were free a moment ago.
func Ports(t testing.TB, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		ports[i] = l.Addr().(*net.TCPAddr).Port
	}
	return ports
}

// A Process is a running program.
type Process struct {
	// Kill ends the process at once and waits for it. It may be called again,
	// and is called when the test ends.
	Kill func()
	// Log is the file that takes the process's output.
	Log string
}

// Start runs the named program, found by [Path], as [Exec] does.
func Start(t testing.TB, name string, args ...string) *Process {
	t.Helper()
	return Exec(t, Path(t, name), args...)
}

// Exec runs a program with a home of its own and none of the caller's settings.
// If the test fails, the end of the program's output is logged.
func Exec(t testing.TB, path string, args ...string) *Process {
	t.Helper()
	cmd := exec.Command(path, args...)
	cmd.Dir = t.TempDir()
	// CHECKPOINT_DISABLE keeps HashiCorp's programs from their update server.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "CHECKPOINT_DISABLE=1"}
	log, err := os.Create(filepath.Join(cmd.Dir, "output.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{Log: log.Name(), Kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
	})}
	t.Cleanup(func() {
		p.Kill()
		if out, err := os.ReadFile(p.Log); err == nil && t.Failed() {
			t.Logf("%s %q ended with:\n%s", path, args, out[max(0, len(out)-3000):])
		}
	})
	return p
}
