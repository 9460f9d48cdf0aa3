package rollout_test

import (
	"fmt"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

var versions = func() (all [64]string) {
	for i := range all {
		all[i] = fmt.Sprint("v", i)
	}
	return all
}()

func version(n int) string    { return versions[n] }
func instant(n int) time.Time { return time.Unix(int64(1e9+n), 0) }

func taints(n int) []muster.Taint {
	if n == 0 {
		return nil
	}
	return []muster.Taint{{Key: "t", Value: version(n), Effect: muster.NoExecute}}
}

// observe returns what an operator would see. An etcd that takes no writes lists
// its members only if listAlways.
func (w *world) observe(listAlways bool) rollout.Input {
	policy := w.policy
	in := rollout.Input{
		Desired: &spec.DesiredCluster{Rules: spec.Rules{Owned: spec.Owned{Services: w.services}}, Nodes: make([]spec.Desired, 0, len(w.machines))},
		Current: &spec.CurrentCluster{Etcd: &spec.Etcd{Healthy: w.writable()}, Nodes: make([]spec.Current, 0, len(w.machines))},
		Policy:  &policy,
	}
	software, labels := spec.Software{spec.Kernel: {Version: version(w.goal.kernel)}}, map[string]string{"l": version(w.goal.label)}
	desiredServices := [...]map[string]spec.Service{worker: {}, control: {}}
	for _, name := range w.services {
		desiredServices[control][name] = spec.Service{Image: version(w.goal.of(name))}
		if name == "app" {
			desiredServices[worker][name] = desiredServices[control][name]
		}
	}
	for _, m := range w.machines {
		address := "at-" + m.id
		if m.role != retired {
			in.Desired.Nodes = append(in.Desired.Nodes, spec.Desired{
				ID: m.id, Address: address, ControlPlane: m.role == control && !w.flat, ChangesAllowed: !m.frozen,
				Commit: version(w.goal.agent), RebootRequested: instant(w.goal.boot),
				Software: software, Labels: labels, Taints: taints(w.goal.taint), Services: desiredServices[m.role],
			})
		}
		if m.zone != "" && !m.noNode {
			in.Nodes = append(in.Nodes, &muster.Node{ID: m.id, Datacenter: m.zone, Meta: map[string]string{
				"gpu": fmt.Sprint(m.gpu), "canary": fmt.Sprint(m.canary),
			}, Readiness: muster.Readiness{Cordoned: m.cordoned}})
		}
		if m.role == retired && !m.forgotten || m.role != retired && !m.vanished {
			in.Current.Nodes = append(in.Current.Nodes, w.status(m, address))
		}
	}
	if !w.noList && (listAlways || in.Current.Etcd.Healthy) {
		for _, p := range w.members {
			member := spec.Member{Address: "at-" + p.on.id, ID: fmt.Sprint(p.id), Learner: p.learner, InSync: w.inSync(p)}
			if p.started {
				member.Name = "member"
			}
			in.Current.Etcd.Members = append(in.Current.Etcd.Members, member)
		}
	}
	return in
}

func (w *world) status(m *machine, address string) spec.Current {
	c := spec.Current{ID: m.id, Address: address, Unreachable: m.dead || m.cutOff, Updating: m.underWay != nil}
	if c.Registration = (&spec.Registration{Missing: !m.registered}); m.registered {
		c.Registration.Labels = map[string]string{"l": version(m.label)}
		c.Registration.Taints = taints(m.taint)
	}
	if m.role == retired {
		c.Ready = !m.dead && !m.notReady // as its record says
		if m.noServices {
			return spec.Current{ID: m.id, Ready: c.Ready, Updating: c.Updating, Registration: c.Registration}
		}
	} else if c.Ready = m.staleReady; m.noRecord {
		c.Registration = nil
	}
	if c.Unreachable {
		return c
	}
	c.Ready, c.Commit, c.Booted = !m.notReady, version(m.agent), instant(m.boot)
	c.Software = spec.Software{spec.Kernel: {Version: version(m.kernel)}}
	if m.noCommit {
		c.Commit = ""
	}
	if m.noServices {
		return c
	}
	c.Services = map[string]spec.ServiceStatus{}
	for _, name := range w.services {
		p, _ := m.process(name)
		c.Services[name] = spec.ServiceStatus{
			Running: p.running, Healthy: name == "api" && w.apiWorks(m), HasData: name == "etcd" && m.data != 0,
			Service: spec.Service{Image: version(p.version)},
		}
	}
	return c
}
