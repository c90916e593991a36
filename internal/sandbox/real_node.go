package sandbox

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/isolation"
)

// The network of a sandbox with a real node. It is in a namespace of its own, so the addresses can be fixed.
const (
	// HostAddress is where pods reach the API server, and any server that a test starts.
	HostAddress        = "10.88.0.1"
	podRange           = "10.88.0.0/16"
	routedServiceRange = "10.96.0.0/16"
	kubernetesService  = "10.96.0.1"

	// Registry is a registry that the real node pulls from, over plain HTTP.
	Registry = HostAddress + ":5000"
	// PauseImage must be in the registry before a pod can start.
	PauseImage = Registry + "/pause:latest"
)

const (
	// SystemPath is the PATH of the sandbox's programs.
	SystemPath = "/usr/sbin:/usr/bin:/sbin:/bin"

	realNodeName     = "real"
	containerdSocket = "/run/containerd/containerd.sock"
)

//go:embed real_node
var realNodeFiles embed.FS

// RealNodeNeeds lists the files that a real node runs. All come from Debian's packages.
var RealNodeNeeds = []string{
	"/usr/bin/containerd", "/usr/sbin/runc", "/usr/lib/cni/bridge", "/usr/sbin/iptables", "/usr/bin/ip", "/usr/bin/docker-registry",
}

// addBridge makes the network. Services are reached through the default route, where kube-proxy's rules catch them.
func (s *Sandbox) addBridge(ctx context.Context) error {
	if !s.options.RealNode {
		return nil
	}
	if !isolation.Confined() {
		return errors.New("a real node would change this machine; start it inside isolation.Run")
	}
	ip := exec.CommandContext(ctx, "ip", "-batch", "-")
	// The bridge has a fixed hardware address, which would otherwise change as pods come and go.
	ip.Stdin = strings.NewReader("link set lo up\nlink add cni0 address 02:00:00:00:00:01 type bridge\n" +
		"address add " + HostAddress + "/16 dev cni0\nlink set cni0 up\nroute add default dev cni0\n")
	if output, err := ip.CombinedOutput(); err != nil {
		return fmt.Errorf("making the bridge: %w\n%s", err, output)
	}
	return nil
}

func (s *Sandbox) addRealNode(ctx context.Context) error {
	if !s.options.RealNode {
		return nil
	}
	err := errlist.Join(s.writeRealNodeFiles(),
		s.startCommand("registry", exec.Command("docker-registry", "serve", s.path("registry.yaml"))),
		s.startCommand("containerd", exec.Command("containerd", "--config", s.path("containerd.toml"))))
	if err != nil {
		return err
	}
	if err := errlist.Join(s.awaitListener(ctx, "tcp", Registry), s.awaitListener(ctx, "unix", containerdSocket)); err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + s.Kubeconfig, "--hostname-override=" + realNodeName}
	err = errlist.Join(
		s.startProgram(ctx, "kubelet", "kubelet", append(common, "--config="+s.path("kubelet.yaml"),
			"--node-ip="+HostAddress, "--node-labels="+OwnKubeletLabel+"=true")...),
		// A user namespace may not set the sysctls for connection tracking.
		s.startProgram(ctx, "kube-proxy", "kube-proxy", append(common, "--masquerade-all", "--conntrack-max-per-core=0",
			"--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0")...))
	if err != nil {
		return err
	}
	return s.awaitNode(ctx, realNodeName)
}

func (s *Sandbox) writeRealNodeFiles() error {
	values := map[string]string{"DIR": s.Dir, "HOST": HostAddress, "PODS": podRange, "REGISTRY": Registry, "PAUSE": PauseImage, "SOCKET": containerdSocket}
	errs := []error{os.Mkdir(s.path("cni"), 0o700)}
	for _, name := range []string{"containerd.toml", "kubelet.yaml", "registry.yaml", "cni/bridge.conflist"} {
		text, err := realNodeFiles.ReadFile("real_node/" + filepath.Base(name))
		expanded := os.Expand(string(text), func(name string) string { return values[name] })
		errs = append(errs, err, os.WriteFile(s.path(name), []byte(expanded), 0o600))
	}
	return errlist.Join(errs...)
}
