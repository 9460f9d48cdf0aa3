package export

import (
	"errors"

	"github.com/muster/muster"
)

// Reason returns the first fault in an error from compiling, without its path,
// which is not a path of the file that the rule came from.
func Reason(err error) string {
	if e, ok := errors.AsType[*muster.FieldError](err); ok {
		return e.Reason
	}
	return err.Error()
}
