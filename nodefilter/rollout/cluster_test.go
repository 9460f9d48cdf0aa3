package rollout_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// A cluster builds the input of one test. A node starts out converged and ready,
// with every service at the image "new".
type cluster struct{ *rollout.Input }

func newCluster() cluster {
	return cluster{&rollout.Input{Desired: &spec.DesiredCluster{}, Current: &spec.CurrentCluster{}, Policy: &spec.Policy{}}}
}

// add adds the nodes, and for those that run etcd a voter in sync.
func (c cluster) add(ids string, services ...string) {
	for id := range strings.FieldsSeq(ids) {
		d := spec.Desired{ID: id, Address: id + ".example", ChangesAllowed: true, Services: map[string]spec.Service{}, Labels: map[string]string{}}
		status := spec.Current{ID: id, Ready: true, Services: map[string]spec.ServiceStatus{}, Registration: &spec.Registration{Labels: map[string]string{}}}
		for _, name := range services {
			d.Services[name] = spec.Service{Image: "new"}
			status.Services[name] = spec.ServiceStatus{Running: true, Healthy: true, HasData: name == "etcd", Service: d.Services[name]}
		}
		if d.ControlPlane = slices.Contains(services, "etcd"); d.ControlPlane {
			if c.Current.Etcd == nil {
				c.Current.Etcd = &spec.Etcd{Healthy: true}
			}
			c.Current.Etcd.Members = append(c.Current.Etcd.Members, spec.Member{Address: d.Address, Name: id, InSync: true})
		}
		c.Desired.Nodes, c.Current.Nodes = append(c.Desired.Nodes, d), append(c.Current.Nodes, status)
	}
}

func (c cluster) want(id string) *spec.Desired {
	return &c.Desired.Nodes[slices.IndexFunc(c.Desired.Nodes, func(n spec.Desired) bool { return n.ID == id })]
}

func (c cluster) got(id string) *spec.Current {
	return &c.Current.Nodes[slices.IndexFunc(c.Current.Nodes, func(n spec.Current) bool { return n.ID == id })]
}

func (c cluster) member(id string) *spec.Member {
	members := c.Current.Etcd.Members
	return &members[slices.IndexFunc(members, func(m spec.Member) bool { return m.Address == id+".example" })]
}

func (c cluster) edit(ids, service string, change func(*spec.ServiceStatus)) {
	for id := range strings.FieldsSeq(ids) {
		status := c.got(id).Services[service]
		change(&status)
		c.got(id).Services[service] = status
	}
}

func (c cluster) outdate(ids, service string) {
	c.edit(ids, service, func(s *spec.ServiceStatus) { s.Image = "old" })
}

func (c cluster) stop(ids, service string) {
	c.edit(ids, service, func(s *spec.ServiceStatus) { s.Running = false })
}

// label gives the nodes a label in the orchestrator only.
func (c cluster) label(ids, key, value string) {
	for id := range strings.FieldsSeq(ids) {
		c.got(id).Registration.Labels[key] = value
	}
}

func (c cluster) reboot(ids string) {
	for id := range strings.FieldsSeq(ids) {
		c.want(id).RebootRequested, c.got(id).Booted = instant(1), instant(0)
	}
}

func (c cluster) undesire(id string) {
	c.Desired.Nodes = slices.DeleteFunc(c.Desired.Nodes, func(n spec.Desired) bool { return n.ID == id })
}

func (c cluster) vanish(id string) {
	c.Current.Nodes = slices.DeleteFunc(c.Current.Nodes, func(n spec.Current) bool { return n.ID == id })
}

func (c cluster) unlist(id string) {
	c.Current.Etcd.Members = slices.DeleteFunc(c.Current.Etcd.Members, func(m spec.Member) bool { return m.Address == id+".example" })
}

// empty leaves the nodes without etcd's process, data or member.
func (c cluster) empty(ids string) {
	for id := range strings.FieldsSeq(ids) {
		delete(c.got(id).Services, "etcd")
		c.unlist(id)
	}
}

// check compares the plan with want: its steps, and then its holds with their
// causes in brackets.
func (c cluster) check(t *testing.T, want ...string) rollout.Plan {
	t.Helper()
	plan, err := rollout.Next(*c.Input)
	if err != nil {
		t.Fatal(err)
	}
	title := func(s rollout.Step) string {
		title, _, _ := strings.Cut(s.String(), ":")
		return title
	}
	var got []string
	for _, s := range plan.Steps {
		got = append(got, title(s))
	}
	for _, h := range plan.Held {
		got = append(got, title(h.Step)+" ["+string(h.Cause)+"]")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("plan (-want +got):\n%s\nheld: %q", diff, plan.Held)
	}
	return plan
}
