package order

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// blockers can stop other changes for as long as they exist.
var blockers = []schema.GroupKind{kinds.Budget, kinds.MutatingWebhook, kinds.ValidatingWebhook, kinds.APIService}

func (i Item) goesFirst() bool {
	return i.Action == plan.Delete && !i.Disruptive && slices.Contains(blockers, i.Ref.GroupKind())
}

// GoesLast reports whether the item is a removal that waits for everything else to be healthy.
func (i Item) GoesLast() bool { return i.isRemoval() && !i.Disruptive && !i.goesFirst() }

func (g *Graph) addDefaults() {
	first, last := g.where(Item.goesFirst), g.where(Item.GoesLast)
	ordinary := g.where(func(i Item) bool { return i.Action != "" && !i.isRemoval() && !i.Disruptive })
	disruptive := g.where(func(i Item) bool { return i.Disruptive })

	g.separate(first, ordinary, Tried, byDefault)
	g.separate(slices.Concat(first, ordinary), disruptive, RolledOut, byDefault)
	g.separate(g.where(func(i Item) bool { return i.Object != nil && !i.GoesLast() }), last, Healthy, byDefault)

	// An operator must outlive its custom resources, to clear their finalizers.
	custom := g.where(func(i Item) bool { return i.GoesLast() && !kinds.BuiltIn(i.Ref.GroupKind()) })
	workloads := g.where(func(i Item) bool { return i.GoesLast() && kinds.PodSpecPath(i.Ref.GroupKind()) != nil })
	g.separate(custom, workloads, Made, byDefault)
}
