// Package nodeclass groups nodes that constraints cannot tell apart.
//
// A node's class covers its datacenter, class and pool, its attributes and meta
// outside the "unique." namespace, and its device models with their attributes
// outside that namespace. All else escapes the class: ID, name, links, device
// counts, health and IDs, drivers, taints, readiness and resources. Two nodes of
// one class get one verdict from every constraint that reads only what the class
// covers, so a scheduler may remember that verdict under the class.
//
// [Of] computes the class. [NomadID] and [NomadIDBeforePools] compute the one
// that Nomad gives the same node. When a fleet has more classes than kinds of
// machine, [Survey] names the keys that split it, and [Diff] says why two nodes
// differ.
//
// Every function is pure and safe for concurrent use, and takes a nil node as
// the zero one.
package nodeclass
