package probes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/muster/muster/fingerprint"
)

const (
	cniPluginTimeout = 3 * time.Second
	cniPluginsAtOnce = 8
	maxCNIOutput     = 64 << 10
)

func cniPluginsProbe(s CNISettings) fingerprint.Definition {
	return fingerprint.Definition{Name: "plugins_cni", Period: cniPeriod, New: func(log *slog.Logger) fingerprint.Probe {
		return &cniPlugins{settings: s, log: log}
	}}
}

// cniPlugins remembers what each program said, so that a watcher runs one again
// only when its file changes, and keeps its version if it then hangs.
type cniPlugins struct {
	settings CNISettings
	log      *slog.Logger
	known    map[string]cniProgram // by path
}

type cniProgram struct {
	path               string
	size               int64
	modified           time.Time // zero if unknown, or if the program is to be run again
	version, protocols string
}

func (p *cniPlugins) Probe(ctx context.Context, req fingerprint.Request) (r fingerprint.Result, _ error) {
	programs, err := p.list(req.Host)
	if err != nil {
		return r, err
	}
	errs := make([]error, len(programs))
	turns := make(chan struct{}, cniPluginsAtOnce)
	var wg sync.WaitGroup
	for i, now := range programs {
		was := p.known[now.path]
		if !was.modified.IsZero() && was.modified.Equal(now.modified) && was.size == now.size {
			programs[i] = was
			continue
		}
		turns <- struct{}{}
		wg.Go(func() {
			defer func() { <-turns }()
			if errs[i] = programs[i].ask(ctx, req.Host); errs[i] != nil {
				p.log.Debug("cannot run a plugin", "error", errs[i])
				programs[i] = cniProgram{path: now.path, version: was.version, protocols: was.protocols}
			}
		})
	}
	wg.Wait()
	if len(programs) > 0 && !slices.Contains(errs, nil) {
		// That none could be run says more of the host than of the plugins.
		return r, errs[0]
	}

	p.known = map[string]cniProgram{}
	byName := map[string]cniProgram{}
	for _, program := range programs {
		p.known[program.path] = program
		if program.version+program.protocols != "" {
			byName[strings.TrimSuffix(path.Base(program.path), ".exe")] = program
		}
	}
	for name, program := range byName {
		r.Set("plugins.cni.version."+name, program.version)
		r.Set("plugins.cni.protocols."+name, program.protocols)
	}
	return r, nil
}

// list returns the programs in the plugin directories, in their order.
func (p *cniPlugins) list(host fingerprint.Host) ([]cniProgram, error) {
	if err := p.settings.validatePluginDirs(); err != nil {
		return nil, err
	}
	dirs := p.settings.PluginDirs
	if len(dirs) == 0 && host.OS == "linux" {
		dirs = []string{"/opt/cni/bin", "/usr/libexec/cni"}
	}
	var programs []cniProgram
	for _, dir := range dirs {
		files, err := cniFiles(host, dir)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			switch info, err := host.Stat(file); {
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
			case err != nil:
				return nil, err
			case info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || host.OS == "windows" && path.Ext(file) == ".exe"):
				programs = append(programs, cniProgram{path: file, size: info.Size(), modified: info.ModTime()})
			}
		}
	}
	return programs, nil
}

// ask runs the program, and notes its versions. One that ends with a failure is
// no plugin, and no error.
func (c *cniProgram) ask(ctx context.Context, host fingerprint.Host) error {
	ctx, cancel := withShare(ctx, cniPluginTimeout)
	defer cancel()
	out, err := host.Run(ctx, fingerprint.Command{Path: c.path, Limit: maxCNIOutput})
	if err != nil {
		return fmt.Errorf("plugin %q: %w", c.path, err)
	}
	if out.ExitCode == 0 {
		c.version, c.protocols = parseCNIAbout(out.Stdout + "\n" + out.Stderr)
	}
	return nil
}

// parseCNIAbout reads what a plugin prints when it is run bare: its release, and
// the versions of the protocol that it speaks, oldest first. A plugin built
// without a release has none; a protocol's version does not stand in for it.
func parseCNIAbout(output string) (release, protocols string) {
	var spoken version.Collection
	for line := range strings.Lines(output) {
		before, list, _ := strings.Cut(line, "protocol versions supported:")
		for word := range strings.FieldsSeq(before) {
			// A bare number is more likely a year or a count.
			if _, err := version.NewSemver(word); release == "" && err == nil && strings.Contains(word, ".") {
				release = word
			}
		}
		for word := range strings.SplitSeq(list, ",") {
			if v, err := version.NewSemver(strings.TrimSpace(word)); err == nil {
				spoken = append(spoken, v)
			}
		}
	}
	slices.SortStableFunc(spoken, (*version.Version).Compare)
	names := make([]string, len(spoken))
	for i, v := range spoken {
		names[i] = v.String()
	}
	return release, strings.Join(slices.Compact(names), ",")
}
