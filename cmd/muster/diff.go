package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
)

func diffCommand() command {
	return command{name: "diff", summary: "Not built yet", setup: func(*pflag.FlagSet) action {
		return func(context.Context, *console, []string) (status, error) {
			return statusError, errors.ErrUnsupported
		}
	}}
}
