package related

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// Read returns a View that reads each collection at most once, when it is first needed.
func Read(ctx context.Context, reader cluster.Reader) *View {
	if client, live := reader.(*cluster.Client); live {
		return NewView(&lister{ctx: ctx, client: client, requests: map[*Kind]int{}, allNamespaces: map[*Kind]byNamespace{}})
	}
	return NewView(&dump{ctx: ctx, reader: reader, byKind: map[*Kind]byNamespace{}})
}

type byNamespace map[string][]metav1.Object

func (b byNamespace) collect(kind *Kind) func([]byte) error {
	return func(object []byte) error {
		item, err := kind.Decode(object)
		if err == nil {
			b[item.GetNamespace()] = append(b[item.GetNamespace()], item)
		}
		return err
	}
}

// lister is the Source for a single read of a live cluster, with no watch.
type lister struct {
	ctx           context.Context
	client        *cluster.Client
	requests      map[*Kind]int
	allNamespaces map[*Kind]byNamespace
}

func (l *lister) Items(kind *Kind, namespace string) ([]metav1.Object, error) {
	if l.requests[kind]++; l.requests[kind] == NamespaceLimit+1 {
		// If the user may not list all namespaces, keep listing them one by one.
		if items, err := l.list(kind, ""); err == nil {
			l.allNamespaces[kind] = items
		}
	}
	if items, ok := l.allNamespaces[kind]; ok {
		return items[namespace], nil
	}
	items, err := l.list(kind, namespace)
	return items[namespace], err
}

func (l *lister) list(kind *Kind, namespace string) (byNamespace, error) {
	resource, err := l.client.Resource(l.ctx, kind.WithVersion(""))
	if err != nil {
		return nil, err
	}
	items := byNamespace{}
	query := cluster.Query{Resource: resource, Namespace: namespace, Fields: kind.Fields}
	if err := l.client.Select(l.ctx, query, items.collect(kind)); err != nil {
		return nil, err
	}
	return items, nil
}

// probeTimeout is short because a whole plan waits for the answer.
const probeTimeout = 1500 * time.Millisecond

func (l *lister) Probe(api schema.GroupVersion) error {
	return l.client.Probe(l.ctx, api, probeTimeout)
}

func (l *lister) HasStatus(kind schema.GroupVersionKind) (bool, error) {
	resource, err := l.client.Resource(l.ctx, kind)
	return resource.HasStatus, err
}

func (*lister) Partial() bool { return false }

// dump is the Source of a saved file.
type dump struct {
	ctx      context.Context
	reader   cluster.Reader
	byKind   map[*Kind]byNamespace
	statuses map[schema.GroupVersionKind]bool
}

func (d *dump) Items(kind *Kind, namespace string) ([]metav1.Object, error) {
	if _, ok := d.byKind[kind]; !ok {
		items := byNamespace{}
		if d.reader.Each(d.ctx, kind.GroupKind, "", items.collect(kind)) != nil {
			items = nil
		}
		d.byKind[kind] = items
	}
	return d.byKind[kind][namespace], nil
}

func (*dump) Probe(schema.GroupVersion) error { return ErrNotSaved }

func (*dump) Partial() bool { return true }

type definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name         string `json:"name"`
			Subresources struct {
				Status *struct{} `json:"status"`
			} `json:"subresources"`
		} `json:"versions"`
	} `json:"spec"`
}

func (d *dump) HasStatus(kind schema.GroupVersionKind) (bool, error) {
	if d.statuses == nil {
		d.statuses = map[schema.GroupVersionKind]bool{}
		crds, _ := cluster.List[definition](d.ctx, d.reader, kinds.CRD, "") // Without them, no kind is known.
		for _, crd := range crds {
			for _, version := range crd.Spec.Versions {
				defined := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
				d.statuses[defined] = version.Subresources.Status != nil
			}
		}
	}
	if has, known := d.statuses[kind]; known {
		return has, nil
	}
	return false, ErrNotSaved
}
