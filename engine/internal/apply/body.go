package apply

import (
	"context"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/engine/internal/kinds"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

// newBody is what to apply when the object does not exist.
func (a *Applier) newBody(o *desired.Object) *unstructured.Unstructured {
	body := o.Manifest.DeepCopy()
	if a.stamps() {
		marks.Stamp(body, a.Unit, false)
	}
	return body
}

// bodyFor is what to apply over an object that exists. guarded says that it repeats live values.
func (a *Applier) bodyFor(ctx context.Context, o *desired.Object, before *unstructured.Unstructured, shared bool) (body *unstructured.Unstructured, guarded bool) {
	body = o.Manifest.DeepCopy()
	if a.stamps() {
		marks.Stamp(body, a.Unit, shared)
	} else {
		marks.Stamp(body, marks.Owner(before), marks.Shared(before))
	}
	if len(o.VolatilePaths) > 0 {
		body.Object = keepScalars(body.Object, before.Object, o.VolatilePaths)
	}
	clearTolerations(o, body, before, shared)
	ignored := a.Ignored(o.Ref)
	for _, pointer := range ignored {
		keepAt(body.Object, before.Object, strings.Split(strings.TrimPrefix(pointer, "/"), "/"))
	}
	return body, a.keepAutoscaledReplicas(ctx, o, body, before) || len(ignored) > 0
}

// keepScalars returns body with the live values at paths.
func keepScalars(body, before map[string]any, paths []string) map[string]any {
	values := map[string]any{}
	fieldpath.Rewrite(before, func(path string, value any) any {
		values[path] = value
		return nil
	})
	return fieldpath.Rewrite(body, func(path string, value any) any {
		if kept, exists := values[path]; exists && fieldpath.Within(path, paths...) {
			return kept
		}
		return value
	})
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// keepAt gives body the live value at a JSON pointer, or none if the live object has none.
func keepAt(body, before any, tokens []string) {
	token, rest := pointerEscapes.Replace(tokens[0]), tokens[1:]
	switch body := body.(type) {
	case map[string]any:
		beforeMap, _ := before.(map[string]any)
		value, exists := beforeMap[token]
		switch {
		case len(rest) > 0 && body[token] == nil:
			// An apply would remove the field along with its parent, if that is ours.
			parent := map[string]any{}
			if keepAt(parent, value, rest); len(parent) > 0 {
				body[token] = parent
			}
		case len(rest) > 0:
			keepAt(body[token], value, rest)
		case !exists:
			delete(body, token)
		default:
			body[token] = runtime.DeepCopyJSONValue(value)
		}
	case []any:
		beforeList, _ := before.([]any)
		i, err := strconv.Atoi(token)
		switch {
		case err != nil || i < 0 || i >= len(body) || i >= len(beforeList):
		case len(rest) > 0:
			keepAt(body[i], beforeList[i], rest)
		default:
			body[i] = runtime.DeepCopyJSONValue(beforeList[i])
		}
	}
}

// keepAutoscaledReplicas leaves the count to an autoscaler. Until that has
// written it we go on repeating the live count, since a field that its only
// owner drops falls back to one pod.
func (a *Applier) keepAutoscaledReplicas(ctx context.Context, o *desired.Object, body, before *unstructured.Unstructured) (repeated bool) {
	replicas, spec := kinds.Field(before.Object, "spec", "replicas"), kinds.Map(body.Object, "spec")
	// An autoscaler leaves a workload at zero alone, so zero is the source's to set and to end.
	if count, _ := replicas.(int64); count == 0 || spec == nil || spec["replicas"] == int64(0) || !a.isAutoscaled(ctx, o.Ref) {
		return false
	}
	if record, err := fields.Of(before); err == nil && record.OwnedByOthers("spec", "replicas") {
		delete(spec, "replicas")
		return false
	}
	spec["replicas"] = replicas
	return true
}

// autoscaled are the targets of the autoscalers in the source and in the cluster, read once.
type autoscaled struct {
	once    sync.Once
	targets map[plan.Ref]bool
}

func (a *Applier) isAutoscaled(ctx context.Context, ref plan.Ref) bool {
	a.autoscaled.once.Do(func() {
		a.autoscaled.targets = map[plan.Ref]bool{}
		var namespaced []plan.Ref
		for _, o := range a.Desired.Objects {
			if o.Ref.GroupKind() == kinds.Autoscaler {
				a.autoscaled.add(o.Manifest.Object)
			} else if o.Ref.Namespace != "" && o.Manifest.Object["spec"] != nil {
				namespaced = append(namespaced, o.Ref)
			}
		}
		// Autoscalers that cannot be read are left out, and the plan then shows the count changing.
		_ = live.AcrossNamespaces(namespaced, func(namespace string) error {
			found, err := cluster.List[map[string]any](ctx, a.State, kinds.Autoscaler, namespace)
			for _, autoscaler := range found {
				a.addLiveAutoscaler(*autoscaler)
			}
			if namespace != "" && apierrors.IsForbidden(err) {
				return nil
			}
			return err
		})
	})
	return a.autoscaled.targets[ref]
}

// addLiveAutoscaler passes over the unit's own: the source says what becomes of those.
func (a *Applier) addLiveAutoscaler(autoscaler map[string]any) {
	object := unstructured.Unstructured{Object: autoscaler}
	ref := plan.Ref{Group: kinds.Autoscaler.Group, Kind: kinds.Autoscaler.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	if _, ours := a.Inventory.Get(ref); !ours {
		a.autoscaled.add(autoscaler)
	}
}

func (s *autoscaled) add(autoscaler map[string]any) {
	target := kinds.Map(autoscaler, "spec", "scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(kinds.Text(target, "apiVersion"), kinds.Text(target, "kind"))
	s.targets[plan.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: kinds.Text(autoscaler, "metadata", "namespace"), Name: kinds.Text(target, "name")}] = true
}
