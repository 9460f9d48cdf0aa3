package livehost

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/fingerprint"
)

// rootFS is os.DirFS("/"), except that a name may start with a Windows drive,
// and that opening a named pipe does not block.
type rootFS struct{}

func osPath(op, name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	if filepath.VolumeName(name) == "" {
		name = "/" + name
	}
	return filepath.FromSlash(name), nil
}

func onPath[T any](op, name string, do func(path string) (T, error)) (T, error) {
	path, err := osPath(op, name)
	if err != nil {
		var none T
		return none, err
	}
	result, err := do(path)
	return result, asAbsence(err)
}

func (rootFS) Open(name string) (fs.File, error) { return onPath("open", name, open) }

func (rootFS) ReadDir(name string) ([]fs.DirEntry, error) { return onPath("readdir", name, os.ReadDir) }

func (rootFS) Stat(name string) (fs.FileInfo, error) { return onPath("stat", name, os.Stat) }

func (rootFS) Lstat(name string) (fs.FileInfo, error) { return onPath("lstat", name, os.Lstat) }

func (rootFS) ReadLink(name string) (string, error) { return onPath("readlink", name, os.Readlink) }

// volume describes the volume of dir, or of its nearest ancestor that exists.
func volume(ctx context.Context, dir string) (fingerprint.Volume, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return fingerprint.Volume{}, err
	}
	for {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil {
			return volumeAt(ctx, resolved)
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return fingerprint.Volume{}, err
		}
		dir = filepath.Dir(dir)
	}
}
