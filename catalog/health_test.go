package catalog_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/muster/muster/catalog" //nolint:revive // The tables read as rules without the qualifier.
)

func TestConsulsValues(t *testing.T) {
	equal(t, "status keys", []string{StatusKeyNodeHealth, StatusKeyWorkloadHealth, StatusKeyEndpoints, StatusKeyFailover, MetadataManagedBy},
		[]string{"consul.io/node-health", "consul.io/workload-health", "consul.io/endpoint-manager", "consul.io/failover-policy", "managed-by-controller"})
	healths := []Health{HealthAny, HealthPassing, HealthWarning, HealthCritical, HealthMaintenance}
	equal(t, "healths", fmt.Sprintf("%d %[1]v", healths),
		"[0 1 2 3 4] [HEALTH_ANY HEALTH_PASSING HEALTH_WARNING HEALTH_CRITICAL HEALTH_MAINTENANCE]")
	protocols := []Protocol{ProtocolUnspecified, ProtocolTCP, ProtocolHTTP, ProtocolHTTP2, ProtocolGRPC, ProtocolMesh}
	equal(t, "protocols", fmt.Sprintf("%d %[1]v", protocols),
		"[0 1 2 3 4 5] [PROTOCOL_UNSPECIFIED PROTOCOL_TCP PROTOCOL_HTTP PROTOCOL_HTTP2 PROTOCOL_GRPC PROTOCOL_MESH]")
}

func TestConditionTables(t *testing.T) {
	want := map[Health]string{
		HealthPassing:     "healthy STATE_TRUE HEALTH_PASSING",
		HealthWarning:     "healthy STATE_FALSE HEALTH_WARNING",
		HealthCritical:    "healthy STATE_FALSE HEALTH_CRITICAL",
		HealthMaintenance: "healthy STATE_FALSE HEALTH_MAINTENANCE",
	}
	blame := map[[2]bool]string{
		{true, true}:   "the workload and its node are healthy",
		{true, false}:  "the workload's node is unhealthy or missing",
		{false, true}:  "a check of the workload is not passing; its node is healthy",
		{false, false}: "a check of the workload is not passing, and its node is unhealthy or missing",
	}
	verdict := func(c Condition) string { return verdicts(Status{Conditions: []Condition{c}})[0] }
	for w := range want {
		equal(t, "node", verdict(NodeCondition(w)), want[w])
		equal(t, "workload", verdict(WorkloadCondition(w)), want[w])
		for n := range want {
			c := WorkloadOnNodeCondition(w, n)
			equal(t, "both", verdict(c), want[max(w, n)])
			equal(t, "message", c.Message, blame[[2]bool{w == HealthPassing, n == HealthPassing}])
		}
	}
	for _, h := range []Health{-1, HealthAny, 5} {
		got := [4]Condition{NodeCondition(h), WorkloadCondition(h), WorkloadOnNodeCondition(h, HealthPassing), WorkloadOnNodeCondition(HealthPassing, h)}
		equal(t, "outside the tables", got, [4]Condition{})
	}
	equal(t, "an unknown reason", Status{Conditions: []Condition{{Type: ConditionHealthy, Reason: "x"}}}.Health(), HealthAny)
}

func TestDeriveNodeHealth(t *testing.T) {
	n := with(node("n"), func(n *Node) { n.Generation = "7" })
	checks := []*NodeHealthStatus{nodeCheck("elsewhere", "m", HealthMaintenance)}
	for i, step := range []struct{ add, want Health }{
		{HealthPassing, HealthPassing}, {HealthCritical, HealthCritical}, {HealthWarning, HealthCritical}, {HealthMaintenance, HealthMaintenance},
	} {
		checks = append(checks, nodeCheck(fmt.Sprint(i), "n", step.add))
		got, err := DeriveNodeHealth(n, checks)
		noError(t, err)
		equal(t, "status", got, Status{ObservedGeneration: "7", Conditions: []Condition{NodeCondition(step.want)}})
	}
	got, err := DeriveNodeHealth(n, nil)
	noError(t, err)
	equal(t, "with no checks", got.Health(), HealthPassing)
}

func judgedNode(h Health) *Node {
	return with(node("n"), func(n *Node) {
		n.Statuses = map[string]Status{StatusKeyNodeHealth: {Conditions: []Condition{NodeCondition(h)}}}
	})
}

func TestDeriveWorkloadHealth(t *testing.T) {
	warning := []*HealthStatus{check("a", "w", HealthWarning), check("b", "w", HealthPassing), check("c", "other", HealthCritical)}
	for _, tt := range []struct {
		name, nodeName string
		checks         []*HealthStatus
		node           *Node
		want           Condition
	}{
		{"no checks pass", "", nil, nil, WorkloadCondition(HealthPassing)},
		{"the worst own check wins", "", warning, nil, WorkloadCondition(HealthWarning)},
		{"a node not named is ignored", "", nil, judgedNode(HealthCritical), WorkloadCondition(HealthPassing)},
		{"a healthy node", "n", warning, judgedNode(HealthPassing), WorkloadOnNodeCondition(HealthWarning, HealthPassing)},
		{"a worse node", "n", warning, judgedNode(HealthMaintenance), WorkloadOnNodeCondition(HealthWarning, HealthMaintenance)},
		{"a missing node is critical", "n", nil, nil, WorkloadOnNodeCondition(HealthPassing, HealthCritical)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := DeriveWorkloadHealth(workload("w", tt.nodeName), tt.checks, tt.node)
			noError(t, err)
			equal(t, "conditions", got.Conditions, []Condition{tt.want})
		})
	}
	if got, err := DeriveWorkloadHealth(workload("w", "n"), nil, node("n")); !errors.Is(err, ErrNodeHealthUnknown) || got.Conditions != nil {
		t.Errorf("a node with no status gives %v, %v", got, err)
	}
}

func TestDerivationsCheckTheirArguments(t *testing.T) {
	_, err := DeriveNodeHealth(nil, []*NodeHealthStatus{nil, nodeCheck("c", "n", HealthAny)})
	equal(t, "node health", paths(t, err), "node checks[0] checks[1].status")
	_, err = DeriveWorkloadHealth(nil, nil, node("n"))
	equal(t, "no workload", paths(t, err), "workload")
	_, err = DeriveWorkloadHealth(workload("w", "m"), nil, judgedNode(HealthPassing))
	equal(t, "another node", paths(t, err), "node")
	_, _, err = DeriveEndpoints(nil, []*Workload{workload("w", ""), nil, workload("w", "")}, endpoints("s"))
	equal(t, "endpoints", paths(t, err), "service workloads[1] workloads[2].name")
	_, _, err = DeriveEndpoints(&Service{Header: Header{Name: "s"}}, nil, endpoints("t"))
	equal(t, "another service's endpoints", paths(t, err), "existing")
	_, _, err = DeriveFailover(nil, []*Service{nil}, []*SamenessGroup{nil})
	equal(t, "failover", paths(t, err), "policy services[0] groups[0]")
}
