package catalog_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.

	"github.com/muster/muster"
)

func TestValidateLocalServiceRef(t *testing.T) {
	shop := &Tenancy{Partition: "default", Namespace: "shop"}
	for _, tt := range []struct {
		name string
		ref  *Reference
		want string
	}{
		{"a service in full", &Reference{Kind: KindService, Tenancy: shop, Name: "billing"}, ""},
		{"nil", nil, "ref"},
		{"another kind is one fault, whatever else is wrong", &Reference{Kind: KindWorkload, Section: "x"}, "ref.kind"},
		{"no kind", &Reference{Tenancy: shop, Name: "billing"}, "ref.kind"},
		{"a section", &Reference{Kind: KindService, Tenancy: shop, Name: "billing", Section: "x"}, "ref.section"},
		{"no tenancy", &Reference{Kind: KindService, Name: "billing"}, "ref.tenancy"},
		{"all blank", &Reference{Kind: KindService, Tenancy: &Tenancy{}}, "ref.tenancy.partition ref.tenancy.namespace ref.name"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			equal(t, "faults", paths(t, ValidateLocalServiceRef(tt.ref, "ref")), tt.want)
		})
	}
}

func TestValidateSelector(t *testing.T) {
	for _, tt := range []struct {
		name            string
		selector        *Selector
		strict, lenient string
	}{
		{"a name", &Selector{Names: []string{"a"}}, "", ""},
		{"a name twice", &Selector{Names: []string{"a", "a"}}, "", ""},
		{"the empty prefix", &Selector{Prefixes: []string{""}}, "", ""},
		{"a prefix and a filter", &Selector{Prefixes: []string{"web-"}, Filter: "metadata.zone == a"}, "", ""},
		{"an empty name", &Selector{Names: []string{""}}, "s.names[0]", "s.names[0]"},
		{"a filter alone", &Selector{Filter: "metadata.zone == a"}, "s.filter", "s.filter"},
		{"a bad filter", &Selector{Names: []string{"a"}, Filter: "garbage"}, "s.filter", "s.filter"},
		{"every fault", &Selector{Names: []string{"", "a", ""}, Filter: "("}, "s.names[0] s.names[2] s.filter", "s.names[0] s.names[2] s.filter"},
		{"nil", nil, "s", ""},
		{"empty", &Selector{}, "s", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			equal(t, "faults", paths(t, ValidateSelector(tt.selector, false, "s")), tt.strict)
			equal(t, "faults with allowEmpty", paths(t, ValidateSelector(tt.selector, true, "s")), tt.lenient)
		})
	}
}

func TestFilters(t *testing.T) {
	w := workload("web-1", "")
	w.Metadata = map[string]string{"zone": "a", "tier": "web", "app.io/name": "web"}
	for want, filters := range map[string][]string{
		"true": {
			`metadata.zone == a and metadata.tier != db`, `metadata["app.io/name"] == web`, `"zone" in metadata`,
			`"a" in metadata.zone`, `metadata.zone matches "^a"`, `metadata.gone != x`, `metadata.gone is empty`,
		},
		"false": {`metadata.gone == x`, `metadata.gone == ""`, `metadata is empty`},
		"refused": {
			`zone == "a"`, `metadata.a.b == x`, `metadata == x`, `metadata.zone matches "("`,
			`metadata.zone = "a"`, `metadata.zone > 1`, `metadata.zone ==`, ` `,
		},
	} {
		for _, filter := range filters {
			s := with(service("web"), func(s *Service) { s.Selector.Filter = filter })
			got := "refused"
			if ValidateSelector(&s.Selector, false, "") == nil {
				e, _, err := DeriveEndpoints(s, []*Workload{w}, nil)
				noError(t, err)
				got = strconv.FormatBool(len(e.Endpoints) == 1)
			}
			equal(t, filter, got, want)
		}
	}
}

func portIDs() (valid, invalid []string) {
	return []string{"http", "HTTP", "h2-c", "9p", "1e3", "abcdefghijklmno", "1", "65535", "080", "+80", "0000000000000000080"},
		[]string{"", "0", "65536", "-1", "80-90", "a--b", "-a", "a-", "a_b", "a.b", "abcdefghijklmnop", " 80", "http\n", "é"}
}

func TestValidateServicePortID(t *testing.T) {
	valid, invalid := portIDs()
	for _, id := range valid {
		noError(t, ValidateServicePortID(id))
	}
	for _, id := range invalid {
		var fault *muster.FieldError
		if err := ValidateServicePortID(id); !errors.As(err, &fault) || fault.Value != id {
			t.Errorf("%q gives %v, want a muster.FieldError about it", id, err)
		}
	}
}

func FuzzValidateServicePortID(f *testing.F) {
	for _, id := range slices.Concat(portIDs()) {
		f.Add(id)
	}
	name, letter := regexp.MustCompile(`^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$`), regexp.MustCompile(`[a-zA-Z]`)
	number := regexp.MustCompile(`^\+?0*([1-9][0-9]{0,4})$`)
	f.Fuzz(func(t *testing.T, id string) {
		want := len(id) <= 15 && name.MatchString(id) && letter.MatchString(id)
		if m := number.FindStringSubmatch(id); m != nil {
			want = len(m[1]) < 5 || m[1] <= "65535"
		}
		equal(t, id, ValidateServicePortID(id) == nil, want)
	})
}

func TestIsValidUnixSocketPath(t *testing.T) {
	for host, want := range map[string]bool{
		"unix:///run/a.sock": true, "unix://rel": true, "unix://": true, "unix://" + strings.Repeat("a", 101): true,
		"/run/a.sock": false, "unix:/a": false, "UNIX:///a": false, "unix://" + strings.Repeat("a", 102): false,
		"unix://\x00a": false, "unix:///a\x00": false, "unix://" + strings.Repeat("é", 51): false, "": false,
	} {
		equal(t, host, IsValidUnixSocketPath(host), want)
	}
}

func TestValidateProtocol(t *testing.T) {
	for p := Protocol(-1); p <= 6; p++ {
		equal(t, p.String(), ValidateProtocol(p) == nil, p >= 0 && p <= 5)
	}
}

func TestValidation(t *testing.T) {
	hosts := func(hosts ...string) *Node { return with(node("n"), func(n *Node) { n.Addresses = hosts }) }
	w := func(edit func(*Workload)) *Workload { return with(workload("w", "n"), edit) }
	ports := func(ports ...Port) *Workload { return w(func(w *Workload) { w.Ports = ports }) }
	twoPorts := func(a Address) *Workload {
		return w(func(w *Workload) {
			w.Addresses, w.Ports = []Address{a}, append(w.Ports, Port{Name: "admin", Number: 1})
		})
	}
	s := func(ports ...ServicePort) *Service { return with(service("s"), func(s *Service) { s.Ports = ports }) }
	mesh := Port{Name: "mesh", Number: 20000, Protocol: ProtocolMesh}
	label, socket := strings.Repeat("a", 64), "unix:///run/a.sock"
	dns := strings.Repeat("a.", 127)

	for _, tt := range []struct {
		name     string
		resource Resource
		want     string
	}{
		{"a name is required", node(""), "name"},
		{"the longest name", node(strings.Repeat("n", 256)), ""},
		{"a name too long", node(strings.Repeat("n", 257)), "name"},
		{"a node has no namespace", with(node("n"), func(n *Node) { n.Tenancy.Namespace = "shop" }), "tenancy.namespace"},

		{"node hosts", hosts("10.0.0.1", "fd00::1", "a_b.example-1.com", label, dns+"aa"), ""},
		{"node without addresses", hosts(), "addresses"},
		{"bad node hosts", hosts("", socket, "a..b", "Web", "-a", label+"a", dns+"aaa", "fe80::1%eth0"),
			"addresses[0] addresses[1] addresses[2] addresses[3] addresses[4] addresses[5] addresses[6] addresses[7]"},
		{"most addresses", hosts(slices.Repeat([]string{"a"}, 1024)...), ""},
		{"too many addresses", hosts(slices.Repeat([]string{"a"}, 1025)...), "addresses"},

		{"empty workload", &Workload{}, "name addresses ports"},
		{"port numbers", ports(Port{Name: "a", Number: 1}, Port{Name: "b", Number: 65535}), ""},
		{"bad port numbers", ports(Port{Name: "a"}, Port{Name: "b", Number: 65536}), "ports[0].number ports[1].number"},
		{"bad port names", ports(Port{Name: "80", Number: 1}, Port{Name: "a", Number: 1}, Port{Name: "a", Number: 2}), "ports[0].name ports[2].name"},
		{"bad protocol", ports(Port{Name: "a", Number: 1, Protocol: 6}), "ports[0].protocol"},
		{"mesh needs an identity", ports(mesh), "identity"},
		{"mesh with an identity", with(ports(mesh), func(w *Workload) { w.Identity = "api" }), ""},
		{"two mesh ports", ports(mesh, Port{Name: "b", Number: 1, Protocol: ProtocolMesh}), "ports[1].protocol identity"},
		{"labels", w(func(w *Workload) { w.NodeName, w.Identity = label, "a-b_0" }), ""},
		{"bad labels", w(func(w *Workload) { w.NodeName, w.Identity = "a b", "a_" }), "node_name identity"},
		{"only a node's name may have dots", w(func(w *Workload) { w.NodeName, w.Identity = "db1.example.com", "a.b" }), "identity"},
		{"and then between labels", w(func(w *Workload) { w.NodeName = "db1..com" }), "node_name"},
		{"a region alone", w(func(w *Workload) { w.Locality.Region = "eu" }), ""},
		{"a zone alone", w(func(w *Workload) { w.Locality.Zone = "a" }), "locality.region"},
		{"bad host and port", twoPorts(Address{Host: "/run/a", Ports: []string{"http", "gone"}}), "addresses[0].host addresses[0].ports[1]"},
		{"a socket for the only port", w(func(w *Workload) { w.Addresses[0].Host = socket }), ""},
		{"a socket for one of two ports", twoPorts(Address{Host: socket, Ports: []string{"admin"}}), ""},
		{"a socket for all of two ports", twoPorts(Address{Host: socket}), "addresses[0].ports"},
		{"a socket for two ports", twoPorts(Address{Host: socket, Ports: []string{"http", "admin"}}), "addresses[0].ports"},

		{"a service needs only a name", &Service{Header: Header{Name: "s"}}, ""},
		{"virtual port 0 may repeat", s(ServicePort{TargetPort: "a"}, ServicePort{TargetPort: "b"}, ServicePort{VirtualPort: 65535, TargetPort: "a"}), ""},
		{"other virtual ports may not", s(ServicePort{VirtualPort: 80, TargetPort: "a"}, ServicePort{VirtualPort: 80, TargetPort: "b"}), "ports[1].virtual_port"},
		{"bad service ports", s(ServicePort{VirtualPort: 65536, Protocol: -1}, ServicePort{VirtualPort: -1, TargetPort: "a"}),
			"ports[0].virtual_port ports[0].target_port ports[0].protocol ports[1].virtual_port"},
		{"virtual IPs", with(s(), func(s *Service) { s.VirtualIPs = []string{"240.0.0.1", "web"} }), "virtual_ips[1]"},
		{"bad selector", with(s(), func(s *Service) { s.Selector.Filter = "zone == a" }), "selector.filter"},

		{"check", check("c", "w", HealthMaintenance), ""},
		{"empty check", &HealthStatus{}, "name owner type status"},
		{"empty node check", &NodeHealthStatus{}, "name owner type status"},
		{"unknown health", check("c", "w", 5), "status"},
		{"check of a node", with(check("c", "", HealthPassing), func(c *HealthStatus) { c.Owner = node("n").ID() }), "owner.kind"},
		{"node check of a workload", with(nodeCheck("c", "", HealthPassing), func(c *NodeHealthStatus) { c.Owner = workload("w", "").ID() }), "owner.kind"},
		{"owner without a name", with(check("c", "", HealthPassing), func(c *HealthStatus) { c.Owner.Kind = KindWorkload }), "owner.name"},

		{"endpoints", endpoints("s"), ""},
		{"endpoints of another service", with(endpoints("s"), func(e *ServiceEndpoints) { e.Owner.Name = "t" }), "owner"},
		{"bad endpoint", with(endpoints("s"), func(e *ServiceEndpoints) { e.Endpoints[0] = Endpoint{Workload: node("n").ID(), Identity: "a,b"} }),
			"endpoints[0].workload.kind endpoints[0].addresses endpoints[0].ports endpoints[0].health endpoints[0].identity"},

		{"policy", policy("s", to("a"), configs{"80": to("b:8080"), "http": {SamenessGroup: "g"}, "dropped!": {}}), ""},
		{"policy of empty configs", policy("s", to(), configs{"http": {}}), "config"},
		{"destinations and a group", policy("s", FailoverConfig{Destinations: to("a").Destinations, SamenessGroup: "g"}, nil), "config.sameness_group"},
		{"mode and regions", policy("s", FailoverConfig{Mode: "sequential", Regions: []string{"eu"}}, nil), "config.destinations config.mode config.regions"},
		{"a port in the general config", policy("s", to("a:http"), nil), "config.destinations[0].port"},
		{"bad port config", policy("s", to(), configs{"a_b": to("a:0", "")}),
			`port_configs["a_b"] port_configs["a_b"].destinations[0].port port_configs["a_b"].destinations[1].ref.name`},
		{"too many destinations", policy("s", to(slices.Repeat([]string{"a"}, 129)...), nil), "config.destinations"},
		{"computed policy", &ComputedFailoverPolicy{Header: Header{Name: "s"}, PortConfigs: configs{"80": {SamenessGroup: "g"}}},
			`port_configs["80"] port_configs["80"].sameness_group`},
		{"empty group", group("g"), "partitions"},
		{"blank partition", group("g", "east", ""), "partitions[1]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := NewRegistry().Prepare(tt.resource, "")
			equal(t, "faults", paths(t, err), tt.want)
			_, err = new(Catalog).Put(tt.resource)
			equal(t, "faults from Put", paths(t, err), tt.want)

			var prefixed []string
			for path := range strings.FieldsSeq(tt.want) {
				prefixed = append(prefixed, "spec.data."+path)
			}
			err = NewRegistry()[tt.resource.ID().Kind].Validate(tt.resource, "spec.data")
			equal(t, "faults under a prefix", paths(t, err), strings.Join(prefixed, " "))
		})
	}
}

func TestDefaults(t *testing.T) {
	prepare := func(r Resource) Resource {
		r, err := NewRegistry().Prepare(r, "")
		noError(t, err)
		return r
	}
	equal(t, "a node's tenancy", prepare(node("n")).(*Node).Tenancy, Tenancy{Partition: "default"})
	equal(t, "a service's protocol", prepare(service("s")).(*Service).Ports[0].Protocol, ProtocolTCP)
	equal(t, "a workload's protocol", prepare(workload("w", "")).(*Workload).Ports[0].Protocol, ProtocolUnspecified)

	c := with(check("c", "w", HealthPassing), func(c *HealthStatus) { c.Tenancy.Namespace = "shop" })
	equal(t, "an owner", prepare(c).(*HealthStatus).Owner.String(), "Workload default/shop/w")

	p := policy("s", to("a", "b", "c"), configs{"http": {}})
	p.Tenancy = Tenancy{Partition: "east", Namespace: "shop"}
	p.Config.Destinations[1].Ref.Tenancy = &Tenancy{Partition: "west"}
	p.Config.Destinations[2].Ref.Tenancy = &Tenancy{Namespace: "dr"}
	p = prepare(p).(*FailoverPolicy)
	equal(t, "empty configs", p.PortConfigs, nil)
	for i, want := range []string{"Service {east shop}", "Service {west shop}", "Service {east dr}"} {
		ref := p.Config.Destinations[i].Ref
		equal(t, "a destination", fmt.Sprint(ref.Kind, " ", *ref.Tenancy), want)
	}
}

// A quota is a kind of the caller's own.
type quota struct{ *Service }

func (quota) ID() ID { return ID{Kind: "Quota", Name: "q"} }

func TestRegistry(t *testing.T) {
	reg := NewRegistry()
	equal(t, "kinds", len(reg), 9)
	for kind, typ := range reg {
		equal(t, "the kind of New", typ.New().ID().Kind, kind)
		equal(t, string(kind)+" belongs to a partition", typ.Scope == ScopePartition, strings.HasPrefix(string(kind), "Node") || kind == KindSamenessGroup)
		for _, stranger := range []Resource{nil, quota{}, (*Node)(nil)} {
			equal(t, "faults of a stranger", paths(t, typ.Validate(typ.Default(stranger), "x")), "x")
		}
	}
	for _, stranger := range []Resource{nil, quota{}, (*Node)(nil)} {
		_, err := reg.Prepare(stranger, "x")
		equal(t, "faults of a stranger", paths(t, err), "x")
	}
	equal(t, "the ID of nil", (*Node)(nil).ID(), ID{})

	reg["Quota"] = Type{}
	_, err := reg.Prepare(quota{}, "")
	noError(t, err)
	if _, err := NewRegistry().Prepare(quota{}, ""); err == nil {
		t.Error("a kind added to one registry is known to another")
	}
}

func TestFaultText(t *testing.T) {
	for id, want := range map[string]string{
		"":                        `"" is `,
		"\x1b[2J":                 `"\x1b[2J" is `,
		strings.Repeat("x", 9000): `"` + strings.Repeat("x", 100) + `"... is `,
	} {
		if err := ValidateServicePortID(id); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("the fault is %v, want it to start with %s", err, want)
		}
	}
	equal(t, "an ID", node("a\x1b").ID().String(), `Node default/a\x1b`)
}

func TestLimitsAreErrLimit(t *testing.T) {
	filtered := func(filter string) Resource {
		return &Service{Header: Header{Name: "s"}, Selector: Selector{Prefixes: []string{""}, Filter: filter}}
	}
	for _, tt := range []struct {
		name     string
		resource Resource
		want     bool
	}{
		{"a name", workload(strings.Repeat("a", 257), ""), true},
		{"a list", &Node{Header: Header{Name: "n"}, Addresses: slices.Repeat([]string{"a"}, 1025)}, true},
		{"a filter's length", filtered(strings.Repeat(" ", 8<<10+1)), true},
		{"its parentheses", filtered(strings.Repeat("(", 129)), true},
		{"its loops", filtered("any metadata as k { any metadata as l { k == a } }"), true},
		{"its patterns", filtered(`metadata.a matches "` + strings.Repeat("a{1000}", 11) + `"`), true},
		{"a pattern's nesting", filtered(`metadata.a matches "` + strings.Repeat("(", 1001) + strings.Repeat(")", 1001) + `"`), true},
		{"but not a mistake", filtered(`metadata.a matches "("`), false},
	} {
		if _, err := new(Catalog).Put(tt.resource); err == nil || errors.Is(err, muster.ErrLimit) != tt.want {
			t.Errorf("%s: got %.200v, want an error that is ErrLimit: %t", tt.name, err, tt.want)
		}
	}
}
