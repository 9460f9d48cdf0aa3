package kube

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/show"
)

// podFields are the fields of a pod's spec.
const podFields = `activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy
	enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride
	imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority priorityClassName
	readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates schedulingGroup
	securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain
	terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes workloadRef`

// checkFieldNames looks for keys that decoding passes over. One in a pod's spec
// may come from a newer Kubernetes, and is reported. One among the rules of
// placement is refused, as the rule would mean something else without it.
func (p *podReader) checkFieldNames(members map[string]jsondoc.Value) {
	known := strings.Fields(podFields)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(known, key) {
			continue
		}
		if near, ok := show.Nearest(key, known); ok && strings.EqualFold(near, key) {
			p.fail(key, "%s", unknownField(key, known))
		}
		p.report(key, unknownField(key, known))
	}
	p.refuseUnknown(members["affinity"], reflect.TypeFor[apiAffinity]())
	p.refuseUnknown(members["tolerations"], reflect.TypeFor[[]apiToleration]())
	for _, field := range []string{"initContainers", "containers"} {
		for i, c := range members[field].Items() {
			inner := c.Members()
			p.refuseUnknown(inner["resources"], reflect.TypeFor[apiResources]())
			for key := range c.Children() {
				if near, ok := show.Nearest(key, []string{"resources"}); ok && key != near {
					p.fail(fmt.Sprintf("%s[%d].%s", field, i, key), "%s", unknownField(key, []string{near}))
				}
			}
			if key, ok := misplaced(inner); ok {
				p.fail(fmt.Sprintf("%s[%d].%s", field, i, key), "it has no effect here; move it to %s", p.prefix)
			}
		}
	}
}

// misplaced returns a rule of placement among members that are not a pod's spec.
func misplaced(members map[string]jsondoc.Value) (key string, found bool) {
	for _, key := range []string{"nodeName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"} {
		if !members[key].IsEmpty() {
			return key, true
		}
	}
	return "", false
}

// refuseUnknown fails on a key under v that t has no field for.
func (p *podReader) refuseUnknown(v jsondoc.Value, t reflect.Type) {
	for u := range v.Unknowns(t) {
		if p.err == nil {
			p.err = u.Errorf("", "%s", unknownField(u.Key, u.Known))
		}
	}
}

func unknownField(key string, known []string) string {
	if near, ok := show.Nearest(key, known); ok {
		return fmt.Sprintf("an unknown field; did you mean %s?", near)
	}
	if len(known) <= 5 {
		return "an unknown field; use " + strings.Join(known, ", ")
	}
	return "an unknown field"
}
