package probes

import (
	"context"

	"github.com/muster/muster/fingerprint"
)

// droplet is the part of DigitalOcean's document that is read.
type droplet struct {
	ID         optional[uint64] `json:"droplet_id"`
	Hostname   string           `json:"hostname"`
	Region     string           `json:"region"`
	Interfaces struct {
		Public  []dropletInterface `json:"public"`
		Private []dropletInterface `json:"private"`
	} `json:"interfaces"`
}

type dropletInterface struct {
	MAC  string         `json:"mac"`
	IPv4 dropletAddress `json:"ipv4"`
	IPv6 dropletAddress `json:"ipv6"`
}

type dropletAddress struct {
	IP string `json:"ip_address"`
}

func digitalOceanCloud() cloud {
	const basePath = "/metadata/v1"
	return cloud{
		provider:  CloudDigitalOcean,
		variables: []string{"DO_ENV_URL"},
		basePath:  basePath,
		read: func(ctx context.Context, svc service, _ fingerprint.Request) (fingerprint.Result, error) {
			doc, _, err := askDocument[droplet](ctx, svc, fingerprint.HTTPRequest{URL: basePath + ".json"}, nil)
			switch {
			case err != nil:
				return fingerprint.Result{}, err
			case doc.Region == "" || doc.ID.String() == "":
				return fingerprint.Result{}, imitation("%s has no droplet ID or no region", svc.root)
			}
			return doc.result(), nil
		},
	}
}

func (doc *droplet) result() fingerprint.Result {
	f := cloudFacts{provider: CloudDigitalOcean}
	f.SetLink("digitalocean", doc.ID.String())
	f.unique("id", doc.ID.String())
	f.unique("hostname", doc.Hostname)
	f.shared("region", doc.Region)
	public, private := firstItem(doc.Interfaces.Public), firstItem(doc.Interfaces.Private)
	f.unique("mac", public.MAC)
	f.address("public-ipv4", public.IPv4.IP)
	f.address("public-ipv6", public.IPv6.IP)
	f.address("private-ipv4", private.IPv4.IP)
	f.address("private-ipv6", private.IPv6.IP)
	return f.Result
}
