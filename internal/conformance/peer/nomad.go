package peer

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/nomad-safe.hcl
var safeNomad string

// StartNomad runs a Nomad agent with nomad-safe.hcl, moved to free ports, and
// returns the address of its API. Start Nomad in no other way: by default it
// contacts the cloud metadata address, Docker, Consul and an update server.
func StartNomad(t testing.TB, dataDir string, args ...string) (p *Process, address string) {
	t.Helper()
	ports := Ports(t, 4)
	config := strings.NewReplacer("24646", fmt.Sprint(ports[0]), "24647", fmt.Sprint(ports[1]),
		"24648", fmt.Sprint(ports[2]), "24500", fmt.Sprint(ports[3])).Replace(safeNomad)
	path := filepath.Join(t.TempDir(), "nomad-safe.hcl")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	p = Start(t, "nomad", append([]string{"agent", "-config", path, "-data-dir", dataDir}, args...)...)
	return p, fmt.Sprint("http://127.0.0.1:", ports[0])
}
