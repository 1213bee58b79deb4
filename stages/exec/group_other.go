//go:build !unix

package exec

import "os/exec"

// runAsGroup has no process groups here: cancelling kills the program alone.
func runAsGroup(cmd *exec.Cmd, _ string) error { return cmd.Run() }
