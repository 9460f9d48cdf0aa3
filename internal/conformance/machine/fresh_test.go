//go:build linux

package machine

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/livehost"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/nodeclass"
)

const childVariable = "MUSTER_TEST_ONE_PASS"

// TestMain lets the test binary serve as an agent that makes one pass.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := json.NewEncoder(os.Stdout).Encode(defaultPass(probes.Settings{})); err != nil {
		log.Fatal(err)
	}
}

type pass struct {
	Node    *muster.Node
	Elapsed time.Duration
	Failure string
}

func defaultPass(s probes.Settings) pass {
	start := time.Now()
	report, err := fingerprint.Run(context.Background(), fingerprint.Config{Registry: probes.Registry(s), Host: livehost.New(), Timeout: time.Minute})
	p := pass{Elapsed: time.Since(start)}
	if err == nil {
		p.Node, err = report.Node, report.Err()
	}
	if err != nil {
		p.Failure = err.Error()
	}
	return p
}

// freshPass makes the first pass of a new process, as the given user or our own.
func freshPass(t testing.TB, program string, user *syscall.Credential) pass {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Dir, cmd.Stderr = "/", os.Stderr
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	out, err := cmd.Output()
	var p pass
	if err == nil {
		err = json.Unmarshal(out, &p)
	}
	if err != nil || p.Failure != "" {
		t.Fatal(err, p.Failure)
	}
	return p
}

func self(t testing.TB) string {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestTwentyStartsGiveOneClass(t *testing.T) {
	first := freshPass(t, self(t), nil).Node
	if len(first.Attributes) < 20 {
		t.Fatalf("too few attributes: %v", first.Attributes)
	}
	for range 19 {
		if n := freshPass(t, self(t), nil).Node; nodeclass.Of(n) != nodeclass.Of(first) {
			t.Fatalf("the class changed:\n%s", cmp.Diff(first.Attributes, n.Attributes))
		}
	}
}

func TestWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every other test here already runs without root")
	}
	// The directories of the test binary and of t.TempDir are closed to others.
	dir, err := os.MkdirTemp("", "muster")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "agent")
	binary, err := os.ReadFile(self(t))
	if err != nil || os.Chmod(dir, 0o755) != nil || os.WriteFile(program, binary, 0o755) != nil {
		t.Fatal("cannot copy the test binary", err)
	}
	root, nobody := freshPass(t, program, nil).Node, freshPass(t, program, &syscall.Credential{Uid: 65534, Gid: 65534}).Node

	if version, ok := nobody.Attributes["os.cgroups.version"]; ok {
		t.Errorf("an agent that cannot use cgroups reports version %s", version)
	}
	onlyRoot := func(key, _ string) bool {
		bySpeed := strings.HasPrefix(key, "cpu.frequency") || strings.HasSuffix(key, "compute")
		return key == "os.cgroups.version" || bySpeed && root.Attributes["cpu.frequency.source"] == "dmi"
	}
	maps.DeleteFunc(nobody.Attributes, onlyRoot)
	want := maps.Clone(root.Attributes)
	maps.DeleteFunc(want, onlyRoot)
	if diff := cmp.Diff(want, nobody.Attributes); diff != "" {
		t.Errorf("(-root +nobody)\n%s", diff)
	}
}
