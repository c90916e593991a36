package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
)

const (
	// waitTimeout bounds each wait. It is reached only when something is broken, so it allows for a very busy
	// machine.
	waitTimeout = 5 * time.Minute
	// logTail is how many bytes of a dead program's log go into the error.
	logTail = 3000

	apiServer = "kube-apiserver"
)

// EtcdURL is the address of etcd's client API, for tests that go around the API server.
func (s *Sandbox) EtcdURL() string { return "http://" + s.slot.address(etcdPort) }

func (s *Sandbox) startEtcd(ctx context.Context) error {
	client, peer := s.EtcdURL(), "http://"+s.slot.address(etcdPeerPort)
	err := s.startProgram(ctx, "etcd", "etcd",
		"--data-dir="+s.path("etcd"), "--unsafe-no-fsync", "--log-level=warn", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	return s.awaitListener(ctx, "tcp", s.slot.address(etcdPort))
}

// StopAPIServer kills the API server, as a crash would.
func (s *Sandbox) StopAPIServer() { s.kill(apiServer) }

// StartAPIServer starts the API server again after StopAPIServer, and waits until it is ready.
func (s *Sandbox) StartAPIServer(ctx context.Context) error {
	// Without this plug-in a new node takes pods at once, not at the node controller's next round.
	disabled := "TaintNodesByCondition"
	if s.options.NoControllers {
		disabled += ",ServiceAccount" // nothing would create the default account
	}
	args := []string{
		"--etcd-servers=" + s.EtcdURL(),
		"--secure-port=" + strconv.Itoa(s.slot.port(apiPort)),
		"--tls-cert-file=" + s.path("serving.crt"), "--tls-private-key-file=" + s.path("serving.key"),
		"--client-ca-file=" + s.path("ca.crt"), "--token-auth-file=" + s.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path("accounts.key"), "--service-account-signing-key-file=" + s.path("accounts.key"),
		"--requestheader-client-ca-file=" + s.path("front-ca.crt"), "--requestheader-allowed-names=front-proxy-client",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + s.path("front.crt"), "--proxy-client-key-file=" + s.path("front.key"),
		"--allow-privileged", "--disable-admission-plugins=" + disabled,
	}
	if err := s.startProgram(ctx, apiServer, apiServer, slices.Concat(args, s.networkArgs(), s.options.APIServerArgs)...); err != nil {
		return err
	}
	return s.await(ctx, "the API server", func(ctx context.Context) error {
		if err := s.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		_, err := s.Client.CoreV1().Services("default").Get(ctx, "kubernetes", metav1.GetOptions{})
		return err
	})
}

// networkArgs say where the API server listens, and how it reaches Services and kubelets.
func (s *Sandbox) networkArgs() []string {
	if s.options.RealNode {
		return []string{
			"--bind-address=" + HostAddress, "--advertise-address=" + HostAddress, "--service-cluster-ip-range=" + routedServiceRange,
			"--kubelet-preferred-address-types=InternalIP",
			"--kubelet-client-certificate=" + s.path("serving.crt"), "--kubelet-client-key=" + s.path("serving.key"),
		}
	}
	return []string{
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--service-cluster-ip-range=" + s.slot.serviceRange(), "--endpoint-reconciler-type=none",
		// No node has such an address, so logs and exec fail rather than dial one.
		"--kubelet-preferred-address-types=ExternalDNS",
	}
}

func (s *Sandbox) startControllers(ctx context.Context) error {
	if s.options.NoControllers {
		return nil
	}
	common := []string{"--kubeconfig=" + s.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000"}
	err := errlist.Join(
		s.startProgram(ctx, "kube-controller-manager", "kube-controller-manager", append([]string{
			"--service-account-private-key-file=" + s.path("accounts.key"), "--root-ca-file=" + s.path("ca.crt"),
			"--node-monitor-grace-period=" + s.options.NodeGracePeriod.String(),
			"--node-monitor-period=" + min(5*time.Second, s.options.NodeGracePeriod/6).String(),
		}, common...)...),
		s.startProgram(ctx, "kube-scheduler", "kube-scheduler", common...),
		s.runKubelet(ctx, "kwok", "--manage-nodes-with-label-selector=!"+OwnKubeletLabel))
	if err != nil {
		return err
	}
	return s.AwaitNamespace(ctx, "default")
}

// AwaitNamespace waits until a new namespace takes pods.
func (s *Sandbox) AwaitNamespace(ctx context.Context, name string) error {
	if s.options.NoControllers {
		return nil
	}
	return s.await(ctx, "the default ServiceAccount of "+name, func(ctx context.Context) error {
		_, err := s.Client.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// startProgram starts a program under a name, which is also that of its log.
func (s *Sandbox) startProgram(ctx context.Context, name, program string, args ...string) error {
	path, err := programs.Path(ctx, program)
	if err != nil {
		return err
	}
	return s.startCommand(name, exec.Command(path, args...))
}

// startCommand runs a command until the sandbox stops.
func (s *Sandbox) startCommand(name string, cmd *exec.Cmd) error {
	log, err := os.OpenFile(s.path(name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// A bare environment keeps the user's proxies and kwok settings out. GOGC trades memory for CPU.
	cmd.Env = []string{"HOME=" + s.Dir, "GOGC=200", "PATH=" + SystemPath}
	p, err := process.Start(cmd)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[name] = p
	return nil
}

func (s *Sandbox) kill(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.running[name]; p != nil {
		p.Kill()
		delete(s.running, name)
	}
}

// await polls until check passes. It gives up early if a program has died.
func (s *Sandbox) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if died := s.exitedProgram(); died != nil {
			return fmt.Errorf("waiting for %s: %w", what, died)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func (s *Sandbox) awaitListener(ctx context.Context, network, address string) error {
	return s.await(ctx, "a server at "+address, func(context.Context) error {
		conn, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// exitedProgram returns an error that describes a program which has exited by itself, or nil.
func (s *Sandbox) exitedProgram() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, p := range s.running {
		select {
		case <-p.Done():
			log, _ := os.ReadFile(s.path(name + ".log")) // the exit status alone still helps
			return fmt.Errorf("%s ended (%s):\n%s", name, p.Wait(), log[max(0, len(log)-logTail):])
		default:
		}
	}
	return nil
}
