package healthcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// findNamed returns the objects that the request names.
func (c Checker) findNamed(ctx context.Context, request Request) ([]plan.Ref, error) {
	if len(request.Names) == 0 && request.Unit == (plan.Unit{}) {
		return nil, errors.New("name a unit or an object")
	}
	catalog, err := c.Client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var refs []plan.Ref
	for _, name := range request.Names {
		parts := strings.Split(name, "/")
		if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("%q does not name an object: write KIND/NAME or KIND/NAMESPACE/NAME, such as deployment/web", name)
		}
		resource, err := findKind(catalog, parts[0])
		if err != nil {
			return nil, err
		}
		ref := plan.Ref{Group: resource.Kind.Group, Kind: resource.Kind.Kind, Name: parts[len(parts)-1]}
		if resource.Namespaced {
			ref.Namespace = cmp.Or(request.Namespace, "default")
			if len(parts) == 3 {
				ref.Namespace = parts[1]
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// findKind takes a kind, its plural or a short name, each with or without ".GROUP".
// Where several groups fit, the server's first wins, as with kubectl.
func findKind(catalog *cluster.Catalog, text string) (cluster.Resource, error) {
	name, group, qualified := strings.Cut(strings.ToLower(text), ".")
	for _, r := range catalog.Resources {
		named := name == strings.ToLower(r.Kind.Kind) || name == r.Plural || slices.Contains(r.ShortNames, name)
		if named && (!qualified || group == r.Kind.Group || group == r.Kind.Version+"."+r.Kind.Group) {
			return r, nil
		}
	}
	if len(catalog.Unavailable) > 0 {
		return cluster.Resource{}, fmt.Errorf("found no kind %q, but it may belong to an API that is not answering: %v", text, catalog.Unavailable)
	}
	return cluster.Resource{}, fmt.Errorf("the cluster serves no kind %q; 'kubectl api-resources' lists those it does", text)
}
