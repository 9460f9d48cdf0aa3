package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
)

func classCommand() command {
	return command{name: "class", summary: "Not built yet", setup: func(*pflag.FlagSet) action {
		return func(context.Context, *console, []string) (status, error) {
			return statusError, errors.ErrUnsupported
		}
	}}
}
