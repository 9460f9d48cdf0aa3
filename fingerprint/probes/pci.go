package probes

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/muster/muster/fingerprint"
)

// PCISettings are the settings of the pci probe.
type PCISettings struct {
	// Classes are the device classes to give attributes, each of two or four
	// hex digits. Empty means 03, 0b40 and 12: displays, coprocessors and
	// accelerators. The node's Devices do not depend on it.
	Classes []string `json:"classes,omitempty"`
	// DisableNvidiaSMI keeps the probe from running nvidia-smi, which it does
	// only where NVIDIA's driver has a GPU. Such GPUs then have no memory
	// attribute.
	DisableNvidiaSMI bool `json:"disable_nvidia_smi,omitempty"`
}

func (s PCISettings) validate() error { return validateClasses("pci.classes", s.Classes, "0302") }

func validateClasses(setting string, classes []string, longest string) error {
	return checkEach(setting, classes, func(setting, class string) error {
		lower := strings.ToLower(class)
		return checkSetting(isHex(lower, 2) || isHex(lower, len(longest)), setting, "%q is not a class in hex, such as %q", class, longest)
	})
}

func isHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}

// classIn reports whether class starts with one of the operator's prefixes, or
// with one of the defaults if there are none.
func classIn(class string, prefixes []string, defaults ...string) bool {
	if len(prefixes) == 0 {
		prefixes = defaults
	}
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(class, strings.ToLower(p)) })
}

// hexID returns the ID of so many digits in a file, or "".
func (m *survey) hexID(name string, digits int) string {
	if id := strings.TrimPrefix(m.value(name), "0x"); isHex(id, digits) {
		return id
	}
	return ""
}

// A pciFunction is an entry of /sys/bus/pci/devices.
type pciFunction struct {
	address, dir  string
	class, vendor string // four hex digits each
}

type pciProbe struct {
	PCISettings
	// nvidiaMiB is what nvidia-smi has told of each GPU's memory, by short
	// address. It outlasts a run that fails, so a watched node keeps its class.
	nvidiaMiB map[string]int64
}

func (s PCISettings) newProbe(log *slog.Logger) fingerprint.Probe {
	return machineProbe((&pciProbe{s, map[string]int64{}}).probe)(log)
}

func (p *pciProbe) probe(ctx context.Context, m *survey) error {
	if err := p.validate(); err != nil {
		return err
	}
	var accelerators []pciFunction
	for _, address := range m.entries("/sys/bus/pci/devices") {
		f := pciFunction{address: address, dir: "/sys/bus/pci/devices/" + address + "/"}
		class := m.hexID(f.dir+"class", 6)
		usual, wanted := classIn(class, nil, "03", "0b40", "12"), classIn(class, p.Classes, "03", "0b40", "12")
		if !usual && !wanted {
			continue
		}
		if f.class, f.vendor = class[:4], m.hexID(f.dir+"vendor", 4); f.vendor == "" {
			continue
		}
		if wanted {
			key := "pci." + f.class + "_" + f.vendor
			m.setFlag(key+".present", true)
			m.setFlag(key+".sriov.capable", m.count(f.dir+"sriov_totalvfs") > 0)
		}
		if f.deviceType() != "" {
			accelerators = append(accelerators, f)
		}
	}
	return p.devices(ctx, m, accelerators)
}
