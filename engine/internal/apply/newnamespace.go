package apply

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// A dry run in a namespace that does not exist checks only field names and types,
// and then the server sleeps for 50 ms before it says "not found". For many
// objects, client-go's copy of the built-in schemas makes that check instead.

const newNamespaceNote = "not validated: its Namespace does not exist yet"

// worthLocalCheck is how many such dry runs take as long as loading the schemas.
const worthLocalCheck = 100

var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// locallyCheckedNamespaces returns the namespaces that the source creates, if they hold enough objects.
func locallyCheckedNamespaces(set *desired.Set, states map[plan.Ref]live.State) map[string]bool {
	namespaces, objects := map[string]bool{}, 0
	for _, o := range set.Objects {
		namespace := plan.Ref{Kind: kinds.Namespace.Kind, Name: o.Ref.Namespace}
		if state := states[namespace]; set.Get(namespace) != nil && state.Object == nil && state.Err == nil {
			namespaces[o.Ref.Namespace] = true
			objects++
		}
	}
	if objects <= worthLocalCheck {
		return nil
	}
	return namespaces
}

// needsNoDryRun reports whether the object passes the local check. An object that
// fails it still gets a dry run, because the server may know newer fields.
func (a *Applier) needsNoDryRun(p *Preview) bool {
	if !a.newNamespaces[p.Object.Ref.Namespace] {
		return false
	}
	_, err := builtInSchemas().ObjectToTyped(p.body)
	return err == nil
}
