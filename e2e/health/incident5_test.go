package health_test

import (
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	incident5  = "../../examples/incidents/5-dead-aggregated-api/"
	apiService = "apiservice/v1beta1.servicecatalog.k8s.io"
)

// A dead API hinders every controller, so this test has a sandbox of its own.
func TestIncident5DeadAggregatedAPI(t *testing.T) {
	t.Parallel()
	u := unit{Cluster: sandboxtest.New(t, sandbox.Options{Nodes: 2}), t: t, name: "catalog"}
	rbacComesFirst(u)
	kubectlAppliesADeadAPI(u)

	run := u.start(incident5 + "api")
	awaitOutput(t, run, "failing or missing response")
	awaitOutput(t, run, "Service catalog/catalog leads to ready pods")
	u.wantHealth(apiService, "Progressing", "connection refused")

	api := startBackend(t, u.Cluster)
	wantExit(t, run.Wait(), 0)
	u.wantHealth(apiService, "Healthy", "")
	if !api.holdsBroker() {
		t.Fatal("the broker was not applied")
	}

	aDrainWouldTakeItDown(u)
	unreadyBackendIsNotHealthy(u)
	api.hanging.Store(true)
	hangingAPIDoesNotBlockOtherUnits(u, api)
	deadAPIIsUnknownNotMissing(u)
}

func (u unit) plan(source string) plan.Plan {
	u.t.Helper()
	return clitest.JSON[plan.Plan](u.t, clitest.Run(u.t, u.Kubeconfig, "plan", source, "--name", u.name, "-o", "json"))
}

func rbacComesFirst(u unit) {
	steps := map[string]int{}
	for _, change := range u.plan(incident5 + "api").Changes {
		steps[change.Object.Kind] = change.Step
	}
	for _, pair := range [][2]string{{"ClusterRole", "Deployment"}, {"ClusterRoleBinding", "Deployment"}, {"Deployment", "APIService"}, {"APIService", "ClusterServiceBroker"}} {
		if steps[pair[0]] == 0 || steps[pair[0]] >= steps[pair[1]] {
			u.t.Errorf("%s should come before %s: %v", pair[0], pair[1], steps)
		}
	}
}

func kubectlAppliesADeadAPI(u unit) {
	u.kubectl("apply", "-f", incident5+"api/api.yaml", "-f", incident5+"api/rbac.yaml")
	u.kubectl("wait", apiService, "--for", "condition=Available=False", "--timeout", "2m")
	if _, err := u.TryKubectl(u.t, "", "get", "--raw", "/apis/"+catalogAPI); err == nil {
		u.t.Error("the API should be dead")
	}
	u.kubectl("delete", apiService)
}

func aDrainWouldTakeItDown(u unit) {
	node := u.kubectl("get", "pods", "-o", "jsonpath={.items[0].spec.nodeName}")
	forecast := clitest.JSON[plan.Forecast](u.t, clitest.Run(u.t, u.Kubeconfig, "forecast", "--drain", node, "-o", "json"))
	if !slices.ContainsFunc(forecast.Outages, func(o plan.Outage) bool { return o.Object.Kind == "APIService" }) {
		u.t.Errorf("outages: %+v", forecast.Outages)
	}
}

func unreadyBackendIsNotHealthy(u unit) {
	setImage := func(image string) { u.kubectl("set", "image", "deployment/catalog", "apiserver="+image) }
	setImage("crash-loop")
	u.awaitHealth(apiService, "Progressing", "is Available, but its backend is not ready; Service catalog/catalog has no ready pod: pod catalog-")
	u.kubectl("wait", apiService, "--for", "condition=Available", "--timeout", "2m")
	u.kubectl("get", "--raw", "/apis/"+catalogAPI)

	setImage("registry.example.com/catalog:v1")
	u.awaitHealth(apiService, "Healthy", "")
}

func hangingAPIDoesNotBlockOtherUnits(u unit, api *backend) {
	before := api.ours.Load()
	for _, command := range []string{"plan", "sync"} {
		wantExit(u.t, clitest.Run(u.t, u.Kubeconfig, command, incident5+"other", "--name", "other"), 0)
	}
	if sent := api.ours.Load() - before; sent > 0 {
		u.t.Errorf("%d requests reached the hanging backend", sent)
	}

	// The API server's own check finds it out too, every half a minute.
	got := u.health(apiService)[0]
	probed := got.Reason == "DiscoveryFailed" && api.ours.Load() > before
	if got.Status != "Progressing" || !probed && got.Reason != "FailedDiscoveryCheck" {
		u.t.Errorf("got %+v", got)
	}
}

func deadAPIIsUnknownNotMissing(u unit) {
	// Any change to an APIService has it checked again, which here spares each request its timeout.
	u.kubectl("annotate", apiService, "checked=again")
	u.kubectl("wait", apiService, "--for", "condition=Available=False", "--timeout", "2m")
	objects := u.health("--name", u.name)
	i := slices.IndexFunc(objects, func(h plan.ObjectHealth) bool { return h.Object.Kind == "ClusterServiceBroker" })
	if i < 0 || objects[i].Status != "Unknown" {
		u.t.Errorf("the broker should be Unknown: %+v", objects)
	}
	for _, change := range u.plan(incident5 + "api").Changes {
		if change.Action == plan.Create || change.Action == plan.Delete {
			u.t.Errorf("the plan would %s %s", change.Action, change.Object)
		}
	}
}
