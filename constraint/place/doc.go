// Package place decides what depends on other work: which of the nodes that fit
// may take one more copy, which is best, and which waiting work a changed node
// is news to.
//
// A [Planner] takes a set of nodes, a workload's [constraint.Requirements] and
// the copies that exist. It applies the distinct rules, ranks nodes by affinity,
// spread and taints, and places copies. A [Waitlist] holds the programs of many
// workloads, and says which of them a change to one node concerns.
//
// Neither keeps the record of what runs where, or of free capacity. Those are the
// scheduler's, and come in as [Options]. Nothing here does I/O.
package place
