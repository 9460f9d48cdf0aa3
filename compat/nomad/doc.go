// Package nomad reads HashiCorp Nomad's nodes and jobs, as its HTTP API and its
// command line print them, without Nomad's SDK.
//
// [ReadNodes] gives nodes for an index, and [ReadRequirements] the needs of each
// task group. Nomad's class IDs are in package nodeclass.
//
// The readers take UTF-8, and UTF-16 with a byte-order mark. They return all of
// a file or none of it, and are safe for concurrent use. Their cost is in
// proportion to the file's size, and past a limit their error wraps
// [muster.ErrLimit].
package nomad
