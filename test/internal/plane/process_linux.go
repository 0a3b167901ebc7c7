package plane

import "syscall"

// dieWithParent covers a test that panics or times out, which runs no clean-up.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
