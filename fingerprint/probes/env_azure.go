package probes

import (
	"context"
	"net/http"
	"slices"

	"github.com/muster/muster/fingerprint"
)

// azureInstance is the part of Azure's instance document that is read.
type azureInstance struct {
	Compute struct {
		Environment   string     `json:"azEnvironment"`
		ID            string     `json:"vmId"`
		Name          string     `json:"name"`
		Location      string     `json:"location"`
		Zone          string     `json:"zone"`
		Size          string     `json:"vmSize"`
		ResourceGroup string     `json:"resourceGroupName"`
		ScaleSet      string     `json:"vmScaleSetName"`
		Tags          []azureTag `json:"tagsList"`
	} `json:"compute"`
	Network struct {
		Interfaces []struct {
			MAC  string      `json:"macAddress"`
			IPv4 azureFamily `json:"ipv4"`
			IPv6 azureFamily `json:"ipv6"`
		} `json:"interface"`
	} `json:"network"`
}

type azureTag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type azureFamily struct {
	Addresses []struct {
		Private string `json:"privateIpAddress"`
		Public  string `json:"publicIpAddress"`
	} `json:"ipAddress"`
}

func azureCloud(s CloudSettings) cloud {
	const basePath = "/metadata/instance"
	return cloud{
		provider:  CloudAzure,
		variables: []string{"AZURE_ENV_URL"},
		basePath:  basePath,
		read: func(ctx context.Context, svc service, _ fingerprint.Request) (fingerprint.Result, error) {
			// One document, as the service allows five requests a second. This
			// version has the list of tags, and not yet the user data.
			doc, _, err := askDocument(ctx, svc, fingerprint.HTTPRequest{
				URL:    basePath + "?api-version=2019-06-04",
				Header: http.Header{"Metadata": {"true"}},
			}, func(doc *azureInstance) {
				doc.Compute.Tags = slices.DeleteFunc(doc.Compute.Tags, func(t azureTag) bool { return s.withholds(t.Name, t.Value) })
			})
			switch {
			case err != nil:
				return fingerprint.Result{}, err
			case doc.Compute.Environment == "":
				return fingerprint.Result{}, imitation("%s names no Azure environment", svc.root)
			}
			return doc.result(), nil
		},
	}
}

func (doc *azureInstance) result() fingerprint.Result {
	f := cloudFacts{provider: CloudAzure}
	vm := doc.Compute
	f.unique("id", vm.ID)
	f.SetLink("azure", f.Attributes["unique.platform.azure.id"])
	f.unique("name", vm.Name)
	f.shared("location", vm.Location)
	f.shared("zone", vm.Zone)
	f.shared("vm-size", vm.Size)
	f.shared("resource-group", vm.ResourceGroup)
	f.shared("scale-set", vm.ScaleSet)
	for _, tag := range vm.Tags {
		f.custom("tag", tag.Name, tag.Value)
	}
	nic := firstItem(doc.Network.Interfaces)
	v4, v6 := firstItem(nic.IPv4.Addresses), firstItem(nic.IPv6.Addresses)
	f.unique("mac", nic.MAC)
	f.address("local-ipv4", v4.Private)
	f.address("public-ipv4", v4.Public)
	f.address("local-ipv6", v6.Private)
	f.address("public-ipv6", v6.Public)
	f.Set("unique.network.ip-address", onlyIP(v4.Private))
	return f.Result
}
