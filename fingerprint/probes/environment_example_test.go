package probes_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/fingerprint/probetest"
)

// An agent that names itself and asks Consul, here on a fake machine.
func ExampleConsulSettings() {
	machine := probetest.Machine{Services: map[string]http.Handler{
		"127.0.0.1:8500": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"Config": {"Datacenter": "dc1", "NodeName": "web-1", "Version": "1.19.2"}}`)
		}),
	}}
	settings := probes.Settings{
		Agent:  probes.AgentSettings{Name: "rig", Version: "1.4.0", Address: "192.0.2.10:7000"},
		Consul: probes.ConsulSettings{Address: "127.0.0.1:8500"},
		Cloud:  probes.CloudSettings{Provider: probes.CloudNone},
	}

	report, err := fingerprint.Run(context.Background(), fingerprint.Config{Registry: probes.Registry(settings), Host: machine.Host()})
	fmt.Println(report.Node.Attributes["agent.version"], report.Node.Attributes["consul.version"], report.Node.Links, err)
	// Output: 1.4.0 1.19.2 map[consul:dc1.web-1] <nil>
}

// DMI names the cloud, so only that one is asked. Its start-up script stays out.
func ExampleCloudSettings() {
	machine := probetest.Machine{
		Files: map[string]string{"/sys/class/dmi/id/product_name": "Google Compute Engine\n"},
		Services: map[string]http.Handler{"127.0.0.1:8080": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Metadata-Flavor", "Google")
			fmt.Fprint(w, `{"machineType": "projects/1/machineTypes/e2-small", "attributes": {"role": "web", "startup-script": "reboot"}}`)
		})},
	}
	settings := probes.Settings{Cloud: probes.CloudSettings{Required: true, Endpoint: "127.0.0.1:8080"}}

	report, err := fingerprint.Run(context.Background(), fingerprint.Config{
		Registry: probes.Registry(settings),
		Allow:    []string{"env_aws", "env_azure", "env_digitalocean", "env_gce"},
		Host:     machine.Host(),
	})
	fmt.Println(report.Node.Attributes, err)
	// Output: map[platform.gce.attr.role:web platform.gce.machine-type:e2-small] <nil>
}
