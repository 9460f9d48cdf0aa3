package probes

import (
	"errors"
	"fmt"
	"path"

	"github.com/muster/muster"
)

// checkSetting returns a [*muster.FieldError] unless ok.
func checkSetting(ok bool, setting, format string, args ...any) error {
	if ok {
		return nil
	}
	return &muster.FieldError{Path: setting, Reason: fmt.Sprintf(format, args...)}
}

func notNegative[N int | int64](setting string, n N) error {
	return checkSetting(n >= 0, setting, "%d is negative; leave it 0 to have it detected", n)
}

// checkDir accepts what a Host's file system can name, on any platform.
func checkDir(setting, dir string) error {
	onDrive := len(dir) > 2 && dir[1:3] == ":/"
	return checkSetting(path.IsAbs(dir) || onDrive, setting, "%q is not an absolute path with forward slashes", dir)
}

// checkEach checks the items of a list, each under its own path.
func checkEach[T any](setting string, items []T, check func(setting string, item T) error) error {
	var errs []error
	for i, item := range items {
		errs = append(errs, check(fmt.Sprintf("%s[%d]", setting, i), item))
	}
	return errors.Join(errs...)
}
