package fingerprint

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

// A fileKind is the type of a file, as a recording names it.
type fileKind string

func kindOf(mode fs.FileMode) fileKind {
	switch mode.Type() {
	case 0:
		return "file"
	case fs.ModeDir:
		return "dir"
	case fs.ModeSymlink:
		return "link"
	case fs.ModeSocket:
		return "socket"
	case fs.ModeNamedPipe:
		return "pipe"
	case fs.ModeDevice:
		return "block"
	case fs.ModeDevice | fs.ModeCharDevice:
		return "char"
	}
	return "other"
}

func (k fileKind) mode() fs.FileMode {
	for _, mode := range []fs.FileMode{0, fs.ModeDir, fs.ModeSymlink, fs.ModeSocket, fs.ModeNamedPipe, fs.ModeDevice, fs.ModeDevice | fs.ModeCharDevice} {
		if kindOf(mode) == k {
			return mode
		}
	}
	return fs.ModeIrregular
}

type tapedInfo struct {
	Kind fileKind `json:"kind"`
	Perm uint32   `json:"perm,omitempty"`
	Size int64    `json:"size,omitempty"`
}

func tapeInfo(info fs.FileInfo) tapedInfo {
	return tapedInfo{kindOf(info.Mode()), uint32(info.Mode().Perm()), info.Size()}
}

type fileInfo struct {
	name string
	info tapedInfo
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.info.Kind.mode() | fs.FileMode(i.info.Perm).Perm() }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i fileInfo) Sys() any           { return nil }

// A dirEntry asks its file system for details, so that they are recorded.
type dirEntry struct {
	fsys      fs.FS
	dir, name string
	kind      fileKind
}

func (e dirEntry) Name() string               { return e.name }
func (e dirEntry) IsDir() bool                { return e.Type().IsDir() }
func (e dirEntry) Type() fs.FileMode          { return e.kind.mode() }
func (e dirEntry) Info() (fs.FileInfo, error) { return fs.Lstat(e.fsys, path.Join(e.dir, e.name)) }

func dirEntries(fsys fs.FS, dir string, kinds map[string]fileKind) []fs.DirEntry {
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		entries = append(entries, dirEntry{fsys, dir, name, kinds[name]})
	}
	return entries
}

// A wholeFS reads files and directories at one go, as a tape holds them.
type wholeFS interface {
	fs.StatFS
	fs.ReadFileFS
	fs.ReadDirFS
}

func openWhole(fsys wholeFS, name string) (fs.File, error) {
	info, err := fsys.Stat(name)
	if err != nil {
		return nil, err
	}
	f := &wholeFile{info: info}
	var data []byte
	if info.IsDir() {
		f.entries, err = fsys.ReadDir(name)
	} else {
		data, err = fsys.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	f.Reset(data)
	return f, nil
}

type wholeFile struct {
	bytes.Reader
	info    fs.FileInfo
	entries []fs.DirEntry // those not yet returned
}

func (f *wholeFile) Stat() (fs.FileInfo, error) { return f.info, nil }

func (f *wholeFile) Close() error { return nil }

func (f *wholeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	next := f.entries[:n:n]
	f.entries = f.entries[n:]
	return next, nil
}
