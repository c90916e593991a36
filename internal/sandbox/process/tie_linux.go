package process

import (
	"os/exec"
	"syscall"
)

// tieToParent also gives the child its own group, so that Ctrl-C reaches only the parent.
func tieToParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
