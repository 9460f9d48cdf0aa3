package etcdrollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster/muster/internal/conformance/peer"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// A writer writes new keys without pause, and remembers those that etcd
// acknowledged.
type writer struct {
	count atomic.Int64
	acked []string
	// stop returns once acked is final.
	stop func()
}

func startWriter(t *testing.T, machines []*machine) *writer {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	w := &writer{stop: func() { cancel(); wg.Wait() }}
	t.Cleanup(w.stop)
	wg.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			time.Sleep(5 * time.Millisecond)
			client := machines[i%len(machines)].client.Load()
			if client == nil {
				continue
			}
			key := fmt.Sprint("w/", i)
			ctx, cancel := context.WithTimeout(ctx, patience)
			if _, err := client.Put(ctx, key, key); err == nil {
				w.acked = append(w.acked, key)
				w.count.Add(1)
			}
			cancel()
		}
	})
	return w
}

// desired makes the named machines members, and the other live ones workers.
func (o *operator) desired(members []string) *spec.DesiredCluster {
	desired := &spec.DesiredCluster{}
	for _, m := range o.machines {
		d := spec.Desired{ID: m.id, Address: m.address, ChangesAllowed: true}
		if slices.Contains(members, m.id) {
			d.ControlPlane, d.Services = true, map[string]spec.Service{"etcd": o.service}
		}
		if !m.dead {
			desired.Nodes = append(desired.Nodes, d)
		}
	}
	return desired
}

// reach follows the planner until it has converged on those members, and returns
// the steps that it gave, each once. A step that etcd refuses comes again.
func (o *operator) reach(members ...string) []string {
	o.t.Helper()
	var tried []string
	var plan rollout.Plan
	var err error
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		current, client := o.observe()
		// With the budget wide open, only the rules for etcd hold steps back.
		plan, err = rollout.Next(rollout.Input{Desired: o.desired(members), Current: current, Policy: &spec.Policy{MaxUnavailablePercent: new(100)}})
		if err != nil {
			o.t.Fatal(err)
		}
		if plan.Converged() {
			o.checkVoters(current.Etcd, members)
			o.t.Logf("%v: %s", members, strings.Join(tried, ", "))
			return tried
		}
		for _, step := range plan.Steps {
			if name := string(step.Action) + " " + step.Node; !slices.Contains(tried, name) {
				tried = append(tried, name)
			}
			o.checkSpare(step, current.Etcd)
			err = o.take(step, current.Etcd, client)
		}
	}
	o.t.Fatalf("%v not reached after %q; the last plan is %q, holding %q, and the last error %v", members, tried, plan.Steps, plan.Held, err)
	return nil
}

func (o *operator) checkVoters(etcd *spec.Etcd, want []string) {
	var voters []string
	for _, m := range etcd.Members {
		if m.InSync && !m.Learner {
			voters = append(voters, m.Name)
		}
	}
	if slices.Sort(voters); !slices.Equal(voters, want) || len(etcd.Members) != len(want) {
		o.t.Fatalf("converged on %+v, want the voters %v", etcd.Members, want)
	}
}

// checkSpare counts the processes that would be left voting after a step.
func (o *operator) checkSpare(step rollout.Step, etcd *spec.Etcd) {
	if step.Action != rollout.Restart && step.Action != rollout.Wipe && step.Action != rollout.RemoveMember {
		return
	}
	voters, running := 0, 0
	for _, m := range etcd.Members {
		if m.Learner || m.Name == step.Node && step.Action == rollout.RemoveMember {
			continue
		}
		if voters++; m.Name != step.Node && o.machine(m.Name).process != nil {
			running++
		}
	}
	if 2*running <= voters {
		o.t.Fatalf("%v leaves %d of %d voters", step, running, voters)
	}
}

func TestPlannerDrivesEtcd(t *testing.T) {
	peer.Path(t, "etcd")
	o := &operator{t: t, machines: newMachines(t, 6)}
	w := startWriter(t, o.machines)
	// phase checks that the steps include want, in that order, and that etcd takes
	// writes afterwards. A loaded machine may add steps, such as a second start.
	phase := func(tried []string, want ...string) {
		t.Helper()
		if got := slices.DeleteFunc(slices.Clone(tried), func(s string) bool { return !slices.Contains(want, s) }); !slices.Equal(got, want) {
			t.Fatalf("the steps were %q, want %q among them", tried, want)
		}
		for goal, deadline := w.count.Load()+20, time.Now().Add(2*time.Minute); w.count.Load() < goal; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the writer makes no progress")
			}
		}
	}

	phase(o.reach("m1"), "bootstrap m1")
	phase(o.reach("m1", "m2", "m3"), "add-learner m2", "join m2", "promote m2", "add-learner m3", "join m3", "promote m3")
	phase(o.reach("m1", "m2", "m3", "m4", "m5"), "add-learner m4", "promote m4", "add-learner m5", "promote m5")

	o.machine("m1").stop()
	o.machine("m1").dead = true
	phase(o.reach("m2", "m3", "m4", "m5", "m6"), "remove-member m1", "add-learner m6", "join m6", "promote m6")

	tried := o.reach("m4", "m5", "m6")
	phase(tried, "remove-member m2", "wipe m2")
	phase(tried, "remove-member m3", "wipe m3")

	if err := o.machine("m5").wipe(); err != nil {
		t.Fatal(err)
	}
	phase(o.reach("m4", "m5", "m6"), "remove-member m5", "add-learner m5", "join m5", "promote m5")

	o.service.Extra.Args = []string{"--snapshot-count=50000"}
	tried = o.reach("m4", "m5", "m6")
	slices.Sort(tried)
	phase(tried, "restart m4", "restart m5", "restart m6")

	for _, m := range o.machines {
		m.stop()
	}
	phase(o.reach("m4", "m5", "m6"), "start m4", "start m5", "start m6")

	w.stop()
	o.reach("m4", "m5", "m6") // Each member has caught up with a write after the writer's last.
	for _, id := range []string{"m4", "m5", "m6"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		read, err := o.machine(id).client.Load().Get(ctx, "w/", clientv3.WithPrefix(), clientv3.WithSerializable())
		if cancel(); err != nil {
			t.Fatal(err)
		}
		stored := map[string]string{}
		for _, kv := range read.Kvs {
			stored[string(kv.Key)] = string(kv.Value)
		}
		for _, key := range w.acked {
			if stored[key] != key {
				t.Fatalf("%s lost the acknowledged write %s", id, key)
			}
		}
	}
	t.Logf("all %d acknowledged writes are on each member", len(w.acked))
}
