package spec_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

type texts = map[string]string

func taint(key, value string, effect muster.TaintEffect) muster.Taint {
	return muster.Taint{Key: key, Value: value, Effect: effect}
}

func running(s spec.Service) spec.ServiceStatus { return spec.ServiceStatus{Running: true, Service: s} }

func checkChanges(t *testing.T, changes []spec.Change, want ...string) {
	t.Helper()
	var got []string
	for _, c := range changes {
		got = append(got, c.String())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
}
