// Package demo is a node agent and a scheduler, written on muster's public API
// alone, that meet in etcd. The programs are in cmd/agent and cmd/scheduler.
//
// It shows the way past one process: etcd stores the fleet, and each scheduler
// keeps an index of its own from etcd's watch.
package demo

// The prefixes of the keys in etcd. Every value is JSON.
const (
	Root  = "muster/"
	Nodes = Root + "nodes/" // a muster.Node by ID, under its agent's lease
	Jobs  = Root + "jobs/"  // constraint.Requirements by name, put by users
	Plans = Root + "plans/" // a Plan by the job's name, put by schedulers
)
