package fingerprint_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

func TestFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusFound)
		} else {
			_, _ = io.WriteString(w, r.Header.Get("Token"))
		}
	}))
	defer server.Close()
	plain := fingerprint.Host{HTTP: &http.Client{}}
	for _, host := range []fingerprint.Host{plain, fingerprint.NewRecorder(plain).Host()} {
		if resp, err := host.Fetch(t.Context(), fingerprint.HTTPRequest{URL: server.URL + "/moved"}); err != nil || resp.StatusCode != http.StatusFound {
			t.Errorf("a redirect gave %d, %v; want it not followed", resp.StatusCode, err)
		}
		echo := fingerprint.HTTPRequest{URL: server.URL, Header: http.Header{"token": {"four"}}, Limit: 4}
		if resp, err := host.Fetch(t.Context(), echo); err != nil || string(resp.Body) != "four" {
			t.Errorf("a body at the limit gave %q, %v", resp.Body, err)
		}
		echo.Limit = 3
		if _, err := host.Fetch(t.Context(), echo); !errors.Is(err, muster.ErrLimit) {
			t.Errorf("a body past the limit gave %v", err)
		}
		for _, bad := range []string{"::", "gopher://" + server.Listener.Addr().String()} {
			if _, err := host.Fetch(t.Context(), fingerprint.HTTPRequest{URL: bad}); err == nil {
				t.Errorf("%q gave no error", bad)
			}
		}
	}
}

func TestFetchWithoutTheProxy(t *testing.T) {
	serve := func(answer string) *url.URL {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
		t.Cleanup(server.Close)
		return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	}
	service, proxied := serve("service"), &http.Transport{Proxy: http.ProxyURL(serve("proxy"))}
	// HTTP_PROXY never applies to loopback, so this stands in for it.
	usual := http.DefaultTransport
	http.DefaultTransport = proxied
	defer func() { http.DefaultTransport = usual }()

	for _, client := range []*http.Client{{}, {Transport: proxied}} {
		host := fingerprint.Host{HTTP: client}
		for recorders := range 3 {
			for noProxy, want := range map[bool]string{false: "proxy", true: "service"} {
				resp, err := host.Fetch(t.Context(), fingerprint.HTTPRequest{URL: service.String(), NoProxy: noProxy})
				if err != nil || string(resp.Body) != want {
					t.Errorf("%T under %d recorders with NoProxy %t reached %q, %v", client.Transport, recorders, noProxy, resp.Body, err)
				}
			}
			host = fingerprint.NewRecorder(host).Host()
		}
	}
}

func TestReadFileIsBounded(t *testing.T) {
	big := make([]byte, 16<<20+1)
	host := fingerprint.Host{FS: fstest.MapFS{"most": {Data: big[1:]}, "more": {Data: big}}}
	if data, err := host.ReadFile("/most"); err != nil || len(data) != 16<<20 {
		t.Errorf("a file at the limit gave %d bytes, %v", len(data), err)
	}
	if _, err := host.ReadFile("/more"); !errors.Is(err, muster.ErrLimit) {
		t.Errorf("a file past the limit gave %v", err)
	}
	if _, err := (*fingerprint.Recording)(nil).Host().ReadFile("/x"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a nil Recording gave %v", err)
	}
	if _, err := (fingerprint.Host{}).ReadDir("/"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the zero Host gave %v", err)
	}
}
