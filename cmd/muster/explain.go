package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
)

func explainCommand() command {
	return command{name: "explain", summary: "Not built yet", setup: func(*pflag.FlagSet) action {
		return func(context.Context, *console, []string) (status, error) {
			return statusError, errors.ErrUnsupported
		}
	}}
}
