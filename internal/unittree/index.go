package unittree

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/rendercache"
	"github.com/gitopsctl/gitopsctl/sources"
)

// entry is one object that a unit makes. Most are never decoded.
type entry struct {
	// ref has the unit's namespace if the object names none. That is wrong for a
	// cluster-scoped custom resource, which no definition refers to.
	ref   plan.Ref
	owner *node
	load  func() sources.Object
	// version changes whenever the object does.
	version func() string
	// isImplicit is set for a Namespace that the unit's tool creates, and that is not in its source.
	isImplicit bool
}

func newEntry(owner *node, ref plan.Ref, load func() sources.Object) *entry {
	if ref.Namespace == "" && !kinds.ClusterScoped(ref.GroupKind()) {
		ref.Namespace = owner.namespace()
	}
	version := sync.OnceValue(func() string { return rendercache.DigestOf(load()) })
	return &entry{ref: ref, owner: owner, version: version, load: load}
}

// object returns the object with its namespace filled in.
func (e *entry) object() sources.Object {
	object := e.load()
	if object.Manifest.GetNamespace() != e.ref.Namespace {
		object.Manifest = object.Manifest.DeepCopy()
		object.Manifest.SetNamespace(e.ref.Namespace)
	}
	return object
}

// index finds the objects of a tree. A nil index is empty.
type index struct {
	// byKey has an entry for each unit that makes the object.
	byKey  map[key][]*entry
	byKind map[clusterKind][]*entry
}

type clusterKind struct {
	cluster string
	kind    schema.GroupKind
}

func newIndex() *index {
	return &index{byKey: map[key][]*entry{}, byKind: map[clusterKind][]*entry{}}
}

func (x *index) add(n *node) {
	for _, e := range n.entries {
		k, kind := key{n.destination, e.ref}, clusterKind{n.destination, e.ref.GroupKind()}
		if len(x.byKey[k]) == 0 {
			x.byKind[kind] = append(x.byKind[kind], e)
		}
		x.byKey[k] = append(x.byKey[k], e)
	}
}

func (x *index) get(k key) *entry {
	if x == nil || len(x.byKey[k]) == 0 {
		return nil
	}
	return x.byKey[k][0]
}

// list returns the objects of a kind in a namespace, or in all for "".
func (x *index) list(kind clusterKind, namespace string) []*entry {
	if x == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(x.byKind[kind]), func(e *entry) bool { return namespace != "" && e.ref.Namespace != namespace })
}
