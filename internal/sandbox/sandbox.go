// Package sandbox runs a real Kubernetes control plane on loopback: etcd, the
// API server, the controller manager and the scheduler, with kwok for kubelets.
package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/pki"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
)

// Options configure a sandbox. The zero value is a whole control plane with no nodes.
type Options struct {
	// Nodes is how many Linux nodes to add, named node-1, node-2 and so on.
	Nodes int
	// NoControllers runs only etcd and the API server: nothing writes a status or collects garbage.
	NoControllers bool
	// NodeGracePeriod is how long a node may be silent before it counts as lost.
	// The default is long, so that a busy machine loses none.
	NodeGracePeriod time.Duration
	// APIServerArgs are added to the API server's command line.
	APIServerArgs []string
	// RealNode adds a kubelet with containerd, kube-proxy and a registry. Those set sysctls, mounts and
	// firewall rules, so only a process that package isolation has confined can have one, and only once.
	RealNode bool
}

// Sandbox is a running control plane.
type Sandbox struct {
	// Kubeconfig is the path of a kubeconfig file. It, Config and Client are a cluster admin's.
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	// CA signs the API server's certificate. Tests may use it for their webhooks too.
	CA *pki.CA
	// Dir holds the data and the logs, until Stop.
	Dir string

	options Options
	slot    *slot

	mu      sync.Mutex
	running map[string]*process.Process
}

// Start installs the programs if need be, starts them, and returns once the cluster is ready.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	options.NodeGracePeriod = cmp.Or(options.NodeGracePeriod, 10*time.Minute)
	cache, err := programs.CacheDir()
	if err != nil {
		return nil, err
	}
	slot, err := claimSlot(filepath.Join(cache, "run"))
	if err != nil {
		return nil, err
	}
	s := &Sandbox{
		CA:      pki.NewCA("sandbox"),
		Dir:     slot.dir,
		options: options, slot: slot, running: map[string]*process.Process{},
	}
	for _, step := range []func(context.Context) error{s.addBridge, s.writeFiles, s.startEtcd, s.StartAPIServer, s.startControllers, s.addFirstNodes, s.addRealNode} {
		if err := step(ctx); err != nil {
			return nil, errlist.Join(fmt.Errorf("starting the sandbox: %w", err), s.Stop())
		}
	}
	return s, nil
}

// Stop ends every process and removes the data.
func (s *Sandbox) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.running {
		p.Kill()
	}
	clear(s.running)
	return errlist.Join(os.RemoveAll(s.Dir), s.slot.release())
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Sandbox) writeFiles(context.Context) error {
	// The slot's last owner may have been killed before it could tidy up.
	if err := errlist.Join(os.RemoveAll(s.Dir), os.MkdirAll(s.Dir, 0o700)); err != nil {
		return err
	}
	token := rand.Text()
	serving := s.CA.Issue("kube-apiserver", "127.0.0.1", "localhost", HostAddress, kubernetesService)
	frontCA := pki.NewCA("front-proxy")
	front := frontCA.Issue("front-proxy-client")
	for name, content := range map[string][]byte{
		"ca.crt": s.CA.Cert, "serving.crt": serving.Cert, "serving.key": serving.Key,
		"front-ca.crt": frontCA.Cert, "front.crt": front.Cert, "front.key": front.Key,
		"accounts.key": s.CA.Issue("service-accounts").Key,
		"tokens.csv":   []byte(token + ",admin,admin,system:masters\n"),
		"stages.yaml":  stages,
	} {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}
	s.Config = &rest.Config{
		Host: "https://" + s.slot.address(apiPort), BearerToken: token,
		TLSClientConfig: rest.TLSClientConfig{CAData: s.CA.Cert}, QPS: -1,
	}
	if s.options.RealNode {
		s.Config.Host = fmt.Sprintf("https://%s:%d", HostAddress, s.slot.port(apiPort))
	}
	var err error
	if s.Client, err = kubernetes.NewForConfig(s.Config); err != nil {
		return err
	}
	s.Kubeconfig = s.path("kubeconfig")
	return WriteKubeconfig(s.Kubeconfig, s.Config)
}

// Account returns a kubeconfig file and a client configuration with the token of an existing ServiceAccount.
func (s *Sandbox) Account(ctx context.Context, namespace, name string) (kubeconfig string, _ *rest.Config, _ error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	token, err := s.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", nil, err
	}
	config := rest.CopyConfig(s.Config)
	config.BearerToken = token.Status.Token
	kubeconfig = s.path("kubeconfig-" + rand.Text())
	return kubeconfig, config, WriteKubeconfig(kubeconfig, config)
}

// WriteKubeconfig writes the host, authority and token of config as a kubeconfig file.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
