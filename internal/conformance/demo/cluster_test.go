package demo_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	etcd "go.etcd.io/etcd/client/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/fingerprint/probes"
	"github.com/muster/muster/internal/conformance/demo"
	"github.com/muster/muster/internal/conformance/peer"
)

// A cluster is a real etcd on loopback, and the means to put programs around it.
type cluster struct {
	t      *testing.T
	url    string
	client *etcd.Client
	bin    string
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	ports := peer.Ports(t, 2)
	url, peerURL := fmt.Sprint("http://127.0.0.1:", ports[0]), fmt.Sprint("http://127.0.0.1:", ports[1])
	peer.Start(t, "etcd", "--name", "only", "--initial-cluster", "only="+peerURL,
		"--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL)
	client, err := etcd.NewFromURL(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	c := &cluster{t: t, url: url, client: client, bin: t.TempDir()}
	c.await("etcd", func() bool { return c.count(demo.Root) == 0 })
	return c
}

// run builds one of the two programs, and starts it as a process.
func (c *cluster) run(name string, args ...string) *peer.Process {
	c.t.Helper()
	if out, err := exec.Command("go", "build", "-o", c.bin, "./cmd/"+name).CombinedOutput(); err != nil {
		c.t.Fatalf("%v\n%s", err, out)
	}
	return peer.Exec(c.t, filepath.Join(c.bin, name), append(args, "-etcd", c.url)...)
}

// agent runs an agent in this process, on a recorded host, until stop is called.
func (c *cluster) agent(id, datacenter string, host *fingerprint.Recording, extra ...fingerprint.Definition) (stop func()) {
	c.t.Helper()
	registry, err := probes.Registry(probes.Settings{}).With(extra...)
	if err != nil {
		c.t.Fatal(err)
	}
	cfg := fingerprint.Config{
		Registry: registry, Host: host.Host(), Base: &muster.Node{ID: id, Datacenter: datacenter},
		Timeout: time.Minute, // Hundreds start at once, on few cores.
	}
	ctx, cancel := context.WithCancel(c.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := demo.RunAgent(ctx, c.client, cfg, 60); !errors.Is(err, context.Canceled) {
			c.t.Errorf("agent %s: %v", id, err)
		}
	}()
	stop = func() { cancel(); <-done }
	c.t.Cleanup(stop)
	return stop
}

func recording(t *testing.T, name string) *fingerprint.Recording {
	t.Helper()
	f, err := os.Open("../../../fingerprint/probes/testdata/hosts/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	r, err := fingerprint.ReadRecording(f)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (c *cluster) submit(name, requirements string) {
	c.t.Helper()
	if _, err := c.client.Put(c.t.Context(), demo.Jobs+name, requirements); err != nil {
		c.t.Fatal(err)
	}
}

// count returns the number of keys with a prefix, or -1 if etcd does not answer.
func (c *cluster) count(prefix string) int {
	ctx, cancel := context.WithTimeout(c.t.Context(), 10*time.Second)
	defer cancel()
	found, err := c.client.Get(ctx, prefix, etcd.WithPrefix(), etcd.WithCountOnly())
	if err != nil {
		return -1
	}
	return int(found.Count)
}

func (c *cluster) await(what string, reached func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitPlan returns the nodes and the reason of the job's plan, once they are as wanted.
func (c *cluster) awaitPlan(job, what string, wanted func(nodes []string, reason string) bool) (nodes []string, reason string) {
	c.t.Helper()
	var seen string
	c.await(job+" to be "+what, func() bool {
		stored, err := c.client.Get(c.t.Context(), demo.Plans+job)
		if err != nil || len(stored.Kvs) == 0 || string(stored.Kvs[0].Value) == seen {
			return false
		}
		seen = string(stored.Kvs[0].Value)
		var plan demo.Plan
		if err := json.Unmarshal(stored.Kvs[0].Value, &plan); err != nil {
			c.t.Fatal(err)
		}
		nodes, reason = nil, plan.Reason
		for _, placed := range plan.Placed {
			nodes = append(nodes, placed.Node)
		}
		c.t.Logf("%s is on %v", job, nodes)
		return wanted(nodes, reason)
	})
	return nodes, reason
}
