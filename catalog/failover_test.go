package catalog_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

func meshService(name string) *Service {
	return with(service(name), func(s *Service) {
		s.Ports = append(s.Ports, ServicePort{TargetPort: "admin"}, ServicePort{VirtualPort: 9, TargetPort: "mesh", Protocol: ProtocolMesh},
			ServicePort{VirtualPort: 100, TargetPort: "http"})
	})
}

// routes writes configs as "port>service:port,service:port", sorted.
func routes(c configs) string {
	var all []string
	for _, port := range slices.Sorted(maps.Keys(c)) {
		var targets []string
		for _, d := range c[port].Destinations {
			targets = append(targets, strings.TrimPrefix(d.Ref.Tenancy.Partition+"/", "default/")+d.Ref.Name+":"+d.Port)
		}
		all = append(all, port+">"+c[port].SamenessGroup+strings.Join(targets, ","))
	}
	return strings.Join(all, " ")
}

func TestSimplifyFailoverPolicy(t *testing.T) {
	for _, tt := range []struct {
		name    string
		general FailoverConfig
		ports   configs
		want    string
	}{
		{"general, numeric and unknown", to("dr"), configs{"80": to("alt"), "99": to("x")}, "admin>dr:admin http>alt:http"},
		{"the name wins", to(), configs{"80": to("a"), "http": to("b")}, "http>b:http"},
		{"else the lowest number", to(), configs{"100": to("a"), "80": to("b")}, "http>b:http"},
		{"a number as Atoi reads it", to(), configs{"+080": to("a")}, "http>a:http"},
		{"0 is no port's number", to(), configs{"0": to("a")}, ""},
		{"only blank ports are filled", to(), configs{"http": to("a:admin", "b")}, "http>a:admin,b:http"},
		{"every general port is set", to("a:x"), nil, "admin>a:admin http>a:http"},
		{"an empty config is absent", to("a"), configs{"http": {}}, "admin>a:admin http>a:http"},
		{"a mesh config keeps its blanks", to(), configs{"9": to("a")}, "mesh>a:"},
		{"a sameness group", FailoverConfig{SamenessGroup: "g"}, nil, "admin>g http>g"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := SimplifyFailoverPolicy(meshService("web"), policy("web", tt.general, tt.ports))
			equal(t, "port configs", routes(got.PortConfigs), tt.want)
			equal(t, "general config", got.Config, FailoverConfig{})
		})
	}
	equal(t, "nil policy", SimplifyFailoverPolicy(service("web"), nil), nil)
	equal(t, "nil service", SimplifyFailoverPolicy(nil, policy("web", to("a"), configs{"http": to("a")})).PortConfigs, nil)
}

func TestDeriveFailover(t *testing.T) {
	services := []*Service{
		meshService("web"), meshService("dr"), service("small"),
		with(meshService("web"), func(s *Service) { s.Tenancy.Partition = "east" }),
	}
	groups := []*SamenessGroup{group("pair", "default", "east"), group("trio", "west", "east")}
	for _, tt := range []struct {
		name          string
		general       FailoverConfig
		ports         configs
		want, reasons string
	}{
		{"accepted", to("dr"), nil, "admin>dr:admin http>dr:http", "Ok"},
		{"unknown keys", to(), configs{"99": to("gone"), "grpc": to("dr"), "http": to("dr")}, "http>dr:http", "UnknownPort UnknownPort"},
		{"two keys for a port", to(), configs{"80": to("small"), "http": to("dr")}, "http>dr:http", "ConflictDestinationPort"},
		{"a missing service, once", to("gone"), configs{"http": to("gone", "dr")}, "http>dr:http", "MissingDestinationService"},
		{"nothing left", to("gone", "lost"), nil, "", "MissingDestinationService MissingDestinationService"},
		{"an unknown port is kept", to("small"), nil, "admin>small:admin http>small:http", "UnknownDestinationPort"},
		{"a mesh port is kept", to(), configs{"http": to("dr:mesh", "dr:9")}, "http>dr:mesh,dr:9", "UsingMeshDestinationPort UsingMeshDestinationPort"},
		{"a virtual port is found", to(), configs{"admin": to("dr:80")}, "admin>dr:http", "Ok"},
		{"an unknown virtual port", to(), configs{"admin": to("dr:81")}, "admin>dr:81", "UnknownDestinationPort"},
		{"a mesh config's blank", to(), configs{"mesh": to("dr")}, "mesh>dr:", "UnknownDestinationPort"},
		{"a group", FailoverConfig{SamenessGroup: "pair"}, nil, "admin>east/web:admin http>east/web:http", "Ok"},
		{"a member without the service", to(), configs{"http": {SamenessGroup: "trio"}}, "http>east/web:http", "MissingDestinationService"},
		{"a missing group, once", FailoverConfig{SamenessGroup: "gone"}, nil, "", "MissingSamenessGroup"},
		{"all at once, in order", to("gone"), configs{"http": to("dr:x", "dr:mesh"), "80": to("dr"), "99": to("dr")}, "http>dr:x,dr:mesh",
			"ConflictDestinationPort UnknownPort MissingDestinationService UnknownDestinationPort UsingMeshDestinationPort"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			computed, status, err := DeriveFailover(policy("web", tt.general, tt.ports), services, groups)
			noError(t, err)
			equal(t, "computed", routes(computed.PortConfigs), tt.want)
			var want []string
			for reason := range strings.FieldsSeq(tt.reasons) {
				want = append(want, "accepted "+map[bool]string{true: "STATE_TRUE ", false: "STATE_FALSE "}[reason == "Ok"]+reason)
			}
			equal(t, "status", verdicts(status), want)
		})
	}

	computed, status, err := DeriveFailover(policy("gone", to("lost"), configs{"99": to("dr")}), services, nil)
	noError(t, err)
	equal(t, "computed without a service", computed, nil)
	equal(t, "status without a service", verdicts(status), []string{"accepted STATE_FALSE MissingService"})
}
