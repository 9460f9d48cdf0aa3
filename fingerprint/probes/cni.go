package probes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/internal/text"
)

const (
	// cniPeriod notices what a network add-on installs after the agent starts.
	cniPeriod    = time.Minute
	maxCNIConfig = 1 << 20
)

// CNISettings are the settings of the cni and plugins_cni probes. Directories are
// absolute, and what is missing or closed to the agent counts as absent.
type CNISettings struct {
	// ConfigDir holds the networks' *.conf, *.conflist and *.json files. Empty
	// means /opt/cni/config. A malformed file fails the cni probe.
	ConfigDir string `json:"config_dir,omitempty"`
	// PluginDirs hold the plugins, and a later one wins. Every program in them
	// is run, without arguments. Empty means /opt/cni/bin and /usr/libexec/cni,
	// on Linux.
	PluginDirs []string `json:"plugin_dirs,omitempty"`
}

func (s CNISettings) validate() error {
	return errors.Join(s.validateConfigDir(), s.validatePluginDirs())
}

func (s CNISettings) validateConfigDir() error {
	return validateCNIDir("cni.config_dir", cmp.Or(s.ConfigDir, "/"))
}

func (s CNISettings) validatePluginDirs() error {
	var errs []error
	for i, dir := range s.PluginDirs {
		errs = append(errs, validateCNIDir(fmt.Sprintf("cni.plugin_dirs[%d]", i), dir))
	}
	return errors.Join(errs...)
}

func validateCNIDir(setting, dir string) error {
	if !path.IsAbs(dir) {
		return &muster.FieldError{Path: setting, Reason: fmt.Sprintf("%q is not an absolute path", dir)}
	}
	return nil
}

func cniProbe(s CNISettings) fingerprint.Definition {
	return fingerprint.Definition{Name: "cni", Period: cniPeriod, New: logging(s.probeNetworks)}
}

func (s CNISettings) probeNetworks(_ context.Context, req fingerprint.Request, log *slog.Logger) (r fingerprint.Result, _ error) {
	if err := s.validateConfigDir(); err != nil {
		return r, err
	}
	files, err := cniFiles(req.Host, cmp.Or(s.ConfigDir, "/opt/cni/config"), ".conf", ".conflist", ".json")
	errs := []error{err}
	var names []string
	for _, file := range files {
		switch name, err := readCNINetwork(req.Host, file); {
		case errors.Is(err, fs.ErrNotExist): // A dangling link, or just removed.
		case errors.Is(err, fs.ErrPermission):
			log.Debug("skipping a network that the agent may not read", "file", file)
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", show.Safe(file), err))
		case name == "":
			log.Debug("skipping a plugin that names no network", "file", file)
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		r.Resources.Networks = append(r.Resources.Networks, muster.Network{Mode: "cni/" + name})
	}
	return r, errors.Join(errs...)
}

// cniFiles returns the paths of a directory's files that have one of the given
// extensions, or of all its files if none is given.
func cniFiles(host fingerprint.Host, dir string, extensions ...string) ([]string, error) {
	entries, err := host.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	var files []string
	for _, e := range entries {
		// Opening a pipe would block.
		if (e.Type().IsRegular() || e.Type() == fs.ModeSymlink) && (extensions == nil || slices.Contains(extensions, path.Ext(e.Name()))) {
			files = append(files, path.Join(dir, e.Name()))
		}
	}
	return files, err
}

// cniConfig is the part of a network's file that is read. The rest may hold the
// credentials of a network add-on.
type cniConfig struct {
	Name       string      `json:"name,omitempty"`
	Type       string      `json:"type,omitempty"`
	Plugins    []cniPlugin `json:"plugins,omitempty"`
	OnlyInline bool        `json:"loadOnlyInlinedPlugins,omitempty"`
}

type cniPlugin struct {
	Type string `json:"type"`
}

// readCNINetwork returns the name of the network that a file configures.
func readCNINetwork(host fingerprint.Host, file string) (string, error) {
	content, err := host.ReadRedacted(file, func(content []byte) []byte {
		config, err := parseCNIConfig(content)
		if err != nil {
			return []byte("malformed")
		}
		kept, _ := json.Marshal(config) // What was decoded can be encoded.
		return kept
	})
	if err != nil {
		return "", err
	}
	config, err := parseCNIConfig(content)
	switch {
	case err != nil:
		return "", err
	case !validCNIName(config.Name):
		return "", fmt.Errorf(`the name %.80q must start with a letter or a digit, and hold only those, "_", "." and "-"`, config.Name)
	case path.Ext(file) != ".conflist" && config.Type == "" && len(config.Plugins) > 0:
		return "", errors.New("a list of plugins belongs in a file named *.conflist")
	case path.Ext(file) != ".conflist" && config.Type == "":
		return "", errors.New(`the plugin has no "type"`)
	case path.Ext(file) != ".conflist":
		return config.Name, nil
	case config.Name == "":
		return "", errors.New(`the network has no "name"`)
	}
	if i := slices.Index(config.Plugins, cniPlugin{}); i >= 0 {
		return "", fmt.Errorf(`plugins[%d] has no "type"`, i)
	}
	if len(config.Plugins) > 0 {
		return config.Name, nil
	}
	// The plugins may be files in a directory named after the network.
	var beside []string
	if !config.OnlyInline {
		beside, err = cniFiles(host, path.Join(path.Dir(file), config.Name), ".conf")
	}
	if err == nil && len(beside) == 0 {
		err = errors.New(`the network has no "plugins"`)
	}
	for _, plugin := range beside {
		if _, err := readCNINetwork(host, plugin); err != nil {
			return "", fmt.Errorf("%s: %w", show.Safe(plugin), err)
		}
	}
	return config.Name, err
}

// validCNIName reports whether name is empty, or one that CNI lets a container
// join. Such a name is also safe as part of a path.
func validCNIName(name string) bool {
	for i, r := range name {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune("_.-", r)) {
			return false
		}
	}
	return true
}

func parseCNIConfig(content []byte) (config cniConfig, _ error) {
	content, err := text.Read(bytes.NewReader(content), maxCNIConfig)
	if err != nil {
		return config, err
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return config, errors.New("the file is empty")
	}
	at := func(offset int64, reason string) error {
		line, column := text.Position(content, int(offset)-1)
		return fmt.Errorf("line %d, column %d: %s", line, column, reason)
	}
	err = json.Unmarshal(content, &config)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return config, at(e.Offset, e.Error())
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return config, at(e.Offset, fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(e.Field, "the file"), e.Value))
	}
	return config, err
}
