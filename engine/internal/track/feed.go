package track

import (
	"context"
	"errors"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// errNoRevision stands for a watch that has nowhere to start from.
var errNoRevision = errors.New("no revision to watch from")

// resolve finds a kind, which may have been installed since discovery was read.
func resolve(ctx context.Context, client *cluster.Client, kind schema.GroupVersionKind) (cluster.Resource, error) {
	if resource, err := client.Resource(ctx, kind); err == nil {
		return resource, nil
	}
	catalog, err := client.Rediscover(ctx)
	if err != nil {
		return cluster.Resource{}, err
	}
	return catalog.Find(kind)
}

// feed visits the events of one watch. It calls opened once the server has
// accepted it, and returns nil when the server ends it in the normal way.
func feed(ctx context.Context, client *cluster.Client, q cluster.Query, after cluster.Revision, opened func(), visit func(cluster.Event) error) error {
	if after == 0 {
		return errNoRevision
	}
	watch, err := client.Watch(ctx, q, after)
	if err != nil {
		return err
	}
	defer watch.Close()
	opened()
	for {
		event, err := watch.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(event)
		}
		if err != nil {
			return err
		}
	}
}

// tooWide reports whether a cluster-wide request was forbidden, and could be made for each namespace instead.
func tooWide(q cluster.Query, err error) bool {
	return apierrors.IsForbidden(err) && q.Namespace == "" && q.Resource.Namespaced
}
