// Package compat tests the readers beside Kubernetes' own matching code and a
// real Nomad agent.
package compat
