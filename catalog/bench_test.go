package catalog_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

const workloadsPerNode = 100

// fleet invents services of ten workloads each, with a check on every workload
// and node, and a failover policy on every service. No two workloads of a service
// share a node. A quarter of the services select by prefix, by names, by prefix
// and filter, and by filter alone.
func fleet(services int) []Resource {
	var all []Resource
	nodes := services * 10 / workloadsPerNode
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		all = append(all, node(name), nodeCheck(name, name, HealthPassing))
	}
	for i := range services {
		app := fmt.Sprint("app-", i)
		var names []string
		for j := range 10 {
			w := workload(fmt.Sprint(app, "-", j), fmt.Sprint("node-", (i*10+j)%nodes))
			w.Identity, w.Metadata = app, map[string]string{"app": app, "env": "prod"}
			w.Ports = append(w.Ports, Port{Name: "admin", Number: 9000})
			all, names = append(all, w, check(w.Name, w.Name, HealthPassing)), append(names, w.Name)
		}
		s := service(app)
		s.Ports = append(s.Ports, ServicePort{TargetPort: "admin"})
		s.Selector = [...]Selector{
			{Prefixes: []string{app + "-"}},
			{Names: names},
			{Prefixes: []string{app + "-"}, Filter: "metadata.env == prod"},
			{Prefixes: []string{""}, Filter: fmt.Sprintf("metadata.app == %q and metadata.env == prod", app)},
		}[i%4]
		all = append(all, s, policy(app, to(fmt.Sprint("app-", (i+1)%services)), nil))
	}
	return all
}

type cost struct{ time, bytes float64 }

// measure adds the time and the allocated bytes of f to c.
func (c *cost) measure(f func()) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	f()
	c.time += time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	c.bytes += float64(after.TotalAlloc - before.TotalAlloc)
}

func benchmarkScale(b *testing.B, load func([]Resource) *Catalog) {
	var costs [2]cost
	for b.Loop() {
		for i, services := range []int{1_000, 10_000} {
			resources := fleet(services) // One fleet at a time, or the large one would spare the small one its collections.
			var r Result
			costs[i].measure(func() { r = load(resources).Result() })
			endpoints := 0
			for _, e := range r.Endpoints {
				endpoints += len(e.Endpoints)
			}
			equal(b, "endpoints", endpoints, services*10)
		}
	}
	b.ReportMetric(costs[1].time/float64(b.N)*1e9, "ns/op")
	b.ReportMetric(costs[1].time/costs[0].time, "x-time")
	b.ReportMetric(costs[1].bytes/costs[0].bytes, "x-bytes")
}

// BenchmarkReconcileScale derives 100,000 workloads in 10,000 services, and
// reports the cost as a multiple of that of a tenth as many.
func BenchmarkReconcileScale(b *testing.B) {
	benchmarkScale(b, func(resources []Resource) *Catalog { return reconcile(b, resources...) })
}

// BenchmarkPutScale does the same with one Put for each resource.
func BenchmarkPutScale(b *testing.B) {
	benchmarkScale(b, func(resources []Resource) *Catalog {
		var c Catalog
		for _, r := range resources {
			put(b, &c, r)
		}
		return &c
	})
}

// BenchmarkNodeFailure fails each of 1,000 nodes in turn, which changes 100
// workloads in 100 services, and reports how many times cheaper one failure is
// than Reconcile.
func BenchmarkNodeFailure(b *testing.B) {
	const services, nodes = 10_000, 10_000 * 10 / workloadsPerNode
	resources := fleet(services)
	var whole, failures cost
	for b.Loop() {
		var c *Catalog
		whole.measure(func() { c = reconcile(b, resources...) })
		failures.measure(func() {
			for i := range nodes {
				name := fmt.Sprint("node-", i)
				r := put(b, c, nodeCheck(name, name, HealthCritical))
				if len(r.Statuses) != 1+workloadsPerNode || len(r.Endpoints) != workloadsPerNode {
					b.Fatalf("%d statuses and %d endpoints changed", len(r.Statuses), len(r.Endpoints))
				}
			}
		})
	}
	b.ReportMetric(failures.time/nodes/float64(b.N)*1e9, "ns/op")
	b.ReportMetric(whole.time/failures.time*nodes, "x-cheaper")
	b.ReportMetric(whole.bytes/failures.bytes*nodes, "x-fewer-bytes")
}

func BenchmarkResolve(b *testing.B) {
	c := reconcile(b, fleet(1_000)...)
	b.ReportAllocs()
	for b.Loop() {
		if r, err := c.Resolve(Query{Service: "app-7", Port: "80"}); err != nil || len(r.Endpoints) != 10 {
			b.Fatal(r, err)
		}
	}
}
