package probes

import "fmt"

// A SettingError is one mistake in [Settings].
type SettingError struct {
	// Path names the setting by its JSON keys, such as "network.family".
	Path string
	// Reason says what is wrong, and what would be right.
	Reason string
}

func (e *SettingError) Error() string { return e.Path + ": " + e.Reason }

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
