package exec

import "syscall"

// groupAttributes also covers the moment before the watchdog knows the group.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
