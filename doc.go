// Package muster describes the machines of a fleet, for people who write their
// own schedulers and node agents.
package muster
