package pods

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

const (
	buildah   = "/usr/bin/buildah"
	busybox   = "/bin/busybox"
	catatonit = "/usr/bin/catatonit"

	shellImage = sandbox.Registry + "/shell:latest"
	// dockerfileImage is built from the Dockerfile, and releaseImage as make image builds it.
	dockerfileImage = sandbox.Registry + "/dockerfile:latest"
	releaseImage    = sandbox.Registry + "/image:latest"

	withShell = "FROM scratch\nCOPY busybox /bin/\nRUN [\"/bin/busybox\", \"--install\", \"-s\", \"/bin\"]\n"
)

// recipes are the small images. Nothing can be pulled here, so the last two stand in for the Dockerfile's bases.
var recipes = []struct{ name, dockerfile string }{
	{"pause", "FROM scratch\nCOPY catatonit /\nUSER 65535\nENTRYPOINT [\"/catatonit\", \"-P\"]\n"},
	{"shell", withShell},
	{"docker.io/library/golang:1.26", withShell + "RUN mkdir /tmp\nENV PATH=/goroot/bin:/bin GOMODCACHE=/gomodcache GOCACHE=/gocache GOPROXY=off\n"},
	{"gcr.io/distroless/static-debian12:nonroot", "FROM scratch\nCOPY passwd /etc/\nUSER 65532\n"},
}

// buildImages leaves an OCI layout in dir for each image that pods run.
func buildImages(dir string) error {
	files := filepath.Join(dir, "context")
	goEnv, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE").Output()
	if err := errlist.Join(err, os.Mkdir(files, 0o755)); err != nil {
		return err
	}
	errs := []error{
		run("cp", "--dereference", busybox, catatonit, files),
		os.WriteFile(filepath.Join(files, "passwd"), []byte("nonroot:x:65532:65532::/home/nonroot:/sbin/nologin\n"), 0o644),
	}
	for _, recipe := range recipes {
		errs = append(errs, os.WriteFile(filepath.Join(files, "Dockerfile"), []byte(recipe.dockerfile), 0o644), build(recipe.name, files))
	}
	if err := errlist.Join(errs...); err != nil {
		return err
	}
	goDirs := strings.Split(string(goEnv), "\n")
	if err := build("dockerfile", "--volume", goDirs[0]+":/goroot:ro", "--volume", goDirs[1]+":/gomodcache", "--volume", goDirs[2]+":/gocache", "../.."); err != nil {
		return err
	}
	for _, name := range []string{"pause", "shell", "dockerfile"} {
		errs = append(errs, run(buildah, "push", name, "oci:"+filepath.Join(dir, name)+":latest"))
	}
	// The release's image gets the binary that the Dockerfile has just built, which saves linking it again.
	copyBinary := `cp "$(buildah mount "$(buildah from dockerfile)")/gitopsctl" "$0"`
	return errlist.Join(append(errs, run("sh", "-c", copyBinary, filepath.Join(dir, "gitopsctl-linux-"+runtime.GOARCH)),
		run("go", "run", "../../cmd/image", "-dist", dir), run("chmod", "-R", "a+rX", dir))...)
}

func build(name string, args ...string) error {
	return run(buildah, append([]string{"build", "--pull-never", "--tag", name}, args...)...)
}

func run(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "STORAGE_DRIVER=vfs", "BUILDAH_ISOLATION=chroot")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func pushImages(ctx context.Context, dir string) error {
	for _, image := range []string{sandbox.PauseImage, shellImage, dockerfileImage, releaseImage} {
		repository, err := remote.NewRepository(image)
		if err != nil {
			return err
		}
		repository.PlainHTTP = true
		layout, err := oci.NewFromFS(ctx, os.DirFS(filepath.Join(dir, repository.Reference.Repository)))
		if err == nil {
			_, err = oras.Copy(ctx, layout, "latest", repository, "", oras.DefaultCopyOptions)
		}
		if err != nil {
			return fmt.Errorf("pushing %s: %w", image, err)
		}
	}
	return nil
}
