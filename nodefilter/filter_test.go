package nodefilter_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/spec"
)

type statuses = map[string]spec.ServiceStatus

func TestQueriesThatCKEsCasesLeaveOut(t *testing.T) {
	desired := &spec.DesiredCluster{}
	for _, id := range []string{"absent", "fine", "mute", "sick", "stopped", "unreachable"} {
		desired.Nodes = append(desired.Nodes, spec.Desired{
			ID: id, Address: "at-" + id, Commit: "2", RebootRequested: time.Unix(10, 0), Services: map[string]spec.Service{"web": {}},
		})
	}
	up := spec.ServiceStatus{Running: true, Healthy: true}
	f := newFilter(t, desired, &spec.CurrentCluster{Nodes: []spec.Current{
		{ID: "fine", Commit: "2", Booted: time.Unix(11, 0), Services: statuses{"web": up, "ftp": up}},
		{ID: "mute", Commit: "1"},
		{ID: "sick", Booted: time.Unix(9, 0), Services: statuses{"web": {Running: true}}, Registration: &spec.Registration{Missing: true}},
		{ID: "stopped", Services: statuses{"web": {Healthy: true}, "ftp": {}}},
		{ID: "unreachable", Unreachable: true, Services: statuses{"web": up}},
		{ID: "visitor", Services: statuses{"web": up, "etcd": {HasData: true}}},
	}})
	for _, tt := range []struct {
		query string
		got   any
		want  string
	}{
		{"Unknown", f.Unknown("web"), "[absent mute unreachable]"},
		{"Stopped", f.Stopped("web"), "[stopped]"},
		{"Unreachable", f.Unreachable(), "[absent unreachable]"},
		{"Healthy", f.Healthy("web"), "[fine]"},
		{"Healthy where unwanted", f.Healthy("ftp"), "[]"},
		{"Unhealthy", f.Unhealthy("web"), "[sick stopped]"},
		{"Unwanted", f.Unwanted("ftp"), "[fine]"},
		{"OtherCommit", f.OtherCommit(), "[mute]"},
		{"NeedsReboot", f.NeedsReboot(), "[sick]"},
		{"RunningUnregistered", f.RunningUnregistered("web"), "[sick]"},
		{"Strangers are registered", f.Strangers(), "[]"},
		{"EtcdBootstrapped on an undesired node", f.EtcdBootstrapped(), "true"},
		{"InCluster", fmt.Sprint(f.InCluster("absent"), f.InCluster("visitor"), f.InCluster("at-fine")), "true false false"},
		{"AtAddress", fmt.Sprintln(f.AtAddress("at-sick")), "sick true\n"},
		{"PickHealthy", fmt.Sprintln(f.PickHealthy("web", "sick", "visitor", "nobody")), "fine true\n"},
	} {
		if got := fmt.Sprint(tt.got); got != tt.want {
			t.Errorf("%s = %q, want %q", tt.query, got, tt.want)
		}
	}
}

func TestTaintsAreIdentifiedByKeyAndEffect(t *testing.T) {
	first := muster.Taint{Key: "lane", Value: "fast", Effect: muster.NoSchedule}
	second := muster.Taint{Key: "lane", Value: "fast", Effect: muster.NoExecute}
	desired := &spec.DesiredCluster{Nodes: []spec.Desired{{ID: "n", Taints: []muster.Taint{first, second}}}}
	corrections := func(has ...muster.Taint) []nodefilter.Correction {
		return newFilter(t, desired, &spec.CurrentCluster{Nodes: []spec.Current{{ID: "n", Registration: &spec.Registration{Taints: has}}}}).Corrections()
	}
	if got := corrections(first); len(got) != 1 || fmt.Sprint(got[0].Changes) != `[+ taints.lane:NoExecute: "fast"]` {
		t.Errorf("with one of the two: %v, want one addition", got)
	}
	if a, b := corrections(first, second), corrections(second, first); a != nil || b != nil {
		t.Errorf("with both: %v and %v, want no drift", a, b)
	}
	desired.Nodes[0].Taints[1] = muster.Taint{Key: "lane", Value: "slow", Effect: muster.NoSchedule}
	if _, err := nodefilter.New(desired, nil); err == nil {
		t.Error("two values for one key and effect were accepted")
	}
}

func TestEtcdGoodForRepair(t *testing.T) {
	for _, tt := range []struct {
		nodes        string // a letter each: in Sync, Lagging, Dead, New, or a dead stranger X
		good, repair bool
	}{
		{"SSS", true, true}, {"SSD", false, true}, {"SSL", false, false}, {"SSN", true, true},
		{"SSSDD", false, false}, {"SSSX", false, false}, {"NN", false, false},
	} {
		desired, current := &spec.DesiredCluster{}, &spec.CurrentCluster{Etcd: &spec.Etcd{Healthy: true}}
		for i, state := range tt.nodes {
			id := fmt.Sprint(i)
			if state != 'X' {
				desired.Nodes = append(desired.Nodes, spec.Desired{ID: id, ControlPlane: true})
				current.Nodes = append(current.Nodes, spec.Current{ID: id, Unreachable: state == 'D'})
			}
			if state != 'N' {
				current.Etcd.Members = append(current.Etcd.Members, spec.Member{Address: id, Name: "m", InSync: state == 'S'})
			}
		}
		if f := newFilter(t, desired, current); f.EtcdGood() != tt.good || f.EtcdGoodForRepair() != tt.repair {
			t.Errorf("%s: good %t, for repair %t; want %t, %t", tt.nodes, f.EtcdGood(), f.EtcdGoodForRepair(), tt.good, tt.repair)
		}
	}
}

func TestMemberBelongsToNode(t *testing.T) {
	desired := &spec.DesiredCluster{Nodes: []spec.Desired{{ID: "a", Address: "10.0.0.1"}, {ID: "b", Address: "10.0.0.2"}}}
	for _, tt := range []struct {
		name    string
		members []spec.Member
		want    string
	}{
		{"by address, whatever its name", []spec.Member{{Address: "10.0.0.1", Name: "b"}}, "a"},
		{"by the address where the node was seen", []spec.Member{{Address: "10.0.1.2"}}, "b"},
		{"by ID as the host", []spec.Member{{Address: "b"}}, "b"},
		{"by name", []spec.Member{{Address: "x", Name: "a"}, {Address: "y", Name: "10.0.0.2"}}, "a,b"},
		{"a node has one member", []spec.Member{{Address: "0", Name: "a"}, {Address: "10.0.0.1"}}, ",a"},
		{"an undesired node", []spec.Member{{Address: "10.0.0.9", Name: "a"}}, "old"},
	} {
		current := &spec.CurrentCluster{
			Etcd:  &spec.Etcd{Members: tt.members},
			Nodes: []spec.Current{{ID: "b", Address: "10.0.1.2"}, {ID: "old", Address: "10.0.0.9"}},
		}
		var got []string
		for _, m := range newFilter(t, desired, current).EtcdMembers() {
			got = append(got, m.Node)
		}
		if strings.Join(got, ",") != tt.want {
			t.Errorf("%s: got %q, want %s", tt.name, got, tt.want)
		}
	}
}

func TestInvalidInput(t *testing.T) {
	type desired = spec.DesiredCluster
	type current = spec.CurrentCluster
	for _, tt := range []struct {
		desired desired
		current current
		path    string
	}{
		{desired{Nodes: []spec.Desired{{}}}, current{}, "nodes[0].id"},
		{desired{Nodes: []spec.Desired{{ID: "a"}, {ID: "b"}, {ID: "a"}}}, current{}, "nodes[2].id"},
		{desired{Nodes: []spec.Desired{{ID: "a", Address: "x"}, {ID: "b", Address: "x"}}}, current{}, "nodes[1].address"},
		{desired{Rules: spec.Rules{KeepOpen: []spec.Port{"ssh"}}}, current{}, "rules.keep_open[0]"},
		{desired{}, current{Nodes: []spec.Current{{}}}, "nodes[0].id"},
		{desired{}, current{Nodes: []spec.Current{{ID: "a"}, {ID: "a"}}}, "nodes[1].id"},
		{desired{Nodes: []spec.Desired{{ID: "a"}}}, current{Nodes: []spec.Current{{ID: "a"}, {ID: "a"}}}, "nodes[1].id"},
		{desired{}, current{Etcd: &spec.Etcd{Members: []spec.Member{{Name: "a"}}}}, "etcd.members[0].address"},
		{desired{}, current{Etcd: &spec.Etcd{Members: []spec.Member{{Address: "x"}, {Address: "x"}}}}, "etcd.members[1].address"},
	} {
		_, err := nodefilter.New(&tt.desired, &tt.current)
		if field, ok := errors.AsType[*muster.FieldError](err); !ok || field.Path != tt.path {
			t.Errorf("got %v, want an error at %s", err, tt.path)
		}
	}
}

func TestNilAndZeroAreEmpty(t *testing.T) {
	for _, f := range []*nodefilter.Filter{nil, {}, newFilter(t, nil, nil)} {
		for i, answer := range everyQuery(f) {
			if !reflect.ValueOf(answer).IsZero() {
				t.Errorf("answer %d is %v", i, answer)
			}
		}
	}
}

func TestAnswersAreTheCallersOwn(t *testing.T) {
	in := fleet(100, true)
	want := everyQuery(newFilter(t, fleet(100, true).Desired, fleet(100, true).Current))
	f := newFilter(t, in.Desired, in.Current)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			clear(f.ControlPlane())
			clear(f.Stopped(kube.Kubelet))
			clear(f.EtcdMembers())
			clear(f.Outdated(kube.Proxy)[0].Changes)
			clear(f.Corrections()[0].Registration.Labels)
		})
	}
	wg.Wait()
	if !reflect.DeepEqual(everyQuery(f), want) {
		t.Error("changing an answer changed the Filter")
	}
}
