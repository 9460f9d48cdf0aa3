package probes

import "context"

// probeDMI reports the firmware's description of the model. It reads no serial
// number, UUID or asset tag.
func probeDMI(_ context.Context, m *survey) error {
	for _, field := range []string{"sys_vendor", "product_name", "product_family", "board_vendor", "board_name", "bios_vendor"} {
		m.Set("dmi."+field, m.dmiField(field))
	}
	// Like machines are seldom flashed together.
	m.Set("unique.dmi.bios_version", m.dmiField("bios_version"))
	return nil
}

func (m *survey) dmiField(field string) string { return m.value("/sys/class/dmi/id/" + field) }
