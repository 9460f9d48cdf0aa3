package catalog_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

// dice makes valid resources from few names, so that they often meet.
type dice struct{ *rand.Rand }

func forSeeds(t *testing.T, n uint64, property func(*testing.T, dice)) {
	for seed := range n {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property(t, dice{rand.New(rand.NewPCG(seed, 0))}) })
	}
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// some picks up to most of from, each once, in any order.
func some[T any](d dice, least, most int, from ...T) []T {
	d.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:least+d.IntN(most-least+1)]
}

func (d dice) header(names ...string) Header {
	return Header{Name: pick(d, names...), Generation: pick(d, "", "", "2"), Tenancy: Tenancy{Partition: pick(d, "", "", "", "default", "default", "east")}}
}

func (d dice) workloadName() string { return pick(d, "a", "a1", "a2", "ab", "b1") }
func (d dice) serviceName() string  { return pick(d, "s", "t", "u") }
func (d dice) health() Health       { return pick[Health](d, 1, 1, 2, 3, 4) }
func (d dice) protocol() Protocol   { return pick(d, 0, 0, 0, ProtocolTCP, ProtocolHTTP) }

func (d dice) workload() *Workload {
	w := &Workload{Header: d.header(d.workloadName()), NodeName: pick(d, "", "m", "n"), Identity: pick(d, "", "x", "y")}
	w.Tenancy.Namespace = pick(d, "", "", "", "", "", "", "", "shop")
	w.Metadata = map[string]string{}
	for _, key := range some(d, 0, 2, "zone", "tier") {
		w.Metadata[key] = pick(d, "1", "1", "2")
	}
	names := some(d, 1, 3, "http", "admin", "mesh")
	for _, name := range names {
		w.Ports = append(w.Ports, Port{Name: name, Number: pick(d, 1, 2), Protocol: d.protocol()})
	}
	for _, host := range some(d, 1, 2, "10.0.0.1", "w.example.com") {
		w.Addresses = append(w.Addresses, Address{Host: host, Ports: some(d, 0, len(names), slices.Clone(names)...)})
	}
	return w
}

func (d dice) service() *Service {
	s := &Service{Header: d.header(d.serviceName())}
	s.Selector = Selector{Names: some(d, 0, 1, "a", "a1", "b1"), Prefixes: some(d, 0, 2, "", "", "a", "a1", "b")}
	if len(s.Selector.Names)+len(s.Selector.Prefixes) > 0 {
		s.Selector.Filter = pick(d, "", "", "", "metadata.zone == 1", "metadata.zone != 1", "metadata.zone == 2 and metadata.tier == 1", "metadata.tier == 2 or metadata is empty")
	}
	s.Ports = some(d, 0, 4,
		ServicePort{VirtualPort: 80, TargetPort: "http", Protocol: d.protocol()}, ServicePort{VirtualPort: 81, TargetPort: pick(d, "http", "admin", "mesh")},
		ServicePort{TargetPort: "admin"}, ServicePort{TargetPort: "mesh", Protocol: ProtocolMesh})
	return s
}

func (d dice) config(ports ...string) FailoverConfig {
	if d.IntN(4) == 0 {
		return FailoverConfig{SamenessGroup: "g"}
	}
	c := to(some(d, 1, 2, "s", "t", "u")...)
	for i := range c.Destinations {
		c.Destinations[i].Port = pick(d, ports...)
		c.Destinations[i].Ref.Tenancy = pick(d, nil, nil, &Tenancy{Partition: "east"})
	}
	return c
}

func (d dice) policy() *FailoverPolicy {
	p := &FailoverPolicy{Header: d.header(d.serviceName()), PortConfigs: configs{"unused": {}}}
	for _, port := range some(d, 0, 3, "http", "admin", "mesh", "80", "080", "81") {
		p.PortConfigs[port] = d.config("", "", "http", "80", "mesh")
	}
	if len(p.PortConfigs) == 1 || d.IntN(2) == 0 {
		p.Config = d.config("")
	}
	return p
}

func (d dice) resource() Resource {
	switch d.IntN(15) {
	case 0:
		return &Node{Header: d.header("m", "n"), Addresses: []string{"10.0.0.1"}}
	case 1, 2:
		c := &NodeHealthStatus{Header: d.header("c", "d"), Type: "t", Status: d.health()}
		c.Owner.Name = pick(d, "m", "n")
		return c
	case 3, 4:
		c := &HealthStatus{Header: d.header("c", "d", "e"), Type: "t", Status: d.health()}
		c.Owner.Name = d.workloadName()
		return c
	case 5, 6, 7:
		return d.service()
	case 8:
		return d.policy()
	case 9:
		return &SamenessGroup{Header: d.header("g"), Partitions: some(d, 1, 3, "default", "east", "west")}
	case 10:
		e := endpoints(d.serviceName())
		e.Endpoints[0].Health, e.Metadata = d.health(), map[string]string{MetadataManagedBy: pick(d, "", StatusKeyEndpoints)}
		return e
	}
	return d.workload()
}

func (d dice) resources(n int) []Resource {
	store := map[ID]Resource{}
	for range n {
		r := d.resource()
		store[r.ID()] = r
	}
	return sorted(store)
}

func sorted(store map[ID]Resource) []Resource {
	return slices.SortedFunc(maps.Values(store), func(a, b Resource) int { return cmp.Compare(a.ID().String(), b.ID().String()) })
}

func only[R Resource](resources []Resource) []R {
	var found []R
	for _, r := range resources {
		if r, ok := r.(R); ok {
			found = append(found, r)
		}
	}
	return found
}

func named[R Resource](list []R, t Tenancy, name string) (found R) {
	for _, r := range list {
		if id := r.ID(); id.Name == name && id.Tenancy == t {
			found = r
		}
	}
	return found
}

// A mirror is a caller's copy of what is derived: a ResourceStatus or a resource.
type mirror map[ID]any

// apply fails if r holds a write or a deletion that was not needed.
func (m mirror) apply(t *testing.T, r Result) mirror {
	t.Helper()
	write := func(id ID, v any) {
		if reflect.DeepEqual(m[id], v) {
			t.Fatalf("%s is written twice: %+v", id, v)
		}
		m[id] = v
	}
	for _, s := range r.Statuses {
		write(s.ID, s)
	}
	for _, e := range r.Endpoints {
		write(e.ID(), e)
	}
	for _, f := range r.Failover {
		write(f.ID(), f)
	}
	for _, id := range r.Deleted {
		write(id, nil)
		delete(m, id)
	}
	return m
}

// naive is the twin of Reconcile: it gives every derivation everything.
func naive(t *testing.T, resources []Resource) mirror {
	m := mirror{}
	record := func(r Resource, key string, s Status, err error) map[string]Status {
		noError(t, err)
		m[r.ID()] = ResourceStatus{ID: r.ID(), Key: key, Status: s}
		return map[string]Status{key: s}
	}
	var nodes []*Node
	for _, n := range only[*Node](resources) {
		s, err := DeriveNodeHealth(n, only[*NodeHealthStatus](resources))
		judged := *n
		judged.Statuses = record(n, StatusKeyNodeHealth, s, err)
		nodes = append(nodes, &judged)
	}
	var workloads []*Workload
	for _, w := range only[*Workload](resources) {
		s, err := DeriveWorkloadHealth(w, only[*HealthStatus](resources), named(nodes, Tenancy{Partition: w.ID().Tenancy.Partition}, w.NodeName))
		judged := *w
		judged.Statuses = record(w, StatusKeyWorkloadHealth, s, err)
		workloads = append(workloads, &judged)
	}
	services, given := only[*Service](resources), only[*ServiceEndpoints](resources)
	for _, e := range given {
		if kept, _, _ := DeriveEndpoints(&Service{Header: Header{Name: e.Name, Tenancy: e.Tenancy}}, nil, e); kept != nil {
			m[e.ID()] = kept
		}
	}
	for _, service := range services {
		e, s, err := DeriveEndpoints(service, workloads, named(given, service.ID().Tenancy, service.Name))
		if record(service, StatusKeyEndpoints, s, err); e != nil {
			m[e.ID()] = e
		}
	}
	for _, p := range only[*FailoverPolicy](resources) {
		computed, s, err := DeriveFailover(p, services, only[*SamenessGroup](resources))
		if record(p, StatusKeyFailover, s, err); computed != nil {
			m[computed.ID()] = computed
		}
	}
	return m
}

// same is equal, but quick while all is well.
func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		equal(t, what, got, want)
	}
}

func TestIncrementalEqualsFromScratch(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, d dice) {
		store, start := map[ID]Resource{}, d.resources(pick(d, 0, 30))
		for _, r := range start {
			store[r.ID()] = r
		}
		c, seen := reconcile(t, start...), naive(t, start)
		for step := range 80 {
			if r := d.resource(); d.IntN(4) > 0 {
				store[r.ID()] = r
				seen.apply(t, put(t, c, r))
			} else {
				delete(store, r.ID())
				if _, ok := seen[r.ID()].(ResourceStatus); ok {
					delete(seen, r.ID())
				}
				seen.apply(t, c.Delete(r.ID()))
			}
			all, at := sorted(store), fmt.Sprint("after step ", step)
			same(t, at, c.Result(), reconcile(t, all...).Result())
			same(t, at+", the sum of the changes", seen, naive(t, all))
		}
	})
}

func TestInputOrderChangesNothing(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, d dice) {
		resources := d.resources(60)
		want, wantAlone := reconcile(t, resources...).Result(), naive(t, resources)
		resources = some(d, len(resources), len(resources), resources...)
		same(t, "Reconcile", reconcile(t, resources...).Result(), want)
		same(t, "the derivations", naive(t, resources), wantAlone)
		var c Catalog
		for _, r := range resources {
			put(t, &c, r)
		}
		same(t, "Put", c.Result(), want)
	})
}

// scribble overwrites every string that can be reached from v.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString("scribbled")
		}
	case reflect.Pointer, reflect.Interface:
		scribble(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			scribble(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			scribble(value)
		}
		v.Clear()
	}
}

func toJSON(t failer, v any) string {
	t.Helper()
	b, err := json.MarshalIndent(v, "", "  ")
	noError(t, err)
	return string(b) + "\n"
}

func TestInputsAreNeverModifiedOrShared(t *testing.T) {
	forSeeds(t, 30, func(t *testing.T, d dice) {
		resources := d.resources(60)
		before, order := toJSON(t, resources), slices.Clone(resources)
		c, stepwise := reconcile(t, resources...), new(Catalog)
		want := toJSON(t, c.Result())

		outputs := []any{c.Result(), naive(t, resources)}
		for _, r := range resources {
			prepared, err := NewRegistry().Prepare(r, "")
			noError(t, err)
			got, _ := c.Get(r.ID())
			resolved, _ := c.Resolve(Query{Service: r.ID().Name, Port: "http"})
			outputs = append(outputs, prepared, got, resolved, c.Status(r.ID()), put(t, stepwise, r))
			if p, ok := r.(*FailoverPolicy); ok {
				outputs = append(outputs, SimplifyFailoverPolicy(named(only[*Service](resources), p.ID().Tenancy, p.Name), p))
			}
		}
		scribble(reflect.ValueOf(outputs))
		equal(t, "the inputs", toJSON(t, resources), before)
		equal(t, "the list of inputs is the same", slices.Equal(resources, order), true)

		scribble(reflect.ValueOf(resources))
		equal(t, "the catalog", toJSON(t, c.Result()), want)
		equal(t, "the catalog built by Put", toJSON(t, stepwise.Result()), want)
	})
}

func TestSimplifyingTwiceEqualsOnce(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, d dice) {
		for range 200 {
			s := d.service()
			if len(s.Ports) > 0 && d.IntN(5) == 0 {
				s.Ports[0].TargetPort = pick(d, "", "81") // It holds for an invalid service too.
			}
			once := SimplifyFailoverPolicy(s, d.policy())
			same(t, "policy", SimplifyFailoverPolicy(s, once), once)
		}
	})
}

// A control loop stores each Result, and its watch then reports those writes.
func TestWritingBackSettles(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, d dice) {
		c := reconcile(t, d.resources(60)...)
		result := c.Result()
		var written []Resource
		for _, s := range result.Statuses {
			r, _ := c.Get(s.ID)
			written = append(written, r)
		}
		for _, e := range result.Endpoints {
			e.Generation = "set by the store"
			written = append(written, e)
		}
		for _, f := range result.Failover {
			written = append(written, f)
		}
		for _, r := range written {
			stored := NewRegistry()[r.ID().Kind].New()
			noError(t, json.Unmarshal([]byte(toJSON(t, r)), stored))
			equal(t, "after writing "+r.ID().String(), summary(put(t, c, stored)), "")
		}
		for _, id := range result.Deleted {
			equal(t, "after deleting "+id.String(), summary(c.Delete(id)), "")
		}
		equal(t, "left to delete", c.Result().Deleted, nil)
	})
}

func TestDeletingEverythingLeavesNothing(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, d dice) {
		var c Catalog
		var ids []ID
		for range 100 {
			r := d.resource()
			put(t, &c, r)
			ids = append(ids, r.ID())
		}
		for _, id := range ids {
			c.Delete(id)
		}
		equal(t, "entries held", c.Held(), 0)
	})
}
