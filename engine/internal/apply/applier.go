// Package apply works out what applying one object would do, and does it.
package apply

import (
	"encoding/json"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/diff"
	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// Applier previews and writes the objects of one run. It is safe for concurrent
// use while nobody changes the Inventory.
type Applier struct {
	// Client acts as the unit. It is nil offline, where previews are estimates.
	Client *cluster.Client
	// State reads with the engine's own identity.
	State     cluster.Reader
	Unit      plan.Unit
	Inventory *inventory.Inventory
	Desired   *desired.Set
	// Ignored gives the JSON pointers of the fields to leave alone.
	Ignored func(plan.Ref) []string
	// Retry reruns a Job that has failed and expired.
	Retry bool

	newNamespaces map[string]bool
	autoscaled    autoscaled
	inventories   sync.Map // plan.Unit to func() (*inventory.Inventory, error)
}

// Preview is what applying an object would do.
type Preview struct {
	Object *desired.Object
	State  live.State
	// Action is "" when there is nothing to do.
	Action plan.Action
	// After is the object as it would be.
	After        *unstructured.Unstructured
	UnknownPaths []string
	Notes        []string
	Warnings     []string
	// Left says that the object is not ours to write, track or wait for.
	Left bool
	// Disowned says that the source marks the object to be kept, and that the mark
	// will not reach the live object. Only leaving the inventory can protect it.
	Disowned bool
	// Finished says that a Job or hook has run and gone. Its inventory entry has the outcome.
	Finished bool
	// Entry is what to record while there is nothing to do.
	Entry inventory.Entry

	method
}

// method is how to write.
type method struct {
	body  *unstructured.Unstructured
	claim *fields.Claim
	// guarded: body repeats live values, so it must not land on a newer object.
	guarded bool
	// repair: the live object cannot be merged with, and is overwritten first.
	repair bool
	// doubtful: the object must be read again before it is written.
	doubtful bool
}

// Doubt makes Write read the object again, as it should after a long wait.
func (p *Preview) Doubt() { p.doubtful = true }

// Before is the live object, or nil.
func (p *Preview) Before() *unstructured.Unstructured {
	if p.State.Object == nil {
		return nil
	}
	return p.State.Object.Content()
}

// entry records that object, as the server now has it, is what body gives.
func (a *Applier) entry(o *desired.Object, body, object *unstructured.Unstructured, shared bool) inventory.Entry {
	secret := len(redact.Paths(o.Manifest.Object)) > 0
	entry := inventory.Entry{UID: object.GetUID(), Shared: shared, Desired: a.desiredHash(o)}
	if both, err := json.Marshal([]any{body.Object, Content(o, object)}); err == nil {
		entry.Seal = a.Inventory.Hash(secret, both)
	}
	if old, _ := a.Inventory.Get(o.Ref); old.UID == entry.UID {
		entry.Outcome = old.Outcome
	}
	return entry
}

func (a *Applier) desiredHash(o *desired.Object) string {
	return a.Inventory.Hash(len(redact.Paths(o.Manifest.Object)) > 0, o.Digest)
}

// Content is the part of an object that an apply of o can change.
func Content(o *desired.Object, object *unstructured.Unstructured) map[string]any {
	content := diff.Content(object.Object)
	// Without a status subresource, status is a field like any other.
	if o.Manifest.Object["status"] != nil {
		content["status"] = object.Object["status"]
	}
	return content
}

func sameContent(o *desired.Object, a, b *unstructured.Unstructured) bool {
	return reflect.DeepEqual(Content(o, a), Content(o, b))
}
