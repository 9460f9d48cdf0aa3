package catalog_test

import (
	"strings"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

func TestSelection(t *testing.T) {
	var workloads []*Workload
	for _, name := range []string{"web-2", "db-1", "web-10", "web", "api-1"} {
		workloads = append(workloads, with(workload(name, ""), func(w *Workload) { w.Metadata = map[string]string{"last": name[len(name)-1:]} }))
	}
	workloads = append(workloads, with(workload("web-3", ""), func(w *Workload) { w.Tenancy.Namespace = "other" }))
	resources := make([]Resource, len(workloads))
	for i, w := range workloads {
		resources[i] = w
	}
	for _, tt := range []struct {
		name     string
		selector Selector
		want     string
	}{
		{"a name is not a prefix", Selector{Names: []string{"web", "gone"}}, "web"},
		{"sorted by name", Selector{Prefixes: []string{"web-"}}, "web-10 web-2"},
		{"once each", Selector{Names: []string{"web-2", "db-1", "db-1"}, Prefixes: []string{"web-1", "w", "w"}}, "db-1 web web-10 web-2"},
		{"the empty prefix takes the tenancy", Selector{Prefixes: []string{""}}, "api-1 db-1 web web-10 web-2"},
		{"a filter narrows names too", Selector{Names: []string{"db-1", "web"}, Prefixes: []string{"a"}, Filter: "metadata.last == 1"}, "api-1 db-1"},
		{"a filter does not widen", Selector{Prefixes: []string{"w", "a"}, Filter: "metadata.last == 1"}, "api-1"},
		{"a prefix longer than any name", Selector{Prefixes: []string{strings.Repeat("w", 300)}}, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := with(service("s"), func(s *Service) { s.Selector = tt.selector })
			alone, _, err := DeriveEndpoints(s, workloads, nil)
			noError(t, err)
			for _, e := range append(put(t, reconcile(t, resources...), s).Endpoints, alone) {
				var names []string
				for _, endpoint := range e.Endpoints {
					names = append(names, endpoint.Workload.Name)
				}
				equal(t, "selected", strings.Join(names, " "), tt.want)
			}
		})
	}
}

func TestDeriveEndpoints(t *testing.T) {
	s := with(service("web"), func(s *Service) {
		s.Generation = "3"
		s.Ports = []ServicePort{{TargetPort: "http", Protocol: ProtocolHTTP}, {TargetPort: "admin"}, {TargetPort: "grpc", Protocol: ProtocolGRPC}}
	})
	full := &Workload{
		Header: Header{Name: "web-1", Statuses: map[string]Status{
			StatusKeyWorkloadHealth: {Conditions: []Condition{WorkloadCondition(HealthWarning)}},
		}},
		Identity: "web", Weights: Weights{Passing: 3, Warning: 1},
		Ports: []Port{
			{Name: "http", Number: 8080},
			{Name: "admin", Number: 9000, Protocol: ProtocolTCP},
			{Name: "grpc", Number: 9090, Protocol: ProtocolHTTP2},
			{Name: "debug", Number: 6060},
		},
		Addresses: []Address{
			{Host: "10.0.0.1"},
			{Host: "10.0.0.2", Ports: []string{"grpc", "debug"}},
			{Host: "web.example.com", Ports: []string{"http", "debug", "admin", "http"}, External: true},
			{Host: "unix:///run/admin.sock", Ports: []string{"admin"}},
		},
	}
	unjudged := with(workload("web-2", ""), func(w *Workload) { w.Identity = "api" })
	portless := with(workload("web-3", ""), func(w *Workload) { w.Ports[0].Name, w.Identity = "debug", "dropped" })

	got, status, err := DeriveEndpoints(s, []*Workload{portless, unjudged, full}, endpoints("web"))
	noError(t, err)
	http := Port{Name: "http", Number: 8080, Protocol: ProtocolHTTP}
	equal(t, "endpoints", got, &ServiceEndpoints{
		Header: Header{
			Name: "web", Tenancy: s.ID().Tenancy, Owner: s.ID(),
			Metadata: map[string]string{"managed-by-controller": "consul.io/endpoint-manager"},
		},
		Endpoints: []Endpoint{{
			Workload: full.ID(), Health: HealthWarning, Identity: "web", Weights: full.Weights,
			Ports: []Port{{Name: "admin", Number: 9000, Protocol: ProtocolTCP}, http},
			Addresses: []Address{
				{Host: "10.0.0.1", Ports: []string{"admin", "http"}},
				{Host: "web.example.com", Ports: []string{"admin", "http"}, External: true},
				{Host: "unix:///run/admin.sock", Ports: []string{"admin"}},
			},
		}, {
			Workload: unjudged.ID(), Health: HealthCritical, Identity: "api",
			Ports: []Port{http}, Addresses: []Address{{Host: "10.0.1.1", Ports: []string{"http"}}},
		}},
	})
	equal(t, "status", verdicts(status), []string{"EndpointsManaged STATE_TRUE SelectorFound", "BoundIdentities STATE_TRUE WorkloadIdentitiesFound"})
	equal(t, "identities", status.Conditions[1].Message, "api,web")
	equal(t, "generation", status.ObservedGeneration, "3")
	equal(t, "the workload's own protocol", full.Ports[0].Protocol, ProtocolUnspecified)

	got, status, err = DeriveEndpoints(s, nil, nil)
	noError(t, err)
	equal(t, "endpoints of no workloads", got.Endpoints, nil)
	equal(t, "their condition", status.Conditions[1], Condition{Type: "BoundIdentities", State: "STATE_FALSE", Reason: "NoWorkloadIdentitiesFound"})
}

func TestUnmanagedEndpoints(t *testing.T) {
	managedBy := func(who string) *ServiceEndpoints {
		return with(endpoints("db"), func(e *ServiceEndpoints) { e.Metadata = map[string]string{MetadataManagedBy: who} })
	}
	for _, tt := range []struct {
		name     string
		existing *ServiceEndpoints
		kept     bool
	}{
		{"none", nil, false},
		{"written by hand", endpoints("db"), true},
		{"managed by another", managedBy("example.com/sync"), true},
		{"derived earlier", managedBy(StatusKeyEndpoints), false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, status, err := DeriveEndpoints(&Service{Header: Header{Name: "db"}}, []*Workload{workload("db", "")}, tt.existing)
			noError(t, err)
			equal(t, "status", verdicts(status), []string{"EndpointsManaged STATE_FALSE SelectorNotFound"})
			if equal(t, "kept", got != nil, tt.kept); tt.kept {
				equal(t, "endpoints", got.Endpoints, tt.existing.Endpoints)
			}
		})
	}
}

func TestBoundIdentities(t *testing.T) {
	bound := func(state State, message string) Condition {
		return Condition{Type: ConditionBoundIdentities, State: state, Message: message}
	}
	identities := []string{"web", "", "api", "web"}
	for _, tt := range []struct {
		name       string
		conditions []Condition
		want       []string
	}{
		{"round trip", []Condition{BoundIdentitiesCondition(identities)}, []string{"api", "web"}},
		{"round trip of none", []Condition{BoundIdentitiesCondition([]string{""})}, nil},
		{"no conditions", nil, nil},
		{"an empty message", []Condition{bound(StateTrue, "")}, nil},
		{"the first true one, sorted", []Condition{
			{Type: ConditionEndpointsManaged, State: StateTrue, Message: "x"}, bound(StateFalse, "y"), bound(StateTrue, "b,a"), bound(StateTrue, "z"),
		}, []string{"a", "b"}},
	} {
		equal(t, tt.name, Status{Conditions: tt.conditions}.BoundIdentities(), tt.want)
	}
	equal(t, "the argument", identities, []string{"web", "", "api", "web"})
}
