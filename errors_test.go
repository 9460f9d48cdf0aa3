package muster_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/muster/muster"
)

func TestFieldError(t *testing.T) {
	long := strings.Repeat("x", 100)
	for want, err := range map[string]*muster.FieldError{
		"the file is empty":                    {Reason: "the file is empty"},
		"line 3: not valid YAML":               {Line: 3, Reason: "not valid YAML"},
		`line 3, column 7: a\x1b[0]: is empty`: {Line: 3, Column: 7, Path: "a\x1b[0]", Reason: "is empty"},
		`port: "8\n" is no number`:             {Path: "port", Value: "8\n", Reason: "is no number"},
		`"` + long + `"... is long`:            {Value: long + "x", Reason: "is long"},
	} {
		if got := err.Error(); got != want {
			t.Errorf("Error() = %s, want %s", got, want)
		}
	}
	if err := errors.Join(&muster.FieldError{Err: muster.ErrLimit}); !errors.Is(err, muster.ErrLimit) {
		t.Error("the cause is lost")
	}
}
