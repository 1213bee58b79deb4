//go:build !unix

package cli

import "os"

var checkpointSignals []os.Signal
