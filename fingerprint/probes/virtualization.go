package probes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/fingerprint"
)

func probeVirtualization(ctx context.Context, m *survey) error {
	cpu, err := m.CPU(ctx)
	if unlessUnsupported(err) != nil {
		return err
	}
	hypervisor := m.hypervisor(cpu)
	m.Set("virtualization.hypervisor", hypervisor)
	m.setFlag("virtualization.guest", hypervisor != "")
	if m.OS == "linux" {
		m.Set("virtualization.container", m.containerKind())
	}
	return nil
}

// hypervisor names what the machine runs under, or returns "".
func (m *survey) hypervisor(cpu fingerprint.CPU) string {
	if slices.Contains(cpu.Flags, "HYPERVISOR") || cpu.Hypervisor != "" {
		return cmp.Or(map[string]string{
			"KVMKVMKVM": "kvm", "Linux KVM Hv": "kvm", "TCGTCGTCGTCG": "qemu", "Microsoft Hv": "hyperv",
			"VMwareVMware": "vmware", "XenVMMXenVMM": "xen", "VBoxVBoxVBox": "virtualbox", "bhyve bhyve": "bhyve",
			"lrpepyh  vr": "parallels", "prl hyperv": "parallels", "ACRNACRNACRN": "acrn", "Apple VZ": "apple",
		}[strings.Trim(cpu.Hypervisor, " \x00")], "other")
	}
	if m.OS != "linux" {
		return ""
	}
	if kind := m.value("/sys/hypervisor/type"); kind != "" {
		return kind
	}
	if cpu.X86Level > 0 {
		return "" // CPUID would have said so.
	}
	// Arm has no such instruction, which leaves the firmware's word.
	vendor, product := m.dmiField("sys_vendor"), m.dmiField("product_name")
	switch {
	case vendor == "Amazon EC2" && !strings.Contains(product, ".metal"), product == "Google Compute Engine", strings.HasPrefix(product, "KVM"):
		return "kvm"
	case vendor == "Microsoft Corporation" && product == "Virtual Machine":
		return "hyperv"
	case strings.HasPrefix(product, "Apple Virtualization"):
		return "apple"
	}
	maker, _, _ := strings.Cut(strings.ToLower(vendor), " ")
	return map[string]string{"qemu": "qemu", "vmware,": "vmware", "parallels": "parallels", "innotek": "virtualbox"}[maker]
}

// containerKind names what confines the agent itself, or returns "".
func (m *survey) containerKind() string {
	switch {
	case m.Getenv("KUBERNETES_SERVICE_PORT") != "":
		return "kubernetes"
	case m.exists("/run/.containerenv"):
		return "podman"
	case m.exists("/.dockerenv"):
		return "docker"
	}
	return cmp.Or(m.value("/run/systemd/container"), legible(m.Getenv("container")))
}
