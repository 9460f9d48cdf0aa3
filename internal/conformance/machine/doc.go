// Package machine checks the probes on the real machine: beside a real Nomad
// client, in fresh processes, and without root.
package machine
