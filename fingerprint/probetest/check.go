package probetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/nodeclass"
)

// repeats is enough to show a list that is in a map's order.
const repeats = 20

// A Case is a machine, and what a probe should find on it.
type Case struct {
	Host fingerprint.Host
	// Node is the node so far, as the probe is to see it. It may be nil.
	Node *muster.Node
	// Want is the whole result. An empty list or map is the same as none.
	Want fingerprint.Result
	// Secrets are texts that Host holds, and that must reach no result, error,
	// log or recording.
	Secrets []string
}

// Run runs a probe once, under its deadline, and returns what it found. A probe
// that fails, hangs, panics or is not for the Host's platform gives an error.
func Run(def fingerprint.Definition, host fingerprint.Host) (fingerprint.Result, error) {
	o := (&checker{def: def}).run(host)
	return o.Result, o.Err
}

// Check returns an error for each of these rules that a probe breaks, joined:
//
//  1. It finds c.Want on c.Host.
//  2. It finds the same every time, whether made anew or called again.
//  3. Its keys are fit for a constraint, and its values are trimmed text. A key
//     whose value is the hostname starts with "unique.".
//  4. A recording of it leads to the same result, and neither that, the result
//     nor its log holds one of c.Secrets.
//  5. It neither panics nor hangs on an empty machine, nor when every file,
//     program and service gives nothing, half of its text, or garbage.
//  6. When every read fails, it gives an error rather than other facts. A
//     watcher would take those for a change.
//  7. It returns once its context ends, though programs and services hang.
//
// Check runs the probe some fifty times. One that retries may take a few times
// its deadline, which costs nothing under [testing/synctest].
func Check(def fingerprint.Definition, c Case) error {
	k := &checker{def: def, Case: c}
	first := k.run(c.Host)
	if first.Err != nil {
		return errors.Join(first.Err, k.leaks("its error", first.Reason))
	}
	k.found = first.Result
	return errors.Join(
		differs("the result is not the one wanted", c.Want, k.found),
		k.steady(),
		k.wellFormed(),
		k.replays(),
		k.survives(),
		k.reportsFailure(),
		k.stops(),
		k.leaks("its log", k.log.String()),
	)
}

type checker struct {
	Case
	def   fingerprint.Definition
	found fingerprint.Result
	log   lockedBuffer
}

func (k *checker) config(host fingerprint.Host) (fingerprint.Config, error) {
	registry, err := fingerprint.NewRegistry(k.def)
	logger := slog.New(slog.NewTextHandler(&k.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return fingerprint.Config{Registry: registry, Host: host, Base: k.Node, Logger: logger}, err
}

// run gives every way of not succeeding an Err.
func (k *checker) run(host fingerprint.Host) fingerprint.Outcome {
	cfg, err := k.config(host)
	if err != nil {
		return fingerprint.Outcome{Err: err}
	}
	report, err := fingerprint.Run(context.Background(), cfg)
	if report == nil {
		return fingerprint.Outcome{Err: err}
	}
	o := report.Probes[0]
	if o.Status == fingerprint.StatusSkipped {
		o.Err = fmt.Errorf("probe %s did not run: it is %s", o.Probe, o.Reason)
	}
	return o
}

// with returns a checker of the same case, whose probes newProbe makes.
func (k *checker) with(newProbe fingerprint.Factory) *checker {
	other := &checker{Case: k.Case, def: k.def}
	other.def.New = newProbe
	return other
}

func (k *checker) steady() error {
	var probe fingerprint.Probe
	var once sync.Once
	reused := k.with(func(log *slog.Logger) fingerprint.Probe {
		once.Do(func() { probe = k.def.New(log) })
		return probe
	})
	for range repeats {
		for _, o := range []fingerprint.Outcome{k.run(k.Host), reused.run(k.Host)} {
			if o.Err != nil {
				return fmt.Errorf("a later run on the same machine fails: %w", o.Err)
			}
			if err := differs("the result changes on a machine that does not; sort lists, and leave out times and counters", k.found, o.Result); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *checker) wellFormed() error {
	hostname := ""
	if k.Host.Hostname != nil {
		hostname, _ = k.Host.Hostname() // Without one there is nothing to look for.
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(k.found.Attributes)) {
		problem := ""
		switch value := k.found.Attributes[key]; {
		case key == "" || !isText(key) || strings.ContainsFunc(key, unicode.IsSpace):
			problem = "has a key that is empty, or holds a space or what is not text"
		case strings.HasPrefix(key, "attr."):
			problem = `starts with "attr.", which only a constraint puts before a key`
		case !isText(value) || value != strings.TrimSpace(value):
			problem = fmt.Sprintf("is %q; trim it, and keep it to one line of text", value)
		case value == hostname && hostname != "" && !nodeclass.IsUnique(key):
			problem = `is the hostname, which gives each node a class of its own; start the key with "unique."`
		default:
			continue
		}
		errs = append(errs, fmt.Errorf("the attribute %q %s", key, problem))
	}
	return errors.Join(errs...)
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) }

func (k *checker) replays() error {
	recorder := fingerprint.NewRecorder(k.Host)
	k.run(recorder.Host())
	var file bytes.Buffer
	if err := fingerprint.WriteRecording(&file, recorder.Recording()); err != nil {
		return err
	}
	result, _ := json.Marshal(plain(k.found)) // It came from JSON.
	leaks := errors.Join(k.leaks("its result", string(result)), k.leaks("its recording", file.String()))
	recording, err := fingerprint.ReadRecording(&file)
	if err != nil {
		return errors.Join(leaks, err)
	}
	const cure = "; see everything through the Host, and give each request a Redact that keeps what the probe reads"
	o := k.run(recording.Host())
	if o.Err != nil {
		return errors.Join(leaks, fmt.Errorf("a replay fails (%w)%s", o.Err, cure))
	}
	return errors.Join(leaks, differs("a replay gives another result"+cure, k.found, o.Result))
}

// leaks looks for the secrets in text, as they are and as JSON or a log quotes
// them. It names a secret by its index, to keep it out of the test's own log.
func (k *checker) leaks(place, text string) error {
	var errs []error
	for i, secret := range k.Secrets {
		asJSON, _ := json.Marshal(secret) // Any string can be encoded.
		for _, quoted := range []string{`"` + secret + `"`, string(asJSON), fmt.Sprintf("%q", secret)} {
			if secret != "" && strings.Contains(text, quoted[1:len(quoted)-1]) {
				errs = append(errs, fmt.Errorf("%s holds Secrets[%d]", place, i))
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (k *checker) survives() error {
	hosts := map[string]fingerprint.Host{"on an empty machine": {OS: k.Host.OS, Arch: k.Host.Arch}}
	for name, damage := range damages() {
		hosts["when all that it reads is "+name] = damaged(k.Host, damage)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		o := k.run(hosts[name])
		if o.Status == fingerprint.StatusPanicked || o.Status == fingerprint.StatusTimedOut {
			errs = append(errs, fmt.Errorf("%s: %w", name, o.Err))
		}
		errs = append(errs, k.leaks(name+", its error", o.Reason))
	}
	return errors.Join(errs...)
}

func (k *checker) reportsFailure() error {
	switch o := k.run(failing(k.Host)); o.Status {
	case fingerprint.StatusPanicked:
		return fmt.Errorf("when every read fails: %w", o.Err)
	case fingerprint.StatusOK:
		return differs("when every read fails it gives other facts and no error; only fs.ErrNotExist and the like mean absence", k.found, o.Result)
	}
	return nil
}

func (k *checker) stops() error {
	const patience = 5 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	release, returned := make(chan struct{}), make(chan struct{})
	defer close(release)
	cfg, err := k.with(func(log *slog.Logger) fingerprint.Probe {
		return fingerprint.ProbeFunc(func(ctx context.Context, req fingerprint.Request) (fingerprint.Result, error) {
			defer close(returned)
			return k.def.New(log).Probe(ctx, req)
		})
	}).config(hanging(k.Host, cancel, release))
	if err != nil {
		return err
	}
	_, _ = fingerprint.Run(ctx, cfg) // It is cancelled at the first wait.
	select {
	case <-returned:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("it still runs %v after its context ended; pass the context to the Host", patience)
	}
}

func differs(problem string, want, got fingerprint.Result) error {
	if diff := cmp.Diff(plain(want), plain(got)); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", problem, diff)
	}
	return nil
}

// plain returns a result as the JSON of a node has it, where empty is absent and
// no field is unexported.
func plain(r fingerprint.Result) map[string]any {
	var tree map[string]any
	data, err := json.Marshal(muster.Node{Attributes: r.Attributes, Links: r.Links, Resources: r.Resources, Devices: r.Devices, Drivers: r.Drivers})
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&tree)
	}
	if err != nil {
		return map[string]any{"error": err.Error()}
	}
	for _, key := range []string{"id", "name", "meta"} {
		delete(tree, key)
	}
	if len(r.Attributes) == 0 {
		delete(tree, "attributes")
	}
	return tree
}

// A lockedBuffer can take the log of a probe that was left running.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
