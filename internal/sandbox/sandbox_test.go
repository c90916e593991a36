package sandbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.MainWith(m, sandbox.Options{Nodes: 1, NodeGracePeriod: 6 * time.Second})
}

func describe(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			words = append(words, "ready")
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Waiting != nil {
			words = append(words, c.State.Waiting.Reason)
		}
	}
	return strings.Join(words, " ")
}

func TestPodsBehaveAsAsked(t *testing.T) {
	c := sandboxtest.Shared(t)
	pods := c.Client.CoreV1().Pods(c.Namespace(t))
	cases := []struct {
		image, annotation, value string
		restart                  corev1.RestartPolicy
		want                     string
	}{
		{image: "web", annotation: "start-after", value: "1h", want: "Pending"},
		{image: "job", annotation: "run-for", value: "1h", restart: "Never", want: "Running ready"},
		{image: "job-never-ends", restart: "Never", want: "Running ready"},
		{image: "web", want: "Running ready"},
		{image: "example.com/image-pull-error:1", want: "Pending ImagePullBackOff"},
		{image: "web", annotation: "behavior", value: "crash-loop", want: "Running CrashLoopBackOff"},
		{image: "never-ready", want: "Running"},
		{image: "job-fails", restart: "Never", want: "Failed"},
		{image: "job", annotation: "run-for", value: "100ms", restart: "OnFailure", want: "Succeeded"},
	}
	for i, tc := range cases {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", i)}, Spec: corev1.PodSpec{
			RestartPolicy:  tc.restart,
			InitContainers: []corev1.Container{{Name: "init", Image: "init"}},
			Containers:     []corev1.Container{{Name: "main", Image: tc.image}},
		}}
		if tc.annotation != "" {
			pod.Annotations = map[string]string{"sandbox.gitopsctl.io/" + tc.annotation: tc.value}
		}
		if _, err := pods.Create(t.Context(), pod, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	// All at once, so that the slow pods are seen to stay put while later ones finish.
	sandboxtest.Eventually(t, "the pods", func() error {
		list, err := pods.List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i, tc := range cases {
			if got := describe(&list.Items[i]); got != tc.want {
				return fmt.Errorf("%+v is %s", tc, got)
			}
		}
		return nil
	})
}

func TestServiceAccountsAreBoundByRBAC(t *testing.T) {
	c := sandboxtest.Shared(t)
	namespace := c.Namespace(t)
	kubeconfig, _ := c.As(t, namespace, "default")
	list := func() error {
		_, err := c.TryKubectl(t, "", "--kubeconfig", kubeconfig, "-n", namespace, "get", "configmaps")
		return err
	}
	if err := list(); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Fatalf("with no role: %v", err)
	}
	c.Kubectl(t, "-n", namespace, "create", "rolebinding", "admin", "--clusterrole=cluster-admin", "--serviceaccount="+namespace+":default")
	sandboxtest.Eventually(t, "the role to count", list)
}

func TestProxyRecordsAndInjectsFaults(t *testing.T) {
	c := sandboxtest.Shared(t)
	proxy, namespace := c.Proxy(t), c.Namespace(t)
	configMaps := kubernetes.NewForConfigOrDie(proxy.Config).CoreV1().ConfigMaps(namespace)
	create := func(fault sandbox.Fault) error {
		proxy.Intercept(func(sandbox.Request) sandbox.Fault { return fault })
		_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
		return err
	}
	if err := create(sandbox.Refuse(http.StatusInternalServerError)); !apierrors.IsInternalError(err) {
		t.Errorf("refused: %v", err)
	}
	if err := create(sandbox.DropReply); err == nil {
		t.Error("a dropped reply arrived")
	}
	if err := create(nil); !apierrors.IsAlreadyExists(err) {
		t.Errorf("after a write whose reply was dropped: %v", err)
	}
	if writes := proxy.Writes(); len(writes) != 3 || writes[0].Resource != "configmaps" || writes[0].Namespace != namespace {
		t.Errorf("recorded %v", writes)
	}
}

func TestKilledNodeIsLost(t *testing.T) {
	c := sandboxtest.Shared(t)
	node := sandbox.Node("doomed")
	node.Spec.Unschedulable = true
	c.AddKillableNode(t, node)()
	sandboxtest.Eventually(t, "the node to be lost", func() error {
		live, err := c.Client.CoreV1().Nodes().Get(t.Context(), node.Name, metav1.GetOptions{})
		if err == nil && live.Status.Conditions[0].Status != corev1.ConditionUnknown {
			return fmt.Errorf("its conditions are %v", live.Status.Conditions)
		}
		return err
	})
}

func TestSecondSandboxIsApartAndSurvivesARestart(t *testing.T) {
	first, second := sandboxtest.Shared(t), sandboxtest.New(t, sandbox.Options{NoControllers: true})
	namespace := second.Namespace(t)
	second.StopAPIServer()
	if err := second.StartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	second.Kubectl(t, "get", "namespace", namespace)
	clusterIP := []string{"get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}"}
	if a, b := first.Kubectl(t, clusterIP...), second.Kubectl(t, clusterIP...); a == b || !strings.HasPrefix(b, "127.") {
		t.Errorf("the Service ranges start at %s and %s", a, b)
	}
}
