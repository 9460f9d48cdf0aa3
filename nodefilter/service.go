package nodefilter

import (
	"slices"

	"github.com/muster/muster/spec"
)

// A ServiceDrift is a node on which a service differs, and the reason.
type ServiceDrift struct {
	ID string `json:"id"`
	// Changes lead from what runs to what is desired. There is at least one.
	Changes []spec.Change `json:"changes"`
}

// Unknown returns the nodes that should run the service, and of whose services
// nothing is known. No other query about the service lists them.
func (f *Filter) Unknown(service string) []string {
	return where(f.service(service).unknown, nil)
}

// Stopped returns the nodes that should run the service, and are known not to.
func (f *Filter) Stopped(service string) []string {
	return where(f.service(service).stopped, nil)
}

func running(n Node, service string) bool {
	status, _ := n.Service(service)
	return status.Running
}

// Outdated returns the nodes on which the service runs, differs, and can be put
// right by a restart.
func (f *Filter) Outdated(service string) []ServiceDrift { return f.drifted(service, false) }

// Blocked returns the nodes on which the service runs with another value for an
// unchangeable setting. Changes holds every difference, and marks those as
// Blocked.
func (f *Filter) Blocked(service string) []ServiceDrift { return f.drifted(service, true) }

func (f *Filter) drifted(service string, blocked bool) []ServiceDrift {
	var drifts []ServiceDrift
	for _, n := range f.service(service).drifted {
		// Comparing again gives each caller changes of its own.
		changes := f.rules.DiffService(service, n.Desired.Services[service], n.Current.Services[service].Service)
		if slices.ContainsFunc(changes, func(c spec.Change) bool { return c.Blocked }) == blocked {
			drifts = append(drifts, ServiceDrift{ID: n.ID, Changes: changes})
		}
	}
	return drifts
}

// Unwanted returns the desired nodes on which the service runs although they do
// not list it, whether or not the rules own it.
func (f *Filter) Unwanted(service string) []string {
	return where(f.service(service).unwanted, nil)
}

// Healthy returns the nodes that should run the service, do, and pass its health
// check.
func (f *Filter) Healthy(service string) []string {
	return where(f.mayWant(service), func(n Node) bool { return healthy(n, service) })
}

func healthy(n Node, service string) bool {
	if !n.Wants(service) {
		return false
	}
	status, _ := n.Service(service)
	return status.Running && status.Healthy
}

// Unhealthy returns the nodes that should run the service, and on which it is
// known to be stopped or to fail its health check.
func (f *Filter) Unhealthy(service string) []string {
	return where(f.mayWant(service), func(n Node) bool {
		_, known := n.Service(service)
		return known && n.Wants(service) && !healthy(n, service)
	})
}

// PickHealthy returns one node on which the service is healthy, such as an API
// server to talk to: the first such node of prefer, or else the one with the
// least ID. If there is none, ok is false.
func (f *Filter) PickHealthy(service string, prefer ...string) (id string, ok bool) {
	for _, id := range prefer {
		if n, _ := f.Node(id); healthy(n, service) {
			return id, true
		}
	}
	for _, n := range f.mayWant(service) {
		if healthy(n, service) {
			return n.ID, true
		}
	}
	return "", false
}
