package disruption_test

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const (
	incident = "../../examples/incidents/3-pull-secret-reboots/"
	overlay  = incident + "overlay"
	withKey  = "--decryption-key=" + incident + "example.agekey"
	// newAuth is what the encrypted Secret holds.
	newAuth = "ZXhhbXBsZTpuZXc="
)

func (o *openShift) pullSecret(t *testing.T) string {
	t.Helper()
	config, err := base64.StdEncoding.DecodeString(o.Kubectl(t, "get", "secret/pull-secret", "-n", "openshift-config", "-o", `jsonpath={.data.\.dockerconfigjson}`))
	if err != nil {
		t.Fatal(err)
	}
	return string(config)
}

// pullRequest is a repository whose last commit adds the encrypted Secret to the overlay.
func pullRequest(t *testing.T) (args []string) {
	t.Helper()
	all := map[string]string{}
	for _, name := range []string{"kustomization.yaml", "contacts.yaml", "secret-generator.yaml", "pull-secret.enc.yaml"} {
		content, err := os.ReadFile(filepath.Join(overlay, name))
		if err != nil {
			t.Fatal(err)
		}
		all[name] = string(content)
	}
	repo := gittest.New(t, map[string]string{"kustomization.yaml": "resources: [contacts.yaml]", "contacts.yaml": all["contacts.yaml"]})
	base := repo.Head(t)
	repo.Commit(t, all)
	return []string{repo.Dir, "--base", base}
}

// checkPlans plans the change live, and as a pull-request check does: with neither the key nor the cluster.
func checkPlans(t *testing.T, o *openShift, code int, verdict plan.ForecastVerdict, nodes []string) {
	t.Helper()
	snapshot := filepath.Join(clitest.Files(t, map[string]string{"snapshot.json": run(t, o.Kubeconfig, 0, "snapshot").Stdout}), "snapshot.json")
	for how, p := range map[string]*plan.Plan{
		"live":              o.plan(t, code, overlay, withKey),
		"live, with no key": o.plan(t, code, overlay),
		"pull request":      planOf(t, "", code, append(pullRequest(t), "--snapshot", snapshot)...),
		"ExternalSecret":    planOf(t, "", code, incident+"external-secret", "--snapshot", snapshot),
	} {
		var rebooted []string
		for _, node := range p.Forecast.Nodes {
			if node.Action == plan.NodeReboot {
				rebooted = append(rebooted, node.Name)
			}
		}
		if p.Forecast.Verdict != verdict || !slices.Equal(rebooted, nodes) || len(p.Forecast.Disruptions) != 1 {
			t.Errorf("%s: got %+v", how, p.Forecast)
		}
		warned := slices.ContainsFunc(p.Findings, func(f plan.Finding) bool { return strings.Contains(f.Message, "bypasses the gate") })
		if warned != (how == "ExternalSecret") {
			t.Errorf("%s: got the findings %+v", how, p.Findings)
		}
	}
}

func TestIncident3(t *testing.T) {
	// The two syncs manage the same objects, so they are one unit.
	const unit = "platform"
	rotate := func(t *testing.T, o *openShift, auth string) {
		o.Kubectl(t, "patch", "secret/pull-secret", "-n", "openshift-config", "-p", `{"stringData":{".dockerconfigjson":"{\"auths\":{\"`+auth+`\":{}}}"}}`)
	}

	t.Run("kubectl reboots every node of 4.6", func(t *testing.T) {
		o := start(t, updater.Options{Version: "4.6.62"})
		rotate(t, o, "first.example.com")
		sandboxtest.Eventually(t, "the reboots", func() error { return o.rebooted(t, everyNode) })
	})

	t.Run("4.6 is held until approved", func(t *testing.T) {
		o := start(t, updater.Options{Version: "4.6.62"})
		o.unit = unit
		checkPlans(t, o, exitHeld, plan.ForecastSafe, everyNode)

		before := o.pullSecret(t)
		id := o.plan(t, exitHeld, overlay, withKey).ID
		held := o.run(t, exitHeld, "sync", overlay, withKey)
		clitest.WantIn(t, held.Output(), "Reboots 3 nodes", id)
		if o.pullSecret(t) != before || !o.exists(t, "configmap", "registry-contacts") {
			t.Fatalf("want the ConfigMap written and the Secret not: %s", held)
		}
		o.wantRebooted(t)

		approved := o.run(t, 0, "sync", overlay, withKey, "--approve", id)
		o.wantRebooted(t, everyNode...)
		if strings.Contains(held.String()+approved.String(), newAuth) || !strings.Contains(o.pullSecret(t), newAuth) {
			t.Errorf("want the credential in the Secret and nowhere else: %s%s", held, approved)
		}
	})

	t.Run("4.7.13 is allowed", func(t *testing.T) {
		o := start(t, updater.Options{Version: "4.7.13"})
		o.unit = unit
		rotate(t, o, "second.example.com")
		checkPlans(t, o, 0, plan.ForecastNone, nil)

		config := func() string {
			return o.Kubectl(t, "get", "machineconfigpool/worker", "-o", "jsonpath={.status.configuration.name}")
		}
		before := config()
		o.run(t, 0, "sync", overlay, withKey)
		sandboxtest.Eventually(t, "the nodes to take the Secret", func() error {
			if config() == before {
				return errors.New("the pool has its old config")
			}
			return o.rebooted(t, nil)
		})
	})

	t.Run("with no cluster at all, it is still named", func(t *testing.T) {
		clitest.WantIn(t, run(t, "", exitHeld, append([]string{"plan"}, pullRequest(t)...)...).Output(), "openshift-config/pull-secret", "reboot from 4.6", "none from 4.7.4")
	})
}
