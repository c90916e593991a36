package renderpool

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

// startConnected starts a worker with pipes as its standard input and output.
func startConnected(cmd *exec.Cmd) (connection, error) {
	workerIn, out, err := os.Pipe()
	if err != nil {
		return connection{}, err
	}
	defer workerIn.Close()
	in, workerOut, err := os.Pipe()
	if err != nil {
		out.Close()
		return connection{}, err
	}
	defer workerOut.Close()
	ours := connection{in: in, out: out}
	cmd.Stdin, cmd.Stdout = workerIn, workerOut
	if err := cmd.Start(); err != nil {
		ours.close()
		return connection{}, err
	}
	return ours, nil
}

// parentConnection returns the worker's end of the connection.
func parentConnection() connection { return connection{in: os.Stdin, out: os.Stdout} }

// cpuTime returns the CPU time that this process has used.
func cpuTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()                               // this never fails
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user) // nor does this, for the current process
	duration := func(t syscall.Filetime) time.Duration {
		return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100 * time.Nanosecond
	}
	return duration(kernel) + duration(user)
}
