package probes_test

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/fingerprint/probetest"
)

const consulToken = "11111111-invented-token"

// consulServer answers as an agent with ACLs does.
func consulServer(self string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/agent/self", func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("X-Consul-Token"); token != consulToken {
			answering(http.StatusForbidden, "Permission denied: "+token)(w, r)
			return
		}
		answering(http.StatusOK, self)(w, r)
	})
	return mux
}

func consulAt(t *testing.T, address, token string) fingerprint.Definition {
	t.Helper()
	return builtIn(t, probes.Settings{Consul: probes.ConsulSettings{Address: address, Token: token}}, "consul")
}

func TestReferenceConsul(t *testing.T) {
	want := nomadsNode(t, "consul.", "unique.consul.")
	host, address := loopbackHost(t, consulServer(string(environmentFile(t, "consul-agent-self.json"))))
	got := patiently(t, consulAt(t, address, consulToken), host)
	sameFacts(t, want.Attributes, got.Attributes)
	sameFacts(t, want.Links["consul"], got.Links["consul"])
}

func TestConsulToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := servedMachine(consulServer(`{"Config":{"NodeName":"n"},"DebugConfig":{"Services":[{"Token":"other-token"}]}}`))
		machine.Env = map[string]string{"CONSUL_HTTP_TOKEN": consulToken + "\n"}
		c := probetest.Case{Host: machine.Host(), Secrets: []string{consulToken, "other-token", "wrong-token"}}
		c.Want.Attributes = map[string]string{"unique.consul.name": "n", "consul.ft.namespaces": "false"}
		failsWith(t, probetest.Check(consulAt(t, inMemory, ""), c), "")
		sameFacts(t, "probe consul: GET http://"+inMemory+"/v1/agent/self: 403 Forbidden; give it a token with agent:read",
			probetest.Check(consulAt(t, inMemory, "wrong-token"), c).Error())
	})
}

func TestConsulFields(t *testing.T) {
	type facts = map[string]string // "" for absent
	const ports = `"DebugConfig":{"GRPCPort":-1,"GRPCTLSPort":8503}`
	for _, tt := range []struct {
		name, scheme, self string
		want               facts
	}{
		{"plain gRPC, though off", "http", `{"Config":{"Version":"1.15.0"},` + ports + `}`, facts{"consul.grpc": "-1", "consul.sku": "oss", "consul.partition": ""}},
		{"TLS has its own port", "https", `{"Config":{"Version":"1.14.0-beta1"},` + ports + `}`, facts{"consul.grpc": "8503"}},
		{"in later majors too", "https", `{"Config":{"Version":"2.0.0"},` + ports + `}`, facts{"consul.grpc": "8503"}},
		{"but not before 1.14", "https", `{"Config":{"Version":"1.13.9"},` + ports + `}`, facts{"consul.grpc": "-1"}},
		{"Enterprise", "http", `{"Config":{"Version":"1.15.0+ent.fips","Revision":"abc"},"Member":{"Tags":{"segment":"a"}},"Stats":{"license":{"features":"Audit, Namespaces"}}}`,
			facts{"consul.sku": "ent", "consul.partition": "default", "consul.segment": "a", "consul.ft.namespaces": "true", "consul.revision": "abc"}},
		{"a partition", "http", `{"Config":{"Version":"1.15.0+ent","Partition":"web"}}`, facts{"consul.partition": "web"}},
		{"a mistyped field loses only itself", "http", `{"Config":{"Server":"yes","Version":1,"NodeName":"n"},"Member":[],"DebugConfig":{"DNSPort":"53","ConnectEnabled":false}}`,
			facts{"consul.server": "", "consul.version": "", "consul.sku": "", "consul.dns.port": "", "unique.consul.name": "n", "consul.connect": "false"}},
	} {
		inBubble(t, tt.name, func(t *testing.T) {
			r := patiently(t, consulAt(t, tt.scheme+"://"+inMemory+"/", consulToken), servedMachine(consulServer(tt.self)).Host())
			for key, want := range tt.want {
				if r.Attributes[key] != want {
					t.Errorf("%s = %q, want %q", key, r.Attributes[key], want)
				}
			}
		})
	}
	_, err := probetest.Run(consulAt(t, inMemory, consulToken), servedMachine(consulServer(`{"config":{"Region":"global"}}`)).Host())
	failsWith(t, err, "not the real service")
}

func TestConsulDNSAddress(t *testing.T) {
	for _, tt := range []struct {
		listeners string
		own       []string
		want      string
	}{
		{`"tcp://127.0.0.1:8600","udp://[::1]:8600"`, []string{"10.0.0.1/8"}, ""},
		{`"tcp://127.0.0.1:8600","junk","tcp://[2001:db8::1]:8600"`, nil, "2001:db8::1"},
		{`"tcp://0.0.0.0:8600"`, []string{"127.0.0.1/8", "203.0.113.1/24", "fd00::1/64", "10.0.0.1/8", "10.0.0.2/8"}, "10.0.0.1"},
		{`"tcp://[::]:8600"`, []string{"fe80::1/64", "203.0.113.1/24"}, "203.0.113.1"},
		{`"tcp://0.0.0.0:8600"`, []string{"127.0.0.1/8"}, ""},
	} {
		host := servedMachine(consulServer(`{"Config":{"NodeName":"n"},"DebugConfig":{"DNSAddrs":[` + tt.listeners + `]}}`)).Host()
		host.Interfaces = func(context.Context) ([]fingerprint.Interface, error) {
			up := fingerprint.Interface{Up: true}
			for _, p := range tt.own {
				up.Addresses = append(up.Addresses, netip.MustParsePrefix(p))
			}
			return []fingerprint.Interface{{Addresses: []netip.Prefix{netip.MustParsePrefix("172.17.0.1/16")}}, up}, nil
		}
		sameFacts(t, tt.want, patiently(t, consulAt(t, inMemory, consulToken), host).Attributes["unique.consul.dns.addr"])
	}

	host := servedMachine(consulServer(`{"Config":{"NodeName":"n"},"DebugConfig":{"DNSAddrs":["tcp://0.0.0.0:53"]}}`)).Host()
	host.Interfaces = func(context.Context) ([]fingerprint.Interface, error) { return nil, errors.New("no buffer space") }
	_, err := probetest.Run(consulAt(t, inMemory, consulToken), host)
	failsWith(t, err, "no buffer space")
}

// watchHours watches one probe for as many hours as there are handlers, each
// serving for one of them.
func watchHours(t *testing.T, d fingerprint.Definition, handlers ...http.Handler) []fingerprint.Event {
	t.Helper()
	start := time.Now()
	host := servedMachine(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[time.Since(start)/time.Hour].ServeHTTP(w, r)
	})).Host()
	registry, err := fingerprint.NewRegistry(d)
	failsWith(t, err, "")
	w, err := fingerprint.Watch(t.Context(), fingerprint.Config{Registry: registry, Host: host})
	failsWith(t, err, "")
	time.AfterFunc(time.Duration(len(handlers))*time.Hour-time.Minute, w.Stop)
	return slices.Collect(w.Events())
}

func TestConsulUnderAWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := answering(http.StatusInternalServerError, "")
		before, after := consulServer(`{"Config":{"Version":"1.7.3"}}`), consulServer(`{"Config":{"Version":"1.8.0"}}`)
		var versions []string
		for _, e := range watchHours(t, consulAt(t, inMemory, consulToken), down, before, down, before, http.HandlerFunc(neverAnswer), after) {
			versions = append(versions, e.Node.Attributes["consul.version"])
		}
		sameFacts(t, []string{"", "1.7.3", "1.8.0"}, versions)
	})
}
