package apply

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// keepAutoscaledReplicas leaves the count to an autoscaler. Until that has
// written it we go on repeating the live count, since a field that its only
// owner drops falls back to one pod.
func (a *Applier) keepAutoscaledReplicas(ctx context.Context, o *desired.Object, body, before *unstructured.Unstructured) (repeated bool, err error) {
	replicas, spec := nested.Value(before.Object, "spec", "replicas"), nested.Map(body.Object, "spec")
	// An autoscaler leaves a workload at zero alone, so zero is the source's to set and to end.
	if count, _ := replicas.(int64); count == 0 || spec == nil || spec["replicas"] == int64(0) {
		return false, nil
	}
	if scaled, err := a.isAutoscaled(ctx, o.Ref); !scaled {
		return false, err
	}
	if record, err := fields.Of(before); err == nil && record.OwnedByOthers("spec", "replicas") {
		delete(spec, "replicas")
		return false, nil
	}
	spec["replicas"] = replicas
	return true, nil
}

// autoscaled are the targets of the autoscalers in the source and in the cluster.
type autoscaled struct {
	mu      sync.Mutex
	targets map[plan.Ref]bool
	known   bool
}

// isAutoscaled reads the autoscalers until that has worked once.
func (a *Applier) isAutoscaled(ctx context.Context, ref plan.Ref) (bool, error) {
	a.autoscaled.mu.Lock()
	defer a.autoscaled.mu.Unlock()
	if !a.autoscaled.known {
		if err := a.findAutoscaled(ctx); err != nil {
			return false, err
		}
		a.autoscaled.known = true
	}
	return a.autoscaled.targets[ref], nil
}

// findAutoscaled skips the autoscalers that it may not read, and the plan then shows the count changing. A
// transient failure is an error, because going on would reset the count.
func (a *Applier) findAutoscaled(ctx context.Context) error {
	a.autoscaled.targets = map[plan.Ref]bool{}
	var namespaced []plan.Ref
	for _, o := range a.Desired.Objects {
		if o.Ref.GroupKind() == kinds.Autoscaler {
			a.autoscaled.add(o.Manifest.Object)
		} else if o.Ref.Namespace != "" && o.Manifest.Object["spec"] != nil {
			namespaced = append(namespaced, o.Ref)
		}
	}
	err := live.AcrossNamespaces(namespaced, func(namespace string) error {
		found, err := cluster.List[map[string]any](ctx, a.State, kinds.Autoscaler, namespace)
		for _, autoscaler := range found {
			a.addLiveAutoscaler(*autoscaler)
		}
		if namespace != "" && apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	if err != nil && !cluster.Withheld(err) {
		return fmt.Errorf("reading the autoscalers, which may own its replicas: %w", err)
	}
	return nil
}

// addLiveAutoscaler skips the unit's own autoscalers, because the source says whether those stay.
func (a *Applier) addLiveAutoscaler(autoscaler map[string]any) {
	object := unstructured.Unstructured{Object: autoscaler}
	ref := plan.Ref{Group: kinds.Autoscaler.Group, Kind: kinds.Autoscaler.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	if _, ours := a.Inventory.Get(ref); !ours {
		a.autoscaled.add(autoscaler)
	}
}

func (s *autoscaled) add(autoscaler map[string]any) {
	target := nested.Map(autoscaler, "spec", "scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(nested.Text(target, "apiVersion"), nested.Text(target, "kind"))
	s.targets[plan.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: nested.Text(autoscaler, "metadata", "namespace"), Name: nested.Text(target, "name")}] = true
}
