package catalog_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/muster/muster"
	"github.com/muster/muster/catalog"
)

// shop returns a service with one workload, and a standby to fail over to.
func shop() []catalog.Resource {
	http := []catalog.ServicePort{{VirtualPort: 80, TargetPort: "http"}}
	return []catalog.Resource{
		&catalog.Node{Header: catalog.Header{Name: "ash"}, Addresses: []string{"10.0.0.1"}},
		&catalog.Workload{
			Header:    catalog.Header{Name: "web-1"},
			NodeName:  "ash",
			Addresses: []catalog.Address{{Host: "10.0.0.1"}},
			Ports:     []catalog.Port{{Name: "http", Number: 8080}},
		},
		&catalog.Service{
			Header:   catalog.Header{Name: "web"},
			Selector: catalog.Selector{Prefixes: []string{"web-"}},
			Ports:    http,
		},
		// With no selector, a service has the endpoints that are written for it.
		&catalog.Service{Header: catalog.Header{Name: "standby"}, Ports: http},
		&catalog.ServiceEndpoints{
			Header: catalog.Header{Name: "standby"},
			Endpoints: []catalog.Endpoint{{
				Addresses: []catalog.Address{{Host: "standby.example.com"}},
				Ports:     []catalog.Port{{Name: "http", Number: 80}},
				Health:    catalog.HealthPassing,
			}},
		},
		&catalog.FailoverPolicy{
			Header: catalog.Header{Name: "web"},
			Config: catalog.FailoverConfig{Destinations: []catalog.Destination{
				{Ref: catalog.Reference{Name: "standby"}},
			}},
		},
	}
}

func ExampleReconcile() {
	c, err := catalog.Reconcile(shop())
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range c.Result().Statuses {
		fmt.Println(s.ID, s.Conditions[0].Reason)
	}
	// Output:
	// FailoverPolicy default/default/web Ok
	// Node default/ash HEALTH_PASSING
	// Service default/default/standby SelectorNotFound
	// Service default/default/web SelectorFound
	// Workload default/default/web-1 HEALTH_PASSING
}

func ExampleCatalog_Put() {
	c, err := catalog.Reconcile(shop())
	if err != nil {
		log.Fatal(err)
	}
	diskFull := &catalog.NodeHealthStatus{
		Header: catalog.Header{Name: "ash-disk", Owner: catalog.ID{Name: "ash"}},
		Type:   "disk",
		Status: catalog.HealthCritical,
	}
	changed, err := c.Put(diskFull)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range changed.Statuses {
		fmt.Printf("%s: %s\n", s.ID, s.Conditions[0].Message)
	}
	for _, e := range changed.Endpoints {
		fmt.Printf("%s: %s\n", e.ID(), e.Endpoints[0].Health)
	}
	again, err := c.Put(diskFull)
	fmt.Println("nothing more to write:", again.Empty(), err)
	// Output:
	// Node default/ash: a check of the node is not passing
	// Workload default/default/web-1: the workload's node is unhealthy or missing
	// ServiceEndpoints default/default/web: HEALTH_CRITICAL
	// nothing more to write: true <nil>
}

func ExampleCatalog_Resolve() {
	c, err := catalog.Reconcile(shop())
	if err != nil {
		log.Fatal(err)
	}
	c.Delete(catalog.ID{Kind: catalog.KindNode, Name: "ash"})

	r, err := c.Resolve(catalog.Query{Service: "web", Port: "80"})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range r.Endpoints {
		fmt.Println(e.Addresses[0].Host, e.Ports[0].Number)
	}
	for _, a := range r.Attempts {
		fmt.Println(a.Service.Name, a.Reason)
	}
	// Output:
	// standby.example.com 80
	// web has 0 of 1 endpoints healthy (1 critical)
	// standby has 1 of 1 endpoints healthy
}

func ExampleDeriveNodeHealth() {
	node := &catalog.Node{Header: catalog.Header{Name: "ash"}, Addresses: []string{"10.0.0.1"}}
	status, err := catalog.DeriveNodeHealth(node, []*catalog.NodeHealthStatus{
		{Header: catalog.Header{Name: "ash-ping", Owner: node.ID()}, Type: "ping", Status: catalog.HealthPassing},
		{Header: catalog.Header{Name: "ash-disk", Owner: node.ID()}, Type: "disk", Status: catalog.HealthWarning},
	})
	fmt.Println(status.Health(), err)
	// Output: HEALTH_WARNING <nil>
}

// A workload's health waits for its node's.
func ExampleDeriveWorkloadHealth() {
	resources := shop()
	node, workload := resources[0].(*catalog.Node), resources[1].(*catalog.Workload)

	_, err := catalog.DeriveWorkloadHealth(workload, nil, node)
	fmt.Println(errors.Is(err, catalog.ErrNodeHealthUnknown))

	status, err := catalog.DeriveNodeHealth(node, nil)
	if err != nil {
		log.Fatal(err)
	}
	node.Statuses = map[string]catalog.Status{catalog.StatusKeyNodeHealth: status}
	status, err = catalog.DeriveWorkloadHealth(workload, nil, node)
	fmt.Println(status.Health(), err)
	// Output:
	// true
	// HEALTH_PASSING <nil>
}

func ExampleDeriveEndpoints() {
	var workloads []*catalog.Workload
	for name, zone := range map[string]string{"api-1": "a", "api-2": "b"} {
		workloads = append(workloads, &catalog.Workload{
			Header:    catalog.Header{Name: name, Metadata: map[string]string{"zone": zone}},
			Identity:  "api",
			Addresses: []catalog.Address{{Host: name + ".example.com"}},
			Ports:     []catalog.Port{{Name: "grpc", Number: 9090}, {Name: "debug", Number: 6060}},
		})
	}
	service := &catalog.Service{
		Header:   catalog.Header{Name: "api"},
		Selector: catalog.Selector{Prefixes: []string{"api-"}, Filter: "metadata.zone == a"},
		Ports:    []catalog.ServicePort{{TargetPort: "grpc", Protocol: catalog.ProtocolGRPC}},
	}
	endpoints, status, err := catalog.DeriveEndpoints(service, workloads, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range endpoints.Endpoints {
		fmt.Println(e.Workload.Name, e.Ports, e.Health) // It is critical until its health is derived.
	}
	fmt.Println(status.BoundIdentities())
	// Output:
	// api-1 [{grpc 9090 PROTOCOL_GRPC}] HEALTH_CRITICAL
	// [api]
}

func ExampleDeriveFailover() {
	web := &catalog.Service{Header: catalog.Header{Name: "web"}, Ports: []catalog.ServicePort{{TargetPort: "http"}}}
	dr := &catalog.Service{Header: catalog.Header{Name: "dr"}, Ports: []catalog.ServicePort{{TargetPort: "https"}}}
	policy := &catalog.FailoverPolicy{
		Header: catalog.Header{Name: "web"},
		Config: catalog.FailoverConfig{Destinations: []catalog.Destination{
			{Ref: catalog.Reference{Name: "gone"}},
			{Ref: catalog.Reference{Name: "dr"}},
		}},
	}
	_, status, err := catalog.DeriveFailover(policy, []*catalog.Service{web, dr}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range status.Conditions {
		fmt.Printf("%s: %s\n", c.Reason, c.Message)
	}
	// Output:
	// MissingDestinationService: destination service default/default/gone does not exist
	// UnknownDestinationPort: port "http" fails over to default/default/dr, which has no port "http"
}

func ExampleSimplifyFailoverPolicy() {
	to := func(name string) catalog.FailoverConfig {
		return catalog.FailoverConfig{Destinations: []catalog.Destination{{Ref: catalog.Reference{Name: name}}}}
	}
	service := &catalog.Service{Ports: []catalog.ServicePort{
		{TargetPort: "http", VirtualPort: 80},
		{TargetPort: "admin"},
		{TargetPort: "mesh", Protocol: catalog.ProtocolMesh},
	}}
	simple := catalog.SimplifyFailoverPolicy(service, &catalog.FailoverPolicy{
		Config:      to("dr"),
		PortConfigs: map[string]catalog.FailoverConfig{"80": to("alt"), "99": to("x")},
	})
	for port, config := range simple.PortConfigs {
		d := config.Destinations[0]
		fmt.Printf("%s to %s:%s\n", port, d.Ref.Name, d.Port)
	}
	// Unordered output:
	// http to alt:http
	// admin to dr:admin
}

func ExampleRegistry_Prepare() {
	_, err := catalog.NewRegistry().Prepare(&catalog.Service{
		Header:   catalog.Header{Name: "web"},
		Selector: catalog.Selector{Prefixes: []string{"web-"}, Filter: "zone == a"},
		Ports:    []catalog.ServicePort{{VirtualPort: 80, TargetPort: "http"}, {VirtualPort: 80, TargetPort: "admin"}},
	}, "spec")
	fmt.Println(err)
	// Output:
	// spec.selector.filter: "zone == a" is not a valid filter: "zone" is not a variable; for a key write metadata["zone"]
	// spec.ports[1].virtual_port: "80" is that of an earlier port
}

func ExampleValidateSelector() {
	fmt.Println(catalog.ValidateSelector(nil, true, "workloads"))
	fmt.Println(catalog.ValidateSelector(nil, false, "workloads"))
	// Output:
	// <nil>
	// workloads: "{}" selects nothing; give names or prefixes
}

func ExampleValidateLocalServiceRef() {
	ref := &catalog.Reference{Kind: catalog.KindService, Tenancy: &catalog.Tenancy{Partition: "default"}, Name: "billing"}
	var fault *muster.FieldError
	if errors.As(catalog.ValidateLocalServiceRef(ref, "backend"), &fault) {
		fmt.Println(fault.Path, fault.Reason)
	}
	// Output: backend.tenancy.namespace is required
}

func ExampleValidateServicePortID() {
	for _, id := range []string{"http", "8080", "80-90"} {
		fmt.Println(catalog.ValidateServicePortID(id))
	}
	// Output:
	// <nil>
	// <nil>
	// "80-90" is neither a number from 1 to 65535 nor a port name of 1 to 15 letters, digits and single inner hyphens, with at least one letter
}

func ExampleIsValidUnixSocketPath() {
	fmt.Println(catalog.IsValidUnixSocketPath("unix:///run/web.sock"), catalog.IsValidUnixSocketPath("/run/web.sock"))
	// Output: true false
}
