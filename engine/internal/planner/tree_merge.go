package planner

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/engine/tree"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// treeUnit is a unit with its objects prepared. A side that has no revision has an empty set.
type treeUnit struct {
	tree.Unit
	head, base *desired.Set
	// rank is higher than that of its parent, and of each unit that it depends on.
	rank int
}

func (u *treeUnit) name() string {
	if u.Ref == (plan.Ref{}) {
		return "the source"
	}
	return u.Ref.String()
}

// mergedUnits has one copy of each object that the units make.
type mergedUnits struct {
	units []*treeUnit
	// base has, for each object of desired, the copy to compare it with. It is nil if there is no base.
	desired, base *desired.Set
	// owners has the unit that makes each object, or that removes it.
	owners map[plan.Ref]*treeUnit
	// implicit are the Namespaces of desired that are in no unit's source.
	implicit map[plan.Ref]bool
	remarks  remarks
}

func mergeUnits(request tree.Request, clusterScope desired.Scope, scrubber *redact.Scrubber) *mergedUnits {
	m := &mergedUnits{desired: desired.NewSet(), owners: map[plan.Ref]*treeUnit{}, implicit: map[plan.Ref]bool{}}
	scope := treeScope(request.Units, clusterScope)
	for _, unit := range request.Units {
		u := &treeUnit{Unit: unit}
		learnSourceSecrets(scrubber, slices.Concat(objectsOf(u.Head), objectsOf(u.Base)))
		m.prepare(u, scope)
		for _, o := range slices.Concat(u.head.Objects, u.base.Objects) {
			scrubber.AddObject(o.Manifest.Object)
		}
		m.units = append(m.units, u)
	}
	m.rankUnits()
	inAnyBase := map[plan.Ref]*desired.Object{}
	for _, u := range slices.Backward(m.units) {
		for _, o := range u.base.Objects {
			inAnyBase[o.Ref] = o
		}
	}
	m.chooseOwners(inAnyBase)
	if request.Base != "" {
		m.base = desired.NewSet()
	}
	for _, u := range m.units {
		for _, o := range u.head.Objects {
			if m.owners[o.Ref] == u {
				m.add(u, o, cmp.Or(u.base.Get(o.Ref), inAnyBase[o.Ref]))
			}
		}
	}
	for _, u := range m.units {
		if o := createdNamespace(u.Head, scope); o != nil && m.owners[o.Ref] == nil && inAnyBase[o.Ref] == nil {
			m.owners[o.Ref], m.implicit[o.Ref] = u, true
			m.add(u, o, createdNamespace(u.Base, scope))
		}
	}
	return m
}

// treeScope adds what the units show of kinds that the cluster does not know.
func treeScope(units []tree.Unit, clusterScope desired.Scope) desired.Scope {
	inTree, goesTo := map[schema.GroupKind]bool{}, map[plan.Ref]string{}
	for _, u := range units {
		for _, object := range slices.Concat(objectsOf(u.Base), objectsOf(u.Head)) {
			ref := plan.RefOf(object.Manifest)
			_, isKnown := inTree[ref.GroupKind()]
			switch other, isRepeated := goesTo[ref]; {
			case ref.GroupKind() == kinds.CRD:
				inTree[kinds.Defined(object.Manifest)] = nested.Text(object.Manifest.Object, "spec", "scope") != "Cluster"
			case isKnown, ref.Namespace != "", kinds.BuiltIn(ref.GroupKind()):
			case isRepeated && other != u.Head.Namespace:
				// Units with different namespaces make it, so these are taken for several objects.
				inTree[ref.GroupKind()] = true
			default:
				goesTo[ref] = u.Head.Namespace
			}
		}
	}
	return func(kind schema.GroupKind) (namespaced, known bool) {
		if namespaced, known = clusterScope(kind); !known {
			namespaced, known = inTree[kind]
		}
		return namespaced, known
	}
}

func objectsOf(side tree.Side) []sources.Object {
	if side.Revision == nil {
		return nil
	}
	return side.Revision.Objects
}

func createdNamespace(side tree.Side, scope desired.Scope) *desired.Object {
	if side.CreatedNamespace == nil {
		return nil
	}
	set, _ := desired.Prepare(&sources.Revision{Objects: []sources.Object{*side.CreatedNamespace}}, "", scope)
	return set.Get(plan.RefOf(side.CreatedNamespace.Manifest))
}

// prepare readies both sides of a unit, and reports what is wrong with the head and was not with the base.
func (m *mergedUnits) prepare(u *treeUnit, scope desired.Scope) {
	var errs []error
	u.base, _ = desired.Prepare(&sources.Revision{Objects: objectsOf(u.Base)}, u.Base.Namespace, scope)
	if u.head, errs = desired.Prepare(&sources.Revision{Objects: objectsOf(u.Head)}, u.Head.Namespace, scope); len(errs) > 0 {
		u.Partial, u.Unseen = true, cmp.Or(u.Unseen, ObjectErrors(errs).Error())
	}
	if u.Head.Revision == nil {
		u.Partial = u.Partial || !u.Deleted
		return
	}
	u.Partial = u.Partial || len(u.Head.Revision.Unidentified) > 0
	for _, warning := range u.Head.Revision.Warnings {
		isSame := func(old sources.Warning) bool {
			return old.Origin.File == warning.Origin.File && old.Message == warning.Message
		}
		if u.Base.Revision == nil || !slices.ContainsFunc(u.Base.Revision.Warnings, isSame) {
			m.remarks.findings = append(m.remarks.findings, sourceFinding(warning))
		}
	}
}

func (m *mergedUnits) rankUnits() {
	byRef := map[plan.Ref]*treeUnit{}
	for _, u := range m.units {
		byRef[u.Ref] = u
	}
	var rank func(u *treeUnit) int
	rank = func(u *treeUnit) int {
		if u == nil || u.Ref == (plan.Ref{}) {
			return 0
		}
		// Setting the rank first ends a cycle, such as a parent that depends on its child.
		if u.rank == 0 {
			u.rank = 1
			for _, ref := range append([]plan.Ref{u.Parent}, u.DependsOn...) {
				u.rank = max(u.rank, rank(byRef[ref])+1)
			}
		}
		return u.rank
	}
	for _, u := range m.units {
		rank(u)
	}
}

// chooseOwners gives an object that several units make to the first that changes it.
func (m *mergedUnits) chooseOwners(inAnyBase map[plan.Ref]*desired.Object) {
	changes := func(u *treeUnit, ref plan.Ref) bool {
		old := cmp.Or(u.base.Get(ref), inAnyBase[ref])
		return old == nil || !bytes.Equal(old.Digest, u.head.Get(ref).Digest)
	}
	for _, u := range m.units {
		for _, o := range u.head.Objects {
			first := m.owners[o.Ref]
			if first == nil || !changes(first, o.Ref) && changes(u, o.Ref) {
				m.owners[o.Ref] = u
			}
			if first != nil && changes(m.owners[o.Ref], o.Ref) && !bytes.Equal(first.head.Get(o.Ref).Digest, o.Digest) {
				m.remarks.warn(o.Ref, fmt.Sprintf("%s and %s both make it, with different content, and will overwrite each other", first.name(), u.name()))
			}
		}
	}
}

// add takes an object into the merged sets, with the keys that stand for its unit's order and its tool's rules.
func (m *mergedUnits) add(u *treeUnit, o, inBase *desired.Object) {
	if u.Rules.Tool != "" {
		skips := u.Rules.SkipsUpdate != nil && u.Rules.SkipsUpdate(o.Manifest)
		annotations := o.Manifest.GetAnnotations()
		isHook := annotations["helm.sh/hook"]+annotations["argocd.argoproj.io/hook"] != ""
		// Keep is left out: Helm and Argo CD follow a hook's delete policy even if the hook is marked to be kept.
		o.Keys = marks.Keys{
			Skip: o.Keys.Skip && (skips || isHook), CreateOnly: skips || m.implicit[o.Ref], KeepTolerations: true, KeepOthersFields: o.Keys.KeepOthersFields,
			Force: u.Rules.Replaces != nil && u.Rules.Replaces(o.Manifest),
			Hook:  marks.Hook{Reruns: o.Keys.Hook.Reruns, DeleteOnSuccess: o.Keys.Hook.DeleteOnSuccess, DeleteOnFailure: o.Keys.Hook.DeleteOnFailure},
		}
	}
	o.Keys.Wave, o.Keys.Hook.Phase, o.Keys.DependsOn = u.rank, marks.Sync, nil
	// Each object has one owner, so neither set can have it already.
	if _ = m.desired.Add(o); m.base != nil && inBase != nil {
		_ = m.base.Add(inBase)
	}
}
