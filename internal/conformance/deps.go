//go:build deps

package conformance

import (
	_ "github.com/muster/muster/internal/deps"
	_ "go.etcd.io/etcd/client/v3"
	_ "k8s.io/component-helpers/scheduling/corev1"
	_ "k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)
