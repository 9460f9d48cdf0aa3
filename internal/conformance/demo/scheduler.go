package demo

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	etcd "go.etcd.io/etcd/client/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/constraint/place"
)

// A Plan is where a job's copies are to run.
type Plan struct {
	Placed []place.Placement `json:"placed"`
	// Reason says why copies were missing at the last attempt.
	Reason string `json:"reason,omitempty"`

	revision int64
}

// A scheduler holds only what it can read again from etcd.
type scheduler struct {
	client *etcd.Client
	fleet  constraint.Index
	wake   place.Waitlist
	jobs   map[string]constraint.Requirements
	plans  map[string]Plan
	due    map[string]bool // the jobs to look at again
}

// RunScheduler keeps a Plan for each job until ctx or etcd's watch ends. Several
// may run at once, and one may be killed at any moment.
func RunScheduler(ctx context.Context, client *etcd.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &scheduler{
		client: client,
		jobs:   map[string]constraint.Requirements{}, plans: map[string]Plan{}, due: map[string]bool{},
	}
	stored, err := client.Get(ctx, Root, etcd.WithPrefix())
	if err != nil {
		return err
	}
	for _, kv := range stored.Kvs {
		s.observe(kv)
	}
	if err := s.planDue(ctx); err != nil {
		return err
	}
	for batch := range client.Watch(ctx, Root, etcd.WithPrefix(), etcd.WithRev(stored.Header.Revision+1)) {
		if err := batch.Err(); err != nil {
			return err
		}
		for _, event := range batch.Events {
			s.observe(event.Kv)
		}
		if err := s.planDue(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// observe applies one key, whose value is empty if it was deleted. A node or a
// job that cannot be read changes nothing, and such a plan is made anew.
func (s *scheduler) observe(kv *mvccpb.KeyValue) {
	var err error
	key := string(kv.Key)
	if id, ok := strings.CutPrefix(key, Nodes); ok {
		err = s.observeNode(id, kv.Value)
	} else if name, ok := strings.CutPrefix(key, Jobs); ok {
		err = s.observeJob(name, kv.Value)
	} else if name, ok := strings.CutPrefix(key, Plans); ok {
		var plan Plan
		if len(kv.Value) > 0 {
			plan.revision = kv.ModRevision
			err = json.Unmarshal(kv.Value, &plan)
		}
		s.plans[name], s.due[name] = plan, true
	}
	if err != nil {
		slog.Error("cannot read", "key", key, "err", err)
	}
}

func (s *scheduler) observeNode(id string, data []byte) error {
	before, _ := s.fleet.Snapshot().Node(id)
	var after *muster.Node
	if len(data) == 0 {
		s.fleet.Delete(id)
	} else if err := json.Unmarshal(data, &after); err != nil {
		return err
	} else if err := s.fleet.Put(after); err != nil {
		return err
	}
	wake := s.wake.Changed(before, after)
	for _, name := range slices.Concat(wake.Fits, wake.NoLonger) {
		s.due[name] = true
	}
	return nil
}

func (s *scheduler) observeJob(name string, data []byte) error {
	var job constraint.Requirements // A deleted job wants no copies.
	if len(data) > 0 {
		if err := json.Unmarshal(data, &job); err != nil {
			return err
		}
	}
	program, err := job.Compile()
	if err != nil {
		return err
	}
	s.jobs[name], s.due[name] = job, true
	return s.wake.Put(name, program)
}

// planDue stores each plan that changes, unless another scheduler got there
// first. Either way the watch brings the stored plan back, to be checked again.
func (s *scheduler) planDue(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.due)) {
		delete(s.due, name)
		old := s.plans[name]
		next, err := plan(s.fleet.Snapshot(), s.jobs[name], old.Placed)
		if err != nil {
			return err
		}
		if slices.Equal(next.Placed, old.Placed) && next.Reason == old.Reason {
			continue
		}
		data, err := json.Marshal(next)
		if err != nil {
			return err
		}
		unchanged := etcd.Compare(etcd.ModRevision(Plans+name), "=", old.revision)
		if _, err := s.client.Txn(ctx).If(unchanged).Then(etcd.OpPut(Plans+name, string(data))).Commit(); err != nil {
			return err
		}
	}
	return nil
}

// plan keeps the copies whose nodes still fit, and places those that are missing.
func plan(fleet *constraint.Snapshot, job constraint.Requirements, placed []place.Placement) (Plan, error) {
	planner, err := place.New(fleet.Nodes(), job, place.Options{})
	if err != nil {
		return Plan{}, err
	}
	var next Plan
	for _, c := range placed {
		if planner.Missing() > 0 && planner.Check(c.Node).Fits {
			planner.Add(c)
			next.Placed = append(next.Placed, c)
		}
	}
	added, shortage := planner.Place(planner.Missing())
	next.Placed = append(next.Placed, added...)
	if shortage != nil {
		next.Reason = shortage.Error() + "\n" + fleet.Explain(planner.Program()).String()
	}
	return next, nil
}
