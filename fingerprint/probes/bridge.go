package probes

import (
	"context"
	"slices"
	"strconv"

	"github.com/muster/muster"
)

// BridgeSettings are the settings of the bridge probe.
type BridgeSettings struct {
	// Device names the bridge in the node's networks, as Nomad's
	// bridge_network_name does.
	Device string `json:"device,omitempty"`
	// HairpinMode is Nomad's bridge_network_hairpin_mode.
	HairpinMode bool `json:"hairpin_mode,omitempty"`
}

func (s BridgeSettings) probe(ctx context.Context, m *survey) error {
	found := m.exists("/sys/module/bridge") || slices.Contains(m.loadedModules(), "bridge")
	if !found {
		release, err := m.kernelRelease(ctx)
		if err != nil {
			return err
		}
		isBridge := func(line string) bool { return moduleName(line) == "bridge" }
		found = len(m.linesWhere("/lib/modules/"+release+"/modules.builtin", isBridge)) > 0 ||
			len(m.linesWhere("/lib/modules/"+release+"/modules.dep", isBridge)) > 0
	}
	if found {
		m.Set("nomad.bridge.hairpin_mode", strconv.FormatBool(s.HairpinMode))
		m.Resources.Networks = []muster.Network{{Mode: "bridge", Device: s.Device}}
	}
	return nil
}
