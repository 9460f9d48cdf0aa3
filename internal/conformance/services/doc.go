// Package services tests the probes of Consul and CNI beside the real programs,
// and measures a pass in which every service hangs.
package services
