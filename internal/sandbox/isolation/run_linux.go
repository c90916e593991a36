package isolation

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
)

const (
	// hostRoot is the host's id of the confined root user. It owns nothing, so it cannot write sysctls or cgroups.
	hostRoot = 100_000
	// initProgram is the first confined process. It reaps the processes that containerd's shims leave.
	initProgram = "/usr/bin/catatonit"

	preparingNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID
	confinedNamespaces  = preparingNamespaces | unix.CLONE_NEWUSER | unix.CLONE_NEWCGROUP | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
)

// Run does the part of a job that falls to this process, and returns its exit code. Call it first thing, from main or TestMain.
func Run(job Job) (code int, err error) {
	scratch := os.Getenv(scratchVariable)
	switch os.Getenv(stageVariable) {
	case preparing:
		return prepareAndConfine(job, scratch)
	case confined:
		if err := mountPrivateFolders(filepath.Join(scratch, "confined")); err != nil {
			return 0, err
		}
		// The kubelet needs the mounts that it makes for pods to reach containerd's own namespaces.
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
			return 0, fmt.Errorf("sharing the mounts: %w", err)
		}
		return job.Work(filepath.Join(scratch, "prepared")), nil
	}
	return startFromHost()
}

func startFromHost() (code int, err error) {
	if os.Geteuid() != 0 {
		return 0, fmt.Errorf("%w: it needs root, to map a range of user ids", ErrUnavailable)
	}
	if output, err := confinedCommand("/bin/mount", "-t", "proc", "proc", "/proc").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: a trial of the namespaces and of %s failed: %w %s", ErrUnavailable, initProgram, err, output)
	}
	// TMPDIR may be out of the confined user's reach.
	scratch, err := os.MkdirTemp("/tmp", "gitopsctl-isolated-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errlist.Join(err, os.RemoveAll(scratch)) }()
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: preparingNamespaces}
	cmd.Env = append(os.Environ(), stageVariable+"="+preparing, scratchVariable+"="+scratch)
	return runToEnd(cmd)
}

func prepareAndConfine(job Job, scratch string) (code int, err error) {
	prepared, own, self := filepath.Join(scratch, "prepared"), filepath.Join(scratch, "confined"), filepath.Join(scratch, "program")
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("making the mounts private: %w", err)
	}
	if err := errlist.Join(mountPrivateFolders(filepath.Join(scratch, "preparing")), os.Mkdir(prepared, 0o755)); err != nil {
		return 0, err
	}
	if err := job.Prepare(prepared); err != nil {
		return 0, err
	}
	executable, err := os.Executable()
	errs := []error{err, os.Chmod(scratch, 0o755), makeOwnFolder(own), bindReadOnly(executable, self)}
	cmd := confinedCommand(self, os.Args[1:]...)
	cmd.Dir, cmd.Env = own, append(os.Environ(), stageVariable+"="+confined, "HOME="+own, "TMPDIR="+own)
	for variable, path := range job.Shared {
		shared := filepath.Join(scratch, variable)
		errs, cmd.Env = append(errs, bindReadOnly(path, shared)), append(cmd.Env, variable+"="+shared)
		for i, writable := range job.Writable {
			if within, isWithin := strings.CutPrefix(writable, path+"/"); isWithin {
				empty := filepath.Join(scratch, fmt.Sprint("writable-", i))
				errs = append(errs, os.MkdirAll(writable, 0o700), makeOwnFolder(empty), bind(empty, filepath.Join(shared, within)))
			}
		}
	}
	if err := errlist.Join(errs...); err != nil {
		return 0, err
	}
	return runToEnd(cmd)
}

func confinedCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(initProgram, append([]string{"--", program}, args...)...)
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: hostRoot, Size: 65536}}
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{
		Cloneflags: confinedNamespaces, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
	}
	return cmd
}

// runToEnd kills the command on an interrupt, so that the caller still gets to tidy up.
func runToEnd(cmd *exec.Cmd) (code int, err error) {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	p, err := process.Start(cmd)
	if err != nil {
		return 0, err
	}
	select {
	case <-interrupted:
		p.Kill()
	case <-p.Done():
	}
	return p.Wait().ExitCode(), nil
}

// mountPrivateFolders hides the places where container tools keep their state, behind folders in dir.
func mountPrivateFolders(dir string) error {
	errs := []error{unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=755")}
	for _, hidden := range []string{"/var/lib", "/var/log", "/var/tmp"} {
		private := filepath.Join(dir, hidden)
		errs = append(errs, os.MkdirAll(private, 0o755), bind(private, hidden))
	}
	return errlist.Join(errs...)
}

func makeOwnFolder(path string) error {
	return errlist.Join(os.Mkdir(path, 0o755), os.Chown(path, hostRoot, hostRoot))
}

func bind(from, to string) error {
	if err := unix.Mount(from, to, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting %s at %s: %w", from, to, err)
	}
	return nil
}

// bindReadOnly also creates the mount point.
func bindReadOnly(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(to, 0o755)
	} else {
		err = os.WriteFile(to, nil, 0o755)
	}
	return errlist.Join(err, bind(from, to), unix.Mount("", to, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
}
