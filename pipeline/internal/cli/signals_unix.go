//go:build unix

package cli

import (
	"os"
	"syscall"
)

var checkpointSignals = []os.Signal{syscall.SIGUSR1}
