package probes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// vendorName returns the name by which work asks for the vendor, or its ID.
func (f pciFunction) vendorName() string {
	return cmp.Or(map[string]string{
		"1002": "amd", "1022": "amd", "10de": "nvidia", "10ee": "xilinx", "1172": "altera", "17cb": "qualcomm",
		"19e5": "huawei", "1ae0": "google", "1d0f": "amazon", "1d95": "graphcore", "1da3": "habana",
		"1e52": "tenstorrent", "8086": "intel",
	}[f.vendor], f.vendor)
}

// deviceType returns "" for what work cannot use, such as the console of a
// server's management chip or of a hypervisor.
func (f pciFunction) deviceType() string {
	switch vendor := f.vendorName(); {
	case f.class == "0302", strings.HasPrefix(f.class, "03") && (vendor == "nvidia" || vendor == "amd" || vendor == "intel"):
		return "gpu"
	case f.class != "0b40" && !strings.HasPrefix(f.class, "12"):
		return ""
	case vendor == "xilinx" || vendor == "altera":
		return "fpga"
	}
	return "accelerator"
}

// devices groups the functions that are alike in all but their identity.
func (p *pciProbe) devices(ctx context.Context, m *survey, functions []pciFunction) error {
	ask := !p.DisableNvidiaSMI
	for _, f := range functions {
		var driver string
		if target, err := m.ReadLink(f.dir + "driver"); m.succeeded(f.dir, err) {
			driver = legible(path.Base(target))
		}
		// This goes first, as it wakes the GPUs, and the driver then knows more.
		if driver == "nvidia" && ask {
			if err := p.askNvidiaMemory(ctx, m); err != nil {
				return err
			}
			ask = false
		}
		d := m.describeDevice(f, driver)
		if mib := p.nvidiaMiB[shortPCIAddress(f.address)]; mib > 0 && driver == "nvidia" {
			d.Attributes["memory"] = muster.IntValue(mib, "MiB")
		}
		i := slices.IndexFunc(m.Devices, func(g muster.Device) bool {
			return g.Vendor == d.Vendor && g.Type == d.Type && g.Model == d.Model && maps.Equal(g.Attributes, d.Attributes)
		})
		if i < 0 {
			m.Devices = append(m.Devices, d)
		} else {
			m.Devices[i].Instances = append(m.Devices[i].Instances, d.Instances...)
		}
	}
	slices.SortStableFunc(m.Devices, func(a, b muster.Device) int {
		return cmp.Or(cmp.Compare(a.Vendor, b.Vendor), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Model, b.Model))
	})
	return nil
}

func (m *survey) describeDevice(f pciFunction, driver string) muster.Device {
	pciID := f.vendor + ":" + cmp.Or(m.hexID(f.dir+"device", 4), "0000")
	d := muster.Device{Vendor: f.vendorName(), Type: f.deviceType(), Attributes: map[string]muster.Value{"pci_id": muster.StringValue(pciID)}}
	instance := muster.DeviceInstance{BusID: f.address, Reason: "no driver is bound"}

	if driver != "" {
		instance.Healthy, instance.Reason = true, ""
		d.Attributes["driver"] = muster.StringValue(driver)
		if version := m.value("/sys/module/" + strings.ReplaceAll(driver, "-", "_") + "/version"); version != "" {
			d.Attributes["driver_version"] = muster.StringValue(version)
		}
	}
	switch driver {
	case "nvidia":
		lines := m.linesWhere("/proc/driver/nvidia/gpus/"+f.address+"/information", namedLines("Model", "GPU UUID"))
		// Until the GPU is first used, the driver may have only placeholders.
		if model := fieldOf(lines, "Model", ":"); model != "Unknown" {
			d.Model = model
		}
		if id := fieldOf(lines, "GPU UUID", ":"); !strings.Contains(id, "?") {
			instance.ID = id
		}
	case "amdgpu":
		d.Model = m.value(f.dir + "product_name")
		if mib := m.count(f.dir+"mem_info_vram_total") >> 20; mib > 0 {
			d.Attributes["memory"] = muster.IntValue(mib, "MiB")
		}
	}
	d.Model, instance.ID = cmp.Or(d.Model, pciID), cmp.Or(instance.ID, f.address)
	d.Instances = []muster.DeviceInstance{instance}
	return d
}

// askNvidiaMemory notes each GPU's memory, which the driver tells only through
// its own program.
func (p *pciProbe) askNvidiaMemory(ctx context.Context, m *survey) error {
	out, err := m.Run(ctx, fingerprint.Command{Path: "nvidia-smi", Args: []string{"--query-gpu=pci.bus_id,memory.total", "--format=csv,noheader,nounits"}})
	if unlessUnsupported(err) != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if out.ExitCode != 0 {
		m.log.Warn("nvidia-smi failed, so GPUs may lack their memory attribute", "exit_code", out.ExitCode)
	}
	for line := range strings.Lines(out.Stdout) {
		address, size, _ := strings.Cut(line, ",")
		if mib := parseCount(strings.TrimSpace(size)); mib > 0 {
			p.nvidiaMiB[shortPCIAddress(address)] = mib
		}
	}
	return nil
}

// shortPCIAddress drops what differs between the kernel's "0000:3b:00.0" and
// NVIDIA's "00000000:3B:00.0".
func shortPCIAddress(address string) string {
	return strings.TrimLeft(strings.ToLower(strings.TrimSpace(address)), "0")
}
