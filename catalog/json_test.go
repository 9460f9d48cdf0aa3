package catalog_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.

	"github.com/muster/muster"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Users store these, so a change to the golden file may only add keys.
func TestJSONIsStable(t *testing.T) {
	c := reconcile(t,
		node("n"), nodeCheck("disk", "n", HealthWarning), group("pair", "east"),
		with(check("ping", "web-1", HealthPassing), func(c *HealthStatus) { c.Description, c.Output = "GET /", "200" }),
		with(workload("web-1", "n"), func(w *Workload) {
			w.Generation, w.Metadata, w.Identity = "7", map[string]string{"zone": "a"}, "web"
			w.Locality, w.Weights = Locality{Region: "eu", Zone: "a"}, Weights{Passing: 3, Warning: 1}
			w.Addresses[0].Ports, w.Addresses[0].External = []string{"http"}, true
		}),
		with(service("web"), func(s *Service) {
			s.Selector.Names, s.Selector.Filter, s.VirtualIPs = []string{"legacy"}, "metadata.zone == a", []string{"240.0.0.1"}
		}),
		with(policy("web", FailoverConfig{SamenessGroup: "pair"}, configs{"80": to("web:http")}), func(p *FailoverPolicy) {
			p.PortConfigs["80"].Destinations[0].Datacenter = "dc2"
		}),
	)
	all := map[string]any{}
	for kind, name := range map[Kind]string{
		KindNode: "n", KindNodeHealthStatus: "disk", KindSamenessGroup: "pair", KindHealthStatus: "ping", KindWorkload: "web-1",
		KindService: "web", KindServiceEndpoints: "web", KindFailoverPolicy: "web", KindComputedFailoverPolicy: "web",
	} {
		r, _ := c.Get(ID{Kind: kind, Name: name})
		decoded := NewRegistry()[kind].New()
		noError(t, json.Unmarshal([]byte(toJSON(t, r)), decoded))
		equal(t, "round trip", decoded, r)
		all[string(kind)] = r
	}
	resolution, err := c.Resolve(Query{Service: "web", Port: "http"})
	noError(t, err)
	all["Resolution"], all["Result"] = resolution, c.Delete(service("web").ID())

	const golden = "testdata/stored.json"
	if *update {
		noError(t, os.WriteFile(golden, []byte(toJSON(t, all)), 0o644))
	}
	want, err := os.ReadFile(golden)
	noError(t, err)
	equal(t, golden, toJSON(t, all), string(want))
}

func TestUnknownEnumsAreRefused(t *testing.T) {
	_, badHealth := json.Marshal(Health(5))
	_, badProtocol := json.Marshal(Protocol(-1))
	for _, err := range []error{badHealth, badProtocol, json.Unmarshal([]byte(`"passing"`), new(Health)), json.Unmarshal([]byte(`"UDP"`), new(Protocol))} {
		if fault := new(muster.FieldError); !errors.As(err, &fault) {
			t.Errorf("got %v, want a muster.FieldError", err)
		}
	}
}
