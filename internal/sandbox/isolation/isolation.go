// Package isolation runs the current program again inside Linux namespaces of its own, where
// it can run a kubelet and change nothing on the host. The program runs three times:
//
//  1. On the host, it makes a scratch folder, and removes it at the end.
//  2. As the real root, with its own mounts and no network, it prepares what needs the user's files.
//  3. Confined, it does its work. Its root user is an unprivileged one on the host.
//
// When the first process ends, the kernel ends all the others.
package isolation

import (
	"errors"
	"os"
)

// ErrUnavailable means that this machine or user cannot make the namespaces.
var ErrUnavailable = errors.New("this machine cannot isolate a node")

const (
	stageVariable   = "GITOPSCTL_ISOLATION_STAGE"
	scratchVariable = "GITOPSCTL_ISOLATION_SCRATCH"

	preparing = "preparing"
	confined  = "confined"
)

// Job is the work of an isolated program.
type Job struct {
	// Prepare can read the user's files. What it leaves in dir, Work can read.
	Prepare func(dir string) error
	// Shared maps environment variables to the files or folders that Work needs, which it may otherwise
	// be unable to reach. In Work, each variable holds the path of a read-only copy.
	Shared map[string]string
	// Writable are folders within the shared ones. Work gets an empty folder in place of each.
	Writable []string
	// Work returns the program's exit code.
	Work func(dir string) int
}

// Confined reports whether this process is the one that does a Job's Work.
func Confined() bool { return os.Getenv(stageVariable) == confined }
