package sandbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OwnKubeletLabel keeps the shared kwok away from a node and its pods.
const OwnKubeletLabel = "sandbox.gitopsctl.io/own-kubelet"

//go:embed stages.yaml
var stages []byte

// Node returns a large Linux worker node, to adjust and pass to AddNode.
func Node(name string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("64"),
		corev1.ResourceMemory:           resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("250"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			"node-role.kubernetes.io/worker": "",
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room.DeepCopy()},
	}
}

func (s *Sandbox) addFirstNodes(ctx context.Context) error {
	for i := range s.options.Nodes {
		if err := s.AddNode(ctx, Node(fmt.Sprintf("node-%d", i+1))); err != nil {
			return err
		}
	}
	return nil
}

// AddNode creates a node and, if controllers run, waits until it is Ready.
func (s *Sandbox) AddNode(ctx context.Context, node *corev1.Node) error {
	if _, err := s.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil || s.options.NoControllers {
		return err
	}
	return s.awaitNode(ctx, node.Name)
}

func (s *Sandbox) awaitNode(ctx context.Context, name string) error {
	return s.await(ctx, "node "+name, func(ctx context.Context) error {
		live, err := s.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(live.Status.Conditions, isReady) {
			return errors.New("it is not Ready")
		}
		return err
	})
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// AddKillableNode adds a node with a kwok of its own, since a shared one would
// go on renewing the node's lease. After kill the node is silent, and counts as
// lost once Options.NodeGracePeriod has passed.
func (s *Sandbox) AddKillableNode(ctx context.Context, node *corev1.Node) (kill func(), err error) {
	node = node.DeepCopy()
	metav1.SetMetaDataLabel(&node.ObjectMeta, OwnKubeletLabel, "true")
	name := "kwok-" + node.Name
	if err := s.runKubelet(ctx, name, "--manage-single-node="+node.Name); err != nil {
		return nil, err
	}
	return func() { s.kill(name) }, s.AddNode(ctx, node)
}

func (s *Sandbox) runKubelet(ctx context.Context, name, whichNodes string) error {
	lease := max(1, int(s.options.NodeGracePeriod.Seconds()*2/3))
	// Endpoints may not be on loopback. Nothing dials these addresses, which are from ranges reserved for tests.
	return s.startProgram(ctx, name, "kwok", whichNodes, "--kubeconfig="+s.Kubeconfig, "--config="+s.path("stages.yaml"),
		"--cidr=198.18.0.1/15", "--node-ip=192.0.2.1", fmt.Sprintf("--node-lease-duration-seconds=%d", lease))
}
