package kube

import (
	"fmt"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/internal/jsondoc"
)

type apiAffinity struct {
	Node    apiNodeAffinity `json:"nodeAffinity"`
	Pod     struct{}        `json:"podAffinity"`
	PodAnti struct{}        `json:"podAntiAffinity"`
}

type apiPodSpec struct {
	NodeName, SchedulerName    jsondoc.Text
	NodeSelector               map[string]jsondoc.Text
	Affinity                   apiAffinity
	Tolerations                []apiToleration
	HostNetwork                jsondoc.Bool
	Containers, InitContainers []apiContainer
	Resources                  apiResources
	Overhead                   map[string]jsondoc.Text
}

// A podReader turns a pod's spec into requirements. Its paths start at the spec.
// It keeps the first fault, after which the result is of no use.
type podReader struct {
	spec    jsondoc.Value
	prefix  string // the path from the workload to spec
	options Options
	out     *constraint.Requirements
	err     error
}

func (p *podReader) read(daemon bool) error {
	var spec apiPodSpec
	if err := p.spec.Decode(&spec); err != nil {
		return err
	}
	members := p.spec.Members()
	p.checkFieldNames(members)
	p.nodeSelector(spec.NodeSelector)
	p.nodeAffinity(spec.Affinity.Node)
	p.resources(&spec)
	for i, t := range spec.Tolerations {
		p.toleration(i, t)
	}
	if daemon {
		p.tolerateAsDaemon(bool(spec.HostNetwork))
	}
	if name := string(spec.NodeName); name != "" {
		// Such a pod skips the scheduler, and the kubelet heeds only NoExecute.
		p.check("nodeName", checkNodeName(name))
		p.require(constraint.Constraint{Left: nameTarget, Op: constraint.Equal, Right: name})
		p.tolerate("", muster.NoSchedule)
	}
	p.out.Ready = readiness(p.out.Tolerations)
	p.reportUnjudged(&spec, members)
	return p.err
}

func (p *podReader) require(tests ...constraint.Expr) {
	p.out.Constraints = append(p.out.Constraints, tests...)
}

func (p *podReader) report(path, reason string) {
	p.out.Unjudged = append(p.out.Unjudged, constraint.Unjudged{Path: jsondoc.Join(p.prefix, path), Reason: reason})
}

func (p *podReader) fail(path, format string, args ...any) {
	if p.err == nil {
		p.err = p.spec.Errorf(path, format, args...)
	}
}

func (p *podReader) check(path string, err error) {
	if err != nil {
		p.fail(path, "%v", err)
	}
}

// reportUnjudged reports all else that bears on where the pod can run.
func (p *podReader) reportUnjudged(spec *apiPodSpec, members map[string]jsondoc.Value) {
	affinity := members["affinity"].Members()
	for _, field := range []struct {
		value        jsondoc.Value
		path, reason string
	}{
		{affinity["podAffinity"], "affinity.podAffinity", "affinity to other pods"},
		{affinity["podAntiAffinity"], "affinity.podAntiAffinity", "anti-affinity to other pods"},
		{members["topologySpreadConstraints"], "topologySpreadConstraints", "spread against other pods"},
		{members["resourceClaims"], "resourceClaims", "dynamically allocated resources"},
		{members["runtimeClassName"], "runtimeClassName", "the runtime class's own selector, tolerations and overhead"},
		{members["schedulingGates"], "schedulingGates", "gates that hold the pod back"},
		{members["workloadRef"], "workloadRef", "scheduling together with other pods"},
		{members["schedulingGroup"], "schedulingGroup", "scheduling together with other pods"},
		{members["os"], "os", "the operating system, which only the kubelet checks"},
	} {
		if !field.value.IsEmpty() {
			p.report(field.path, field.reason)
		}
	}
	if name := spec.SchedulerName; name != "" && name != "default-scheduler" {
		p.report("schedulerName", fmt.Sprintf("the rules of the scheduler %.80q", name))
	}
	p.reportPorts("initContainers", spec.InitContainers, bool(spec.HostNetwork))
	p.reportPorts("containers", spec.Containers, bool(spec.HostNetwork))
	for i, volume := range members["volumes"].Items() {
		for source, value := range volume.Children() {
			switch source {
			case "name", "configMap", "secret", "projected", "downwardAPI", "emptyDir", "image": // Every node has these.
			default:
				if !value.IsNull() {
					p.report(fmt.Sprintf("volumes[%d].%s", i, source), "a volume")
				}
			}
		}
	}
}

func (p *podReader) reportPorts(field string, containers []apiContainer, hostNetwork bool) {
	for i, c := range containers {
		for j, port := range c.Ports {
			if hostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				p.report(fmt.Sprintf("%s[%d].ports[%d]", field, i, j), fmt.Sprintf("a free host port %d", port.HostPort))
			}
		}
	}
}
