package api

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// These are written by hand, so that a build needs no generator. A test fills
// every field and checks that a copy shares nothing.

// DeepCopy returns a copy that shares nothing.
func (g *GitSync) DeepCopy() *GitSync {
	out := *g
	g.DeepCopyInto(&out.ObjectMeta)
	out.Spec, out.Status = g.Spec.deepCopy(), g.Status.deepCopy()
	return &out
}

func (s GitSyncSpec) deepCopy() GitSyncSpec {
	s.Source.SecretRef, s.Helm.SecretRef = clone(s.Source.SecretRef), clone(s.Helm.SecretRef)
	s.Source.ProxySecretRef = clone(s.Source.ProxySecretRef)
	s.Prune, s.Decryption, s.Verify = clone(s.Prune), clone(s.Decryption), clone(s.Verify)
	s.DependsOn, s.Ignore = slices.Clone(s.DependsOn), slices.Clone(s.Ignore)
	for i := range s.Ignore {
		s.Ignore[i].Paths = slices.Clone(s.Ignore[i].Paths)
	}
	s.Helm.ValuesFiles, s.Helm.ValuesFrom = slices.Clone(s.Helm.ValuesFiles), slices.Clone(s.Helm.ValuesFrom)
	s.Helm.Values = slices.Clone(s.Helm.Values)
	s.Substitution.Variables, s.Substitution.From = maps.Clone(s.Substitution.Variables), slices.Clone(s.Substitution.From)
	return s
}

func (s GitSyncStatus) deepCopy() GitSyncStatus {
	s.Conditions, s.Unhealthy, s.History = slices.Clone(s.Conditions), slices.Clone(s.Unhealthy), slices.Clone(s.History)
	if s.Plan != nil {
		// A plan is JSON by contract, and gains fields that this package need not know.
		encoded, err := json.Marshal(s.Plan)
		utilruntime.Must(err)
		s.Plan = &plan.Plan{}
		utilruntime.Must(json.Unmarshal(encoded, s.Plan))
	}
	return s
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// DeepCopyObject implements runtime.Object.
func (g *GitSync) DeepCopyObject() runtime.Object { return g.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *GitSyncList) DeepCopyObject() runtime.Object {
	out := &GitSyncList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}

// DeepCopyObject implements runtime.Object.
func (a *Approval) DeepCopyObject() runtime.Object {
	out := *a
	a.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (l *ApprovalList) DeepCopyObject() runtime.Object {
	out := &ApprovalList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
	for i := range l.Items {
		l.Items[i].DeepCopyInto(&out.Items[i].ObjectMeta)
	}
	return out
}
