package apply

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// send applies body. If the server refuses fields of a custom resource for being null, it applies body without those.
//
// Templates often leave a key empty. A create drops such a null, so kubectl and Helm 3 work, but an apply
// does not. A null that the server accepts stays, since it can mean something, as in a HelmRelease's values.
func send(ctx context.Context, writer cluster.Writer, body *unstructured.Unstructured) (*cluster.Object, error) {
	object, err := writer.Apply(ctx, body)
	refused := sets.New[string]()
	for _, cause := range detailsOf(err).Causes {
		if strings.Contains(cause.Message, `"null"`) && strings.Contains(cause.Message, "must be of type") {
			refused.Insert(listIndex.ReplaceAllString(cause.Field, "[]"))
		}
	}
	if len(refused) == 0 {
		return object, err
	}
	body = body.DeepCopy()
	dropNulls(body.Object, "", refused)
	return writer.Apply(ctx, body)
}

// dropNulls takes paths as the server spells them, but with no list indexes, which a merge can shift.
func dropNulls(value any, path string, paths sets.Set[string]) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			fieldPath := strings.TrimPrefix(fmt.Sprintf("%s.%s", path, key), ".")
			if field == nil && paths.Has(fieldPath) {
				delete(value, key)
			}
			dropNulls(field, fieldPath, paths)
		}
	case []any:
		for _, item := range value {
			dropNulls(item, path+"[]", paths)
		}
	}
}
