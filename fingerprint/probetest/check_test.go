package probetest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probetest"
)

type (
	request = fingerprint.Request
	result  = fingerprint.Result
)

const secret = `hunter<2>`

func testMachine() probetest.Machine {
	return probetest.Machine{
		Files:    map[string]string{"/etc/count": "4", "/etc/login": secret},
		Programs: map[string]fingerprint.Output{"/bin/tool -v": {Stdout: "4"}},
		Env:      map[string]string{"COUNT": "4"},
		Services: map[string]http.Handler{"count.example": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "4") })},
	}
}

func attribute(key, value string) result { return result{Attributes: map[string]string{key: value}} }

func keep(b []byte) []byte { return b }

func TestCheck(t *testing.T) {
	four := attribute("count", "4")
	calls := 0
	for _, tt := range []struct {
		name   string
		probe  func(context.Context, request, *slog.Logger) (result, error)
		want   result
		broken string // part of the error, or "" for none
	}{
		{"a sound probe of a program", func(ctx context.Context, req request, _ *slog.Logger) (result, error) {
			out, err := req.Host.Run(ctx, fingerprint.Command{Path: "/bin/tool", Args: []string{"-v"}})
			return attribute("count", out.Stdout), err
		}, four, ""},
		{"a sound probe of a service", func(ctx context.Context, req request, _ *slog.Logger) (result, error) {
			resp, err := req.Host.Fetch(ctx, fingerprint.HTTPRequest{URL: "http://count.example/", Redact: keep})
			return attribute("count", string(resp.Body)), err
		}, four, ""},
		{"a sound probe of a directory", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			entries, err := req.Host.ReadDir("/etc")
			return attribute("count", strconv.Itoa(2*len(entries))), err
		}, four, ""},
		{"empty is the same as none", func(context.Context, request, *slog.Logger) (result, error) {
			return result{Attributes: map[string]string{}, Devices: []muster.Device{}}, nil
		}, result{}, ""},
		{"another result", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			return attribute("count", req.Host.Getenv("COUNT")), nil
		}, attribute("count", "5"), "not the one wanted"},
		{"a figure that a float would round", func(context.Context, request, *slog.Logger) (result, error) {
			return result{Resources: muster.Resources{DiskBytes: 1<<60 + 1}}, nil
		}, result{Resources: muster.Resources{DiskBytes: 1 << 60}}, "not the one wanted"},
		{"a failure", func(context.Context, request, *slog.Logger) (result, error) {
			return result{}, errors.New("no luck")
		}, result{}, "no luck"},
		{"a failure the second time", func(context.Context, request, *slog.Logger) (result, error) {
			if calls++; calls > 1 {
				return result{}, errors.New("no luck")
			}
			return result{}, nil
		}, result{}, "a later run"},
		{"a list in a map's order", func(context.Context, request, *slog.Logger) (result, error) {
			set := map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true, "f": true, "g": true, "h": true}
			return attribute("list", strings.Join(slices.Collect(maps.Keys(set)), ",")), nil
		}, result{}, "sort lists"},
		{"a space in a key", func(context.Context, request, *slog.Logger) (result, error) {
			return attribute("a b", "1"), nil
		}, attribute("a b", "1"), "holds a space"},
		{"a constraint's prefix", func(context.Context, request, *slog.Logger) (result, error) {
			return attribute("attr.a", "1"), nil
		}, attribute("attr.a", "1"), "only a constraint"},
		{"a hostname in the class", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			name, err := req.Host.Hostname()
			return attribute("name", name), err
		}, attribute("name", "test-host"), "a class of its own"},
		{"a request that is not recorded", func(ctx context.Context, req request, _ *slog.Logger) (result, error) {
			resp, err := req.Host.Fetch(ctx, fingerprint.HTTPRequest{URL: "http://count.example/"})
			return attribute("count", string(resp.Body)), err
		}, four, "a replay gives another result"},
		{"a replay that fails", func(ctx context.Context, req request, _ *slog.Logger) (result, error) {
			resp, _ := req.Host.Fetch(ctx, fingerprint.HTTPRequest{URL: "http://count.example/"})
			_, err := strconv.Atoi(string(resp.Body))
			return result{}, err
		}, result{}, "a replay fails"},
		{"a secret in the recording", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			_, err := req.Host.ReadFile("/etc/login")
			return result{}, err
		}, result{}, "its recording holds Secrets[0]"},
		{"a secret in the log", func(_ context.Context, _ request, log *slog.Logger) (result, error) {
			log.Debug("logging in", "with", secret)
			return result{}, nil
		}, result{}, "its log holds Secrets[0]"},
		{"a secret in the result", func(context.Context, request, *slog.Logger) (result, error) {
			return result{Links: map[string]string{"login": secret}}, nil
		}, result{}, "its result holds Secrets[0]"},
		{"a secret in the error", func(context.Context, request, *slog.Logger) (result, error) {
			return result{}, errors.New(secret)
		}, result{}, "its error holds Secrets[0]"},
		{"a division by what was read", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			text, _ := req.Host.ReadFile("/etc/count")
			n, err := strconv.Atoi(string(text))
			if err != nil {
				return result{}, err
			}
			return attribute("count", strconv.Itoa(16/n)), nil
		}, four, "full of zeros: probe p: panic"},
		{"a missing file's nil", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			info, _ := req.Host.Stat("/etc/count")
			return attribute("name", info.Name()), nil
		}, attribute("name", "count"), "when every read fails: probe p: panic"},
		{"a failure taken for absence", func(_ context.Context, req request, _ *slog.Logger) (r result, _ error) {
			text, _ := req.Host.ReadFile("/etc/count")
			r.Set("count", string(text))
			return r, nil
		}, four, "other facts and no error"},
		{"a context that is not passed on", func(_ context.Context, req request, _ *slog.Logger) (result, error) {
			_, err := req.Host.Run(context.Background(), fingerprint.Command{Path: "/bin/tool", Args: []string{"-v"}})
			return result{}, err
		}, result{}, "still runs 5s after"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls = 0
				def := fingerprint.Definition{Name: "p", New: func(log *slog.Logger) fingerprint.Probe {
					return fingerprint.ProbeFunc(func(ctx context.Context, req request) (result, error) { return tt.probe(ctx, req, log) })
				}}
				err := probetest.Check(def, probetest.Case{Host: testMachine().Host(), Want: tt.want, Secrets: []string{secret}})
				if (err == nil) != (tt.broken == "") || !strings.Contains(fmt.Sprint(err), tt.broken) {
					t.Errorf("Check = %v, want %q", err, tt.broken)
				}
			})
		})
	}
}

func TestCheckCallsOneProbeAgain(t *testing.T) {
	def := fingerprint.Definition{Name: "counter", New: func(*slog.Logger) fingerprint.Probe {
		n := 0
		return fingerprint.ProbeFunc(func(context.Context, request) (result, error) {
			n++
			return attribute("runs", strconv.Itoa(n)), nil
		})
	}}
	err := probetest.Check(def, probetest.Case{Want: attribute("runs", "1")})
	if !strings.Contains(fmt.Sprint(err), "the result changes") {
		t.Errorf("Check = %v, want a changing result", err)
	}
}

func TestCheckDamagesLinks(t *testing.T) {
	def := fingerprint.Static("driver", func(_ context.Context, req request) (result, error) {
		target, err := req.Host.ReadLink("/driver")
		if err != nil {
			return result{}, err
		}
		return attribute("driver", strings.Split(target, "/")[1]), nil
	})
	host := fingerprint.Host{FS: fstest.MapFS{"driver": {Mode: fs.ModeSymlink, Data: []byte("a/vfio")}}}
	err := probetest.Check(def, probetest.Case{Host: host, Want: attribute("driver", "vfio")})
	if !strings.Contains(fmt.Sprint(err), "is empty: probe driver: panic") {
		t.Errorf("Check = %v, want a panic on an empty link", err)
	}
}

func TestRunRefuses(t *testing.T) {
	windows := fingerprint.Periodic("zfs", time.Minute, probeZFS)
	windows.Platforms = []string{"windows"}
	for want, def := range map[string]fingerprint.Definition{"only for windows": windows, "has no factory": {Name: "p"}} {
		if _, err := probetest.Run(def, probetest.Machine{}.Host()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Run = %v, want %q", err, want)
		}
	}
}

func TestMachine(t *testing.T) {
	host := testMachine().Host()
	if err := fstest.TestFS(host.FS, "etc/count", "bin/tool"); err != nil {
		t.Error(err)
	}
	if info, err := host.Stat("/bin/tool"); err != nil || info.Mode() != 0o755 {
		t.Errorf("a program's file is %v, %v; want it executable", info, err)
	}
	if _, err := host.Run(t.Context(), fingerprint.Command{Path: "/bin/tool"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an unknown command line gives %v", err)
	}
	loud := probetest.Machine{Programs: map[string]fingerprint.Output{"yes": {Stderr: "yyy"}}}.Host()
	if _, err := loud.Run(t.Context(), fingerprint.Command{Path: "yes", Limit: 2}); !errors.Is(err, muster.ErrLimit) {
		t.Errorf("output past the limit gives %v", err)
	}
	if _, err := host.Fetch(t.Context(), fingerprint.HTTPRequest{URL: "http://other.example/"}); !strings.Contains(fmt.Sprint(err), "no service at other.example") {
		t.Errorf("an unknown service gives %v", err)
	}
}
