package probetest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probetest"
)

// probeZFS reports the version of the ZFS module, if it is loaded.
func probeZFS(_ context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
	version, err := req.Host.ReadFile("/sys/module/zfs/version")
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil // No ZFS is an answer, not a failure.
	}
	r.Set("zfs.version", strings.TrimSpace(string(version)))
	return r, err
}

// Write a probe, and test it on a machine that has what it looks for.
func Example() {
	zfs := fingerprint.Periodic("zfs", time.Minute, probeZFS)
	machine := probetest.Machine{Files: map[string]string{"/sys/module/zfs/version": "2.2.4-1\n"}}

	err := probetest.Check(zfs, probetest.Case{
		Host: machine.Host(),
		Want: fingerprint.Result{Attributes: map[string]string{"zfs.version": "2.2.4-1"}},
	})
	fmt.Println(err)
	// Output: <nil>
}

// Check finds what a single run would not.
func ExampleCheck() {
	careless := fingerprint.Static("zfs", func(_ context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
		line, err := req.Host.ReadFile("/proc/spl/version")
		if err != nil {
			return r, err
		}
		r.Set("zfs.version", strings.Split(string(line), "=")[1])
		return r, nil
	})
	machine := probetest.Machine{Files: map[string]string{"/proc/spl/version": "v=2.2\n"}}

	err := probetest.Check(careless, probetest.Case{
		Host: machine.Host(),
		Want: fingerprint.Result{Attributes: map[string]string{"zfs.version": "2.2\n"}},
	})
	fmt.Println(err)
	// Output:
	// the attribute "zfs.version" is "2.2\n"; trim it, and keep it to one line of text
	// when all that it reads is empty: probe zfs: panic: runtime error: index out of range [1] with length 1
}

// A fake machine's services answer in memory.
func ExampleRun() {
	rack := fingerprint.Static("rack", func(ctx context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
		resp, err := req.Host.Fetch(ctx, fingerprint.HTTPRequest{URL: "http://inventory.example/rack"})
		r.Set("rack", string(resp.Body))
		return r, err
	})
	machine := probetest.Machine{Services: map[string]http.Handler{
		"inventory.example": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "r12") }),
	}}

	result, err := probetest.Run(rack, machine.Host())
	fmt.Println(result.Attributes, err)
	_, err = probetest.Run(rack, probetest.Machine{}.Host())
	fmt.Println(err)
	// Output:
	// map[rack:r12] <nil>
	// probe rack: the host has no HTTP client: unsupported operation
}
