package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

var errInterrupted = errors.New("interrupted")

// signals turns the process's signals into a cancellation, or requests for checkpoints.
type signals struct{ checkpointRequests atomic.Int64 }

// listen returns a context that an interrupt cancels. A second Ctrl-C does not wait for checkpoints.
func (s *signals) listen(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	received := make(chan os.Signal, 4)
	signal.Notify(received, append([]os.Signal{os.Interrupt, syscall.SIGTERM}, checkpointSignals...)...)
	// Listening would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(received, syscall.SIGHUP)
	}
	go func() {
		for kind := range received {
			switch {
			case kind == os.Interrupt && ctx.Err() != nil:
				os.Exit(exitInterrupted)
			case kind == os.Interrupt || kind == syscall.SIGTERM || kind == syscall.SIGHUP:
				cancel(errInterrupted)
			default:
				s.checkpointRequests.Add(1)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(received)
		close(received)
		cancel(nil)
	}
}
