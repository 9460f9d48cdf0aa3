package etcdrollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// An operator observes the machines and takes the planner's steps. It carries
// nothing from one round to the next, and has no rules of its own.
type operator struct {
	t        *testing.T
	machines []*machine
	service  spec.Service
}

const patience = 5 * time.Second

func (o *operator) machine(id string) *machine {
	return o.machines[slices.IndexFunc(o.machines, func(m *machine) bool { return m.id == id })]
}

// observe also returns a client through which a write has just succeeded, or nil.
func (o *operator) observe() (*spec.CurrentCluster, *clientv3.Client) {
	current := &spec.CurrentCluster{Etcd: &spec.Etcd{}}
	for _, m := range o.machines {
		current.Nodes = append(current.Nodes, m.status())
	}
	for _, m := range o.machines {
		if client := m.client.Load(); client != nil {
			if members, err := o.members(client); err == nil {
				current.Etcd = &spec.Etcd{Healthy: true, Members: members}
				return current, client
			}
		}
	}
	return current, nil
}

// members lists the members after a write, which brings the one that is asked up
// to date.
func (o *operator) members(client *clientv3.Client) ([]spec.Member, error) {
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	defer cancel()
	write, err := client.Put(ctx, "probe", "")
	if err != nil {
		return nil, err
	}
	list, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	var members []spec.Member
	for _, m := range list.Members {
		address := strings.TrimPrefix(m.PeerURLs[0], "http://")
		members = append(members, spec.Member{
			Address: address, ID: strconv.FormatUint(m.ID, 16), Name: m.Name, Learner: m.IsLearner,
			InSync: o.hasRevision(address, write.Header.Revision),
		})
	}
	return members, nil
}

// hasRevision asks one member alone, by the only kind of read that a learner serves.
func (o *operator) hasRevision(address string, revision int64) bool {
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	defer cancel()
	client := o.machines[slices.IndexFunc(o.machines, func(m *machine) bool { return m.address == address })].client.Load()
	for client != nil && ctx.Err() == nil {
		if read, err := client.Get(ctx, "probe", clientv3.WithSerializable()); err == nil && read.Header.Revision >= revision {
			return true
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}

func (o *operator) take(step rollout.Step, etcd *spec.Etcd, client *clientv3.Client) error {
	if step.Member != nil {
		return o.changeMembers(step, client)
	}
	m := o.machine(step.Node)
	alone := m.id + "=" + m.peerURL()
	switch step.Action {
	case rollout.Bootstrap:
		return m.start(o.t, o.service, "new", alone)
	case rollout.Join:
		var cluster []string
		for _, member := range etcd.Members {
			cluster = append(cluster, cmp.Or(member.Name, m.id)+"=http://"+member.Address)
		}
		return m.start(o.t, o.service, "existing", strings.Join(cluster, ","))
	case rollout.Start, rollout.Restart:
		return m.start(o.t, o.service, "existing", alone)
	case rollout.Wipe:
		return m.wipe()
	}
	return errors.ErrUnsupported
}

func (o *operator) changeMembers(step rollout.Step, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	defer cancel()
	if step.Action == rollout.AddLearner {
		_, err := client.MemberAddAsLearner(ctx, []string{"http://" + step.Member.Address})
		return err
	}
	id, err := strconv.ParseUint(step.Member.ID, 16, 64)
	if err != nil {
		return fmt.Errorf("member ID: %w", err)
	}
	if step.Action == rollout.Promote {
		_, err = client.MemberPromote(ctx, id)
	} else {
		_, err = client.MemberRemove(ctx, id)
	}
	return err
}
