package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// count returns how many requests of the last sync had a verb and a resource, and a name with a prefix.
func (h *harness) count(verb, resource, namePrefix string) int {
	return len(slices.DeleteFunc(h.proxy.Requests(), func(r sandbox.Request) bool {
		return r.Verb != verb || r.Resource != resource || !strings.HasPrefix(r.Name, namePrefix)
	}))
}

func labelled(value string) manifests { return manifests{configMap("a", "labels: {v: '"+value+"'}")} }

func TestALeaseIsReadOnlyIfAnotherProcessHasHadIt(t *testing.T) {
	h := newHarness(t)
	h.env.Leases = inventory.NewReleasedLeases()
	other := *h
	other.env.Leases = nil
	for i, test := range []struct {
		by        *harness
		wantReads int
	}{{h, 1}, {h, 0}, {&other, 1}, {h, 1}, {h, 0}} {
		if written := test.by.mustSync(t, labelled(fmt.Sprint(i))).Written; len(written) != 1 || h.count("get", "leases", "") != test.wantReads {
			t.Errorf("sync %d wrote %v, and should read the Lease %d times: %v", i+1, written, test.wantReads, h.proxy.Requests())
		}
	}
}

func TestARememberedLeaseIsNotTakenFromItsHolder(t *testing.T) {
	h := newHarness(t)
	h.env.Leases = inventory.NewReleasedLeases()
	h.mustSync(t, labelled("1"))
	unit := h.request(nil).Unit
	hold, err := inventory.Lock(t.Context(), h.env.Client, inventory.LockRequest{Unit: unit, Lost: func() {}})
	if err != nil {
		t.Fatal(err)
	}
	defer hold.Release()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	second, err := inventory.Lock(ctx, h.env.Client, inventory.LockRequest{
		Unit: unit, Released: h.env.Leases, Timeout: time.Minute, Lost: func() {}, Waiting: func(string) { cancel() },
	})
	if err == nil {
		second.Release()
		t.Fatal("two runs hold the Lease")
	}
}

func TestNewObjectsInACrowdedNamespaceAreNotReadOneByOne(t *testing.T) {
	h := newHarness(t)
	maps := sandboxtest.Shared(t).Client.CoreV1().ConfigMaps(h.namespace)
	for i := range 100 {
		// The list of the namespace is given up before it reaches the names from "ours".
		name := fmt.Sprint("crowd-", i)
		if i == 0 {
			name = "ours-exists"
		}
		if _, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	source := manifests{configMap("ours-1", ""), configMap("ours-2", "")}
	h.mustSync(t, source)
	if h.count("get", "configmaps", "ours") != 0 || h.count("patch", "configmaps", "ours") != 2*len(source) {
		t.Errorf("want a dry run and a write for each, got %v", h.proxy.Requests())
	}

	actions := map[string]plan.Action{}
	for _, change := range h.mustSync(t, append(source, configMap("ours-3", ""), configMap("ours-exists", ""))).Plan.Changes {
		actions[change.Object.Name] = change.Action
	}
	if len(actions) != 2 || actions["ours-3"] != plan.Create || actions["ours-exists"] != plan.Update {
		t.Errorf("an object that exists must not be taken for a new one: %v", actions)
	}
	if lists := h.count("list", "configmaps", ""); lists != 1 {
		t.Errorf("got %d lists, want only the one by label, since the namespace is known to be crowded", lists)
	}
}

func TestAnUpdateRestoresAMissingSpareInventory(t *testing.T) {
	h := newHarness(t)
	h.mustSync(t, labelled("1"))
	const spare = "gitopsctl-spare-unit-unit"
	maps := sandboxtest.Shared(t).Client.CoreV1().ConfigMaps(h.namespace)
	// The second update is held just before its step, so it leaves the inventory with nothing new to save.
	for i, gate := range []gateFunc{nil, atStep(1, plan.Hold)} {
		if err := maps.Delete(t.Context(), spare, metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		h.gate = gate
		h.mustSync(t, labelled(fmt.Sprint(i+2)))
		if _, err := maps.Get(t.Context(), spare, metav1.GetOptions{}); err != nil {
			t.Fatalf("after update %d: %v", i+1, err)
		}
	}
}

func TestAChangeToAdmissionIsNotReportedAsSettled(t *testing.T) {
	h := newHarness(t)
	for _, version := range []string{"1", "2"} {
		h.mustSync(t, append(labelled(version), "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: $NS, labels: {v: '"+version+"'}}}"))
	}
	if !slices.Equal(h.sealed, []string{"a"}) {
		t.Errorf("only the ConfigMap's update needs no further comparison, got %v", h.sealed)
	}
}
