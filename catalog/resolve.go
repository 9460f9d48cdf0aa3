package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/show"
)

// ErrNotFound is returned by [Catalog.Resolve] for a service or port that does
// not exist.
var ErrNotFound = errors.New("not found")

// A Query asks where traffic for one port of a service can go.
type Query struct {
	Service string
	Tenancy Tenancy
	// Port is a port ID: a target port's name, or a virtual port.
	Port string
	// AllowWarning counts endpoints with a warning as healthy. Otherwise only
	// passing ones are, as for [ConditionHealthy].
	AllowWarning bool
}

// A Resolution answers a [Query]. The zero Resolution has no endpoints.
type Resolution struct {
	// Endpoints are the healthy ones of the last attempt, or none if all attempts
	// failed. Each has just the one port, and the addresses that serve it.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// FailedOver means that the endpoints are those of a failover destination.
	FailedOver bool `json:"failed_over,omitempty"`
	// Attempts are the service itself, and then the destinations tried, in order.
	Attempts []Attempt `json:"attempts"`
}

// An Attempt is one place where [Catalog.Resolve] looked.
type Attempt struct {
	Service    ID     `json:"service"`
	Port       string `json:"port"`
	Datacenter string `json:"datacenter,omitempty"`
	// Reason says, for people, what it found there.
	Reason string `json:"reason"`
}

// String says why the answer is what it is, on one line.
func (r Resolution) String() string {
	steps := make([]string, len(r.Attempts))
	for i, a := range r.Attempts {
		steps[i] = a.Service.path() + ":" + a.Port + " " + a.Reason
	}
	return show.Safe(strings.Join(steps, "; then "))
}

// Resolve returns the healthy endpoints of a port of a service. If there are none,
// it returns those of the first failover destination that has any. A destination's
// own policy is not followed, so policies may point at each other.
//
// Finding no healthy endpoint is not an error: the Resolution says why. The cost
// is linear in the endpoints of the services tried.
func (c *Catalog) Resolve(q Query) (Resolution, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	id := ID{KindService, q.Tenancy, q.Service}.filled()
	service, ok := c.resources[id].(*Service)
	if !ok {
		return Resolution{}, fmt.Errorf("service %s: %w", id.path(), ErrNotFound)
	}
	port, ok := service.port(q.Port)
	if !ok {
		var names []string
		for _, p := range service.Ports {
			names = append(names, p.TargetPort)
		}
		return Resolution{}, fmt.Errorf("port %q of service %s: %w; its ports are %q", q.Port, id.path(), ErrNotFound, distinct(names))
	}
	worst := HealthPassing
	if q.AllowWarning {
		worst = HealthWarning
	}

	own := Attempt{Service: id, Port: port.TargetPort}
	var r Resolution
	r.Endpoints, own.Reason = c.healthy(own, worst)
	var destinations []Destination
	if r.Endpoints == nil {
		if policy, ok := c.derived[id.as(KindComputedFailoverPolicy)].(*ComputedFailoverPolicy); !ok {
			own.Reason += ", and no failover policy"
		} else if destinations = policy.PortConfigs[own.Port].Destinations; destinations == nil {
			own.Reason += ", and its failover policy has no existing destination for this port"
		}
	}
	r.Attempts = append(r.Attempts, own)
	for _, d := range destinations {
		a := Attempt{Service: d.Ref.id(), Port: d.Port, Datacenter: d.Datacenter}
		if a.Reason = c.unusable(a); a.Reason == "" {
			r.Endpoints, a.Reason = c.healthy(a, worst)
		}
		r.Attempts = append(r.Attempts, a)
		if r.FailedOver = r.Endpoints != nil; r.FailedOver {
			break
		}
	}
	return r, nil
}

// unusable says why a destination takes no traffic whatever its health, if so.
func (s *state) unusable(a Attempt) string {
	if a.Datacenter != "" {
		return fmt.Sprintf("is in datacenter %q, outside this catalog", a.Datacenter)
	}
	port, ok := s.resources[a.Service].(*Service).port(a.Port)
	if !ok {
		return "is not a port of that service"
	}
	if port.Protocol == ProtocolMesh {
		return "is a mesh port"
	}
	return ""
}

// healthy returns copies of the endpoints for a that are no worse than worst, and
// an account of all its endpoints.
func (s *state) healthy(a Attempt, worst Health) ([]Endpoint, string) {
	var all, found []Endpoint
	if e, ok := s.derived[a.Service.as(KindServiceEndpoints)].(*ServiceEndpoints); ok {
		all = e.Endpoints
	}
	var unwell tally
	serving := 0
	for _, e := range all {
		i := slices.IndexFunc(e.Ports, func(p Port) bool { return p.Name == a.Port })
		if i < 0 {
			continue
		}
		e.Ports = []Port{e.Ports[i]}
		if e.Addresses = addressesFor(e.Addresses, e.Ports); e.Addresses == nil {
			continue
		}
		if serving++; e.Health <= worst {
			found = append(found, e)
		} else {
			unwell[e.Health]++
		}
	}
	if serving == 0 {
		return nil, "has no endpoints"
	}
	reason := fmt.Sprintf("has %d of %d endpoints healthy", len(found), serving)
	var counts []string
	for h, n := range unwell {
		if n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, strings.ToLower(strings.TrimPrefix(Health(h).String(), "HEALTH_"))))
		}
	}
	if counts != nil {
		reason += " (" + strings.Join(counts, ", ") + ")"
	}
	return found, reason
}
