package etcdrollout

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster/muster/internal/conformance/peer"
	"github.com/muster/muster/spec"
)

// A machine is a place where one etcd may run. All share a host, so an address
// includes the port.
type machine struct {
	id, address, clientURL, dir string

	dead    bool
	process *peer.Process
	started spec.Service
	client  atomic.Pointer[clientv3.Client] // nil while etcd is stopped
}

func newMachines(t *testing.T, n int) []*machine {
	ports := peer.Ports(t, 2*n)
	machines := make([]*machine, n)
	for i := range machines {
		m := &machine{
			id: fmt.Sprint("m", i+1), dir: filepath.Join(t.TempDir(), "data"),
			address: fmt.Sprint("127.0.0.1:", ports[2*i]), clientURL: fmt.Sprint("http://127.0.0.1:", ports[2*i+1]),
		}
		t.Cleanup(m.stop)
		machines[i] = m
	}
	return machines
}

func (m *machine) peerURL() string { return "http://" + m.address }

// start runs etcd. The arguments about the cluster count only if there is no data.
func (m *machine) start(t *testing.T, service spec.Service, state, cluster string) error {
	m.stop()
	m.started = service
	m.process = peer.Start(t, "etcd", append([]string{
		"--name=" + m.id, "--data-dir=" + m.dir,
		"--listen-peer-urls=" + m.peerURL(), "--initial-advertise-peer-urls=" + m.peerURL(),
		"--listen-client-urls=" + m.clientURL, "--advertise-client-urls=" + m.clientURL,
		"--initial-cluster-state=" + state, "--initial-cluster=" + cluster,
	}, service.Extra.Args...)...)
	for deadline := time.Now().Add(30 * time.Second); !m.listening() || !m.hasData(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.stop()
			return fmt.Errorf("etcd did not come up on %s", m.id)
		}
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{m.clientURL}, Logger: zap.NewNop()})
	m.client.Store(client)
	return err
}

// stop kills etcd, as a loss of power would.
func (m *machine) stop() {
	if client := m.client.Swap(nil); client != nil {
		_ = client.Close() // It reports only that it was closed.
	}
	if m.process != nil {
		m.process.Kill()
		m.process = nil
	}
}

func (m *machine) wipe() error {
	m.stop()
	return os.RemoveAll(m.dir)
}

func (m *machine) listening() bool {
	conn, err := net.Dial("tcp", m.address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func (m *machine) hasData() bool {
	_, err := os.Stat(filepath.Join(m.dir, "member", "wal"))
	return err == nil
}

func (m *machine) status() spec.Current {
	if m.process != nil && !m.listening() {
		m.stop() // It ended by itself, as a removed member does.
	}
	return spec.Current{
		ID: m.id, Address: m.address, Unreachable: m.dead, Ready: !m.dead,
		Services: map[string]spec.ServiceStatus{"etcd": {Running: m.process != nil, HasData: m.hasData(), Service: m.started}},
	}
}
