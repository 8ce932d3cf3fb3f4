package testenv

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test that is killed or times out, and so runs no clean-up.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
