package controller_test

import (
	"fmt"
	"strings"
	"testing"
)

// dependent is a ConfigMap that is not written until another object is healthy.
func dependent(name, kindAndName string) string {
	annotation := fmt.Sprintf("annotations: {config.kubernetes.io/depends-on: /namespaces/$NS/%s}, ", kindAndName)
	return strings.Replace(configMap(name, "1"), "metadata: {", "metadata: {"+annotation, 1)
}

// loadBalancer is a Service that is not healthy until a test gives it an address.
func loadBalancer(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Service\nmetadata: {name: %s, namespace: $NS}\nspec: {type: LoadBalancer, ports: [{port: 80}]}\n", name)
}

func TestAnObjectThatIsWrittenDuringAWaitIsRepaired(t *testing.T) {
	t.Parallel()
	for name, others := range map[string]string{
		"in a new step": "",
		// This chain takes the sync past the step of late before the wait begins.
		"in an earlier step": configMap("a", "1") + dependent("b", "ConfigMap/a") + dependent("c", "ConfigMap/b") + dependent("d", "ConfigMap/c"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.commit(map[string]string{"a.yaml": loadBalancer("slow") + loadBalancer("stuck") + dependent("late", "Service/slow") + others})
			w.startController()
			u := w.create("app", "--timeout", "1h", "--interval", "1h")
			u.await("Progressing", "waiting for Service "+w.ns+"/slow")
			w.Kubectl(t, "patch", "service", "slow", "-n", w.ns, "--subresource=status", "--type=merge",
				"-p", `{"status":{"loadBalancer":{"ingress":[{"hostname":"lb.example.com"}]}}}`)
			w.awaitValue("late", "1")

			w.tamper("late")
			w.awaitValue("late", "1")
			u.await("Progressing", "waiting for Service "+w.ns+"/stuck")
		})
	}
}
