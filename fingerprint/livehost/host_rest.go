//go:build !linux && !darwin && !freebsd && !windows

package livehost

import "context"

// On the remaining platforms these facts are unknown.

func efficiencyCores() int { return 0 }

func mountSource(string) string { return "" }

func defaultRoute(context.Context) (name string, index int) { return "", 0 }
