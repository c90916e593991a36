package process

import (
	"os/exec"
	"syscall"
)

// tieToParent also gives the child its own group, so that Ctrl-C reaches only the parent.
func tieToParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig, cmd.SysProcAttr.Setpgid = syscall.SIGKILL, true
}
