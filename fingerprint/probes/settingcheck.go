package probes

import (
	"fmt"

	"github.com/muster/muster"
)

// checkSetting returns a muster.FieldError unless ok.
func checkSetting(ok bool, path, format string, args ...any) error {
	if ok {
		return nil
	}
	return &muster.FieldError{Path: path, Reason: fmt.Sprintf(format, args...)}
}

func notNegative[N int | int64](path string, n N) error {
	return checkSetting(n >= 0, path, "%d is negative; leave it 0 to have it detected", n)
}
