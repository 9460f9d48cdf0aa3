package catalog_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

// summary lists what a Result names, as "Kind/name", with "-" before a deletion.
func summary(r Result) string {
	var names []string
	add := func(mark string, id ID) { names = append(names, mark+string(id.Kind)+"/"+id.Name) }
	for _, s := range r.Statuses {
		add("", s.ID)
	}
	for _, e := range r.Endpoints {
		add("", e.ID())
	}
	for _, f := range r.Failover {
		add("", f.ID())
	}
	for _, id := range r.Deleted {
		add("-", id)
	}
	return strings.Join(names, " ")
}

func TestOnlyChangesAreReturned(t *testing.T) {
	var c Catalog
	for _, step := range []struct {
		name   string
		put    Resource
		delete ID
		want   string
	}{
		{name: "nothing to delete", delete: ID{Kind: KindNode, Name: "n"}},
		{name: "a policy before its service", put: policy("web", to("dr"), nil), want: "FailoverPolicy/web"},
		{name: "its service", put: service("web"), want: "FailoverPolicy/web Service/web ServiceEndpoints/web ComputedFailoverPolicy/web"},
		{name: "its destination", put: service("dr"), want: "FailoverPolicy/web Service/dr ServiceEndpoints/dr ComputedFailoverPolicy/web"},
		{name: "a workload before its node", put: workload("web-1", "n"), want: "Workload/web-1 ServiceEndpoints/web"},
		{name: "a check before its node", put: nodeCheck("a", "n", HealthPassing)},
		{name: "the node", put: node("n"), want: "Node/n Workload/web-1 ServiceEndpoints/web"},
		{name: "the same again", put: node("n")},
		{name: "a new generation", put: with(node("n"), func(n *Node) { n.Generation = "2" }), want: "Node/n"},
		{name: "the node fails", put: nodeCheck("a", "n", HealthCritical), want: "Node/n Workload/web-1 ServiceEndpoints/web"},
		{name: "a lesser fault of the node", put: nodeCheck("b", "n", HealthWarning)},
		{name: "a lesser fault changes only the blame", put: check("a", "web-1", HealthWarning), want: "Workload/web-1"},
		{name: "the worst check goes", delete: ID{Kind: KindNodeHealthStatus, Name: "a"}, want: "Node/n Workload/web-1 ServiceEndpoints/web"},
		{name: "a selector overrides hand-written endpoints", put: endpoints("web")},
		{name: "until it goes", put: with(service("web"), func(s *Service) { s.Selector = Selector{} }), want: "Service/web ServiceEndpoints/web"},
		{name: "derived endpoints go with a selector", put: with(service("dr"), func(s *Service) { s.Selector = Selector{} }), want: "Service/dr -ServiceEndpoints/dr"},
		{name: "hand-written ones outlive their service", delete: service("web").ID(), want: "FailoverPolicy/web -ComputedFailoverPolicy/web"},
	} {
		var got Result
		if step.put != nil {
			got = put(t, &c, step.put)
		} else {
			got = c.Delete(step.delete)
		}
		equal(t, step.name, summary(got), step.want)
		equal(t, step.name+" is empty", got.Empty(), step.want == "")
	}
}

func TestLeftoversAreDeleted(t *testing.T) {
	stored := reconcile(t, service("web"), policy("web", to("web"), nil)).Result()
	got := reconcile(t, stored.Endpoints[0], stored.Failover[0], endpoints("db")).Result()
	equal(t, "result", summary(got), "ServiceEndpoints/db -ComputedFailoverPolicy/web -ServiceEndpoints/web")
}

func TestBadInputChangesNothing(t *testing.T) {
	c, err := Reconcile([]Resource{node("n"), nil, &Node{Header: Header{Name: "m"}}, with(node("n"), func(n *Node) { n.Tenancy.Partition = "default" }), quota{}})
	equal(t, "faults", paths(t, err), "resources[1] resources[2].addresses resources[3].name resources[4]")
	equal(t, "no catalog", c == nil, true)

	c = reconcile(t, service("web"), workload("web-1", ""))
	before := c.Result()
	_, err = c.Put(with(workload("web-1", ""), func(w *Workload) { w.Ports = nil }))
	equal(t, "faults", paths(t, err), "ports")
	equal(t, "result", c.Result(), before)
}

func TestGet(t *testing.T) {
	stale := with(workload("web-1", ""), func(w *Workload) { w.Identity, w.Statuses = "web", map[string]Status{"other": {}} })
	c := reconcile(t, service("web"), stale, endpoints("web"))

	got, _ := c.Get(ID{Kind: KindWorkload, Name: "web-1"})
	equal(t, "statuses", got.(*Workload).Statuses, map[string]Status{StatusKeyWorkloadHealth: {Conditions: []Condition{WorkloadCondition(HealthPassing)}}})
	got, _ = c.Get(service("web").ID())
	equal(t, "identities", got.(*Service).Statuses[StatusKeyEndpoints].BoundIdentities(), []string{"web"})
	got, _ = c.Get(endpoints("web").ID())
	equal(t, "endpoints in effect", got.(*ServiceEndpoints), c.Result().Endpoints[0])

	if got, ok := new(Catalog).Get(stale.ID()); got != nil || ok {
		t.Errorf("an empty catalog has %v", got)
	}
	equal(t, "the status of nothing", c.Status(ID{}), Status{})
}

func TestResolve(t *testing.T) {
	failed := []Resource{
		meshService("web"), workload("web-1", ""), check("a", "web-1", HealthWarning), workload("web-2", "gone"),
		meshService("dr"), workload("dr-1", ""), meshService("cold"), policy("cold", to("dr"), nil),
		with(service("db"), func(s *Service) { s.Selector = Selector{} }), endpoints("db"),
	}
	const down = "default/default/web:http has 0 of 2 endpoints healthy (1 warning, 1 critical)"
	remote := with(policy("web", to("dr"), nil), func(p *FailoverPolicy) { p.Config.Destinations[0].Datacenter = "dc2" })
	for _, tt := range []struct {
		name         string
		policy       *FailoverPolicy
		allowWarning bool
		found, why   string
	}{
		{"a warning is allowed", policy("web", to("dr"), nil), true, "web-1", "default/default/web:http has 1 of 2 endpoints healthy (1 critical)"},
		{"no policy", nil, false, "", down + ", and no failover policy"},
		{"no destination", policy("web", to("gone"), nil), false, "", down + ", and its failover policy has no existing destination for this port"},
		{"the first with endpoints", policy("web", to("cold", "dr", "db"), nil), false, "over to dr-1",
			down + "; then default/default/cold:http has no endpoints; then default/default/dr:http has 1 of 1 endpoints healthy"},
		{"one step only", policy("web", to("cold"), nil), false, "", down + "; then default/default/cold:http has no endpoints"},
		{"to itself", policy("web", to("web"), nil), false, "", down + "; then " + down},
		{"hand-written endpoints", policy("web", to("db"), nil), false, "over to ", down + "; then default/default/db:http has 1 of 1 endpoints healthy"},
		{"unusable ports", policy("web", to(), configs{"80": to("dr:x", "dr:mesh", "dr:admin")}), false, "",
			down + "; then default/default/dr:x is not a port of that service; then default/default/dr:mesh is a mesh port; then default/default/dr:admin has no endpoints"},
		{"another datacenter", remote, false, "", down + `; then default/default/dr:http is in datacenter "dc2", outside this catalog`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := reconcile(t, failed...)
			if tt.policy != nil {
				put(t, c, tt.policy)
			}
			for _, port := range []string{"http", "80"} {
				r, err := c.Resolve(Query{Service: "web", Port: port, AllowWarning: tt.allowWarning})
				noError(t, err)
				found := ""
				if r.FailedOver {
					found = "over to "
				}
				for _, e := range r.Endpoints {
					found += e.Workload.Name
				}
				equal(t, "endpoints", found, tt.found)
				equal(t, "reason", r.String(), tt.why)
			}
		})
	}
	for _, q := range []Query{{}, {Service: "web", Port: "81"}, {Service: "web", Port: "0"}, {Service: "web", Port: "http", Tenancy: Tenancy{Namespace: "x"}}} {
		if _, err := reconcile(t, failed...).Resolve(q); !errors.Is(err, ErrNotFound) {
			t.Errorf("%+v gives %v", q, err)
		}
	}
}

func TestResolveNarrowsToThePort(t *testing.T) {
	split := func(name string, addresses ...Address) *Workload {
		return with(workload(name, ""), func(w *Workload) {
			w.Addresses, w.Ports = addresses, append(w.Ports, Port{Name: "admin", Number: 9000})
		})
	}
	httpOnly := Address{Host: "b", Ports: []string{"http"}}
	c := reconcile(t, meshService("web"), split("web-1", Address{Host: "a"}, httpOnly), split("web-2", httpOnly), workload("web-3", ""))
	r, err := c.Resolve(Query{Service: "web", Port: "admin"})
	noError(t, err)
	equal(t, "endpoints", r.Endpoints, []Endpoint{{
		Workload: workload("web-1", "").ID(), Health: HealthPassing,
		Addresses: []Address{{Host: "a", Ports: []string{"admin"}}},
		Ports:     []Port{{Name: "admin", Number: 9000, Protocol: ProtocolTCP}},
	}})
}

// Both workloads share a node, so a reader must never see them differ.
func TestReadersSeeWholeChanges(t *testing.T) {
	c := reconcile(t, node("n"), service("web"), workload("web-1", "n"), workload("web-2", "n"))
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for i := range 200 {
				if _, err := c.Put(nodeCheck("a", "n", HealthPassing+Health(i%4))); err != nil {
					t.Error(err)
				}
				r, err := c.Resolve(Query{Service: "web", Port: "http"})
				if e := c.Result().Endpoints[0].Endpoints; err != nil || len(r.Endpoints) == 1 || e[0].Health != e[1].Health {
					t.Errorf("saw half a change: %v, %v, %v", r, e, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestAppendingToAnEndpointSparesTheNext(t *testing.T) {
	c := reconcile(t, service("web"), workload("web-1", ""), workload("web-2", ""))
	got := c.Result().Endpoints[0].Endpoints
	first := &got[0]
	first.Addresses[0].Ports = append(first.Addresses[0].Ports, "more")
	first.Addresses, first.Ports = append(first.Addresses, Address{}), append(first.Ports, Port{})
	equal(t, "the next endpoint", got[1], c.Result().Endpoints[0].Endpoints[1])
}
