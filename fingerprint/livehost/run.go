package livehost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/fingerprint"
)

// pipeGrace is how long a program's children may hold its output open after it
// has ended.
const pipeGrace = 250 * time.Millisecond

func run(ctx context.Context, c fingerprint.Command) (fingerprint.Output, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limit := cmp.Or(max(c.Limit, 0), fingerprint.DefaultLimit)
	stdout, stderr := &boundedOutput{limit: limit, stop: stop}, &boundedOutput{limit: limit, stop: stop}

	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}, c.Env...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.WaitDelay = pipeGrace
	killChildrenToo(cmd)

	err := cmd.Run()
	var exited *exec.ExitError
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		err = fs.ErrNotExist
	case err == nil, errors.As(err, &exited), errors.Is(err, exec.ErrWaitDelay):
		return fingerprint.Output{Stdout: stdout.text.String(), Stderr: stderr.text.String(), ExitCode: cmd.ProcessState.ExitCode()}, nil
	}
	return fingerprint.Output{}, fmt.Errorf("run %s: %w", c.Path, err)
}

// A boundedOutput stops the program that writes too much to it.
type boundedOutput struct {
	text  strings.Builder
	limit int64
	stop  context.CancelCauseFunc
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	if int64(b.text.Len()+len(p)) > b.limit {
		err := fmt.Errorf("its output is %w of %d bytes", muster.ErrLimit, b.limit)
		b.stop(err)
		return 0, err
	}
	return b.text.Write(p)
}
