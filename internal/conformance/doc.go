// Package conformance tests and measures muster beside real peers and servers.
// It is a module of its own, so that their SDKs stay out of muster's go.mod.
package conformance
