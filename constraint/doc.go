// Package constraint says which nodes a workload may run on, and why.
//
// An [Expr] is a condition on a node, written in Go or read from text by [Parse]:
//
//	attr.kernel.name = linux and attr.cpu.numcores >= 8
//	attr.kernel.version release ">= 5.4" and not meta.tags set_contains nightly
//	ready and driver docker and device nvidia/gpu count 2
//
// [Compile] checks Exprs and makes a [Program] of them. [Program.Match] judges one
// node, [Program.Check] says why, and [Program.Assign] picks its devices. For a
// fleet, put the nodes in an [Index] and select from a [Snapshot].
//
// [Requirements] hold all that a workload asks for, and can be stored as JSON.
// What depends on where other work runs, such as spread, is in package place.
//
// Nomad's operators keep Nomad's meaning, and all of Kubernetes' node selection
// can be expressed with its own. Nothing here does I/O.
package constraint
