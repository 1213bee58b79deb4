//go:build !unix

package store

import "os"

func processExists(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}
