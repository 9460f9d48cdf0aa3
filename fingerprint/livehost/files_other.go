//go:build !unix

package livehost

import (
	"errors"
	"io/fs"
	"os"
)

func open(path string) (fs.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func asAbsence(err error) error { return err }

func owns(string) (bool, error) { return false, errors.ErrUnsupported }
