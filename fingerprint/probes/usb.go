package probes

import (
	"context"
	"strings"
)

// USBSettings are the settings of the usb probe.
type USBSettings struct {
	// Classes are the device classes to report, each of two hex digits. Empty
	// means 0e, ef, fe and ff: video, and the three kinds of special device.
	Classes []string `json:"classes,omitempty"`
}

func (s USBSettings) validate() error { return validateClasses("usb.classes", s.Classes, "0e") }

func (s USBSettings) probe(_ context.Context, m *survey) error {
	if err := s.validate(); err != nil {
		return err
	}
	const dir = "/sys/bus/usb/devices/"
	for _, name := range m.entries(dir) {
		// An entry such as 1-2:1.0 is an interface of the device 1-2, and
		// counts where the device leaves its class to its interfaces.
		device, _, isInterface := strings.Cut(name, ":")
		class := m.hexID(dir+device+"/bDeviceClass", 2)
		if isInterface {
			if class != "00" {
				continue
			}
			class = m.hexID(dir+name+"/bInterfaceClass", 2)
		}
		if classIn(class, s.Classes, "0e", "ef", "fe", "ff") {
			vendor, product := m.hexID(dir+device+"/idVendor", 4), m.hexID(dir+device+"/idProduct", 4)
			m.setFlag("usb."+class+"_"+vendor+"_"+product+".present", vendor != "" && product != "")
		}
	}
	return nil
}
