package fingerprint

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/muster/muster"
)

// A tapedError is an error as a recording holds it: its text, and what
// [errors.Is] and the methods Timeout and Temporary said of it.
type tapedError struct {
	Message string   `json:"message"`
	Kinds   []string `json:"kinds,omitempty"`
}

type errorKind struct {
	name string
	err  error
}

func errorKinds() []errorKind {
	return []errorKind{
		{"not_exist", fs.ErrNotExist}, {"permission", fs.ErrPermission}, {"invalid", fs.ErrInvalid},
		{"unsupported", errors.ErrUnsupported}, {"too_large", muster.ErrLimit},
		{"deadline", context.DeadlineExceeded}, {"canceled", context.Canceled},
	}
}

func tapeError(err error) *tapedError {
	if err == nil {
		return nil
	}
	e := &tapedError{Message: err.Error()}
	for _, kind := range errorKinds() {
		if errors.Is(err, kind.err) {
			e.Kinds = append(e.Kinds, kind.name)
		}
	}
	var timeout interface{ Timeout() bool }
	if errors.As(err, &timeout) && timeout.Timeout() {
		e.Kinds = append(e.Kinds, "timeout")
	}
	var temporary interface{ Temporary() bool }
	if errors.As(err, &temporary) {
		e.Kinds = append(e.Kinds, map[bool]string{false: "permanent", true: "temporary"}[temporary.Temporary()])
	}
	return e
}

// unanswered stands for a call that has not returned, and may never.
func unanswered() *tapedError {
	return &tapedError{Message: "the host had not answered when the recording ended", Kinds: []string{"deadline", "timeout", "temporary"}}
}

func (e *tapedError) Error() string { return e.Message }

func (e *tapedError) Is(target error) bool {
	return slices.ContainsFunc(errorKinds(), func(kind errorKind) bool {
		return errors.Is(kind.err, target) && slices.Contains(e.Kinds, kind.name)
	})
}

func (e *tapedError) Timeout() bool { return slices.Contains(e.Kinds, "timeout") }

// replayed returns an error that has a Temporary method only if the original had
// one, since that is how a probe knows an errno.
func (e *tapedError) replayed() error {
	if slices.Contains(e.Kinds, "temporary") || slices.Contains(e.Kinds, "permanent") {
		return tapedErrno{e}
	}
	return e
}

type tapedErrno struct{ *tapedError }

func (e tapedErrno) Temporary() bool { return slices.Contains(e.Kinds, "temporary") }
