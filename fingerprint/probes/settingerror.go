package probes

import (
	"fmt"

	"github.com/muster/muster/internal/jsondoc"
)

// A SettingError is one mistake in [Settings].
type SettingError struct {
	// Line and Column count from 1, and are 0 unless the mistake is in the text of
	// a file.
	Line, Column int
	// Path names the setting by its JSON keys, such as "network.family".
	Path string
	// Reason says what is wrong, and what would be right.
	Reason string
}

func (e *SettingError) Error() string { return (*jsondoc.Error)(e).Error() }

// checkSetting returns a SettingError unless ok.
func checkSetting(ok bool, path, format string, args ...any) error {
	if ok {
		return nil
	}
	return &SettingError{Path: path, Reason: fmt.Sprintf(format, args...)}
}

func notNegative[N int | int64](path string, n N) error {
	return checkSetting(n >= 0, path, "%d is negative; leave it 0 to have it detected", n)
}
