package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// recordUnchanged seals the objects that a dry run has just found unchanged,
// and forgets those that the source has disowned.
func (r *run) recordUnchanged() {
	for _, m := range r.members {
		switch p := m.preview; {
		case p == nil || m.changes():
		case p.Disowned:
			r.inventory.Forget(m.Ref)
		case !p.Left && p.Entry.UID != "":
			r.inventory.Set(m.Ref, p.Entry)
			r.recordOutcome(m)
		}
	}
	r.recordHeldSize()
}

func (r *run) recordHeldSize() {
	switch {
	case slices.ContainsFunc(r.members, func(m *member) bool { return m.deletes() && m.stop != "" }):
		// It matters only if the unit grows, and a plan that is held whole writes nothing.
		if slices.ContainsFunc(r.members, func(m *member) bool { return m.preview != nil && m.changes() && m.stop == "" }) {
			r.inventory.SetHeldAtSize(r.size)
		}
	case len(r.request.Only) == 0 && !r.request.NoPrune && !slices.ContainsFunc(r.members, func(m *member) bool { return m.deletes() && !m.change.Done }):
		r.inventory.SetHeldAtSize(0)
	}
}

// writeAhead records every object that may be written, before any is, so that a
// crash leaves nothing untracked.
func (r *run) writeAhead(ctx context.Context) error {
	added := r.lastStep == 0
	for _, m := range r.where(func(m *member) bool { return m.preview != nil && m.pending() && m.stop == "" }) {
		entry, tracked := r.inventory.Get(m.Ref)
		ahead := inventory.Entry{}
		if m.Action == plan.Update {
			if m.live == nil || tracked && entry.UID == m.live.Content().GetUID() {
				continue
			}
			ahead = inventory.Entry{UID: m.live.Content().GetUID(), Shared: m.preview.Entry.Shared}
		}
		added = added || !tracked || entry != ahead
		r.inventory.Set(m.Ref, ahead)
	}
	if !added {
		return nil
	}
	return r.save(ctx)
}

func (r *run) recordWrites(ctx context.Context, batch []*member) error {
	var unarmed []*member
	for _, m := range batch {
		if m.writtenAt.IsZero() {
			continue
		}
		r.progressed = time.Now()
		if m.approved && !r.spentApproval {
			r.spentApproval = true
			r.inventory.SpendApproval()
		}
		if m.preview == nil {
			if m.change.Done {
				r.inventory.Forget(m.Ref)
			}
			continue
		}
		m.live = m.written.Object
		r.inventory.Set(m.Ref, m.written.Entry)
		if crd := m.live.Content(); m.Action == plan.Create && m.Ref.GroupKind() == kinds.CRD {
			r.inventory.Define(kinds.Defined(crd).String(), live.Fingerprint(crd))
		}
		if m.written.Unarmed {
			unarmed = append(unarmed, m)
		}
	}
	return r.arm(ctx, unarmed)
}

// finish saves the inventory, even after an interrupt, and clears hooks away.
func (r *run) finish(ctx context.Context) error {
	r.recordHeldSize()
	spent := r.spentHooks()
	if !r.inventory.Dirty() && len(spent) == 0 {
		return nil
	}
	switch err := r.takeLock(ctx); {
	case errors.Is(err, errOutdated):
		return nil // only outcomes were new, and the other run has its own
	case err != nil:
		return err
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	r.deleteHooks(ctx, spent)
	return nil
}

// saveTimeout is within the time for which the unit's Lease outlasts a lost connection.
const saveTimeout = 10 * time.Second

func (r *run) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout+time.Duration(len(r.members))*time.Millisecond)
	defer cancel()
	return persist(ctx, func() error { return r.inventory.Save(ctx, r.client) })
}

// persist repeats a request through a passing fault.
func persist(ctx context.Context, request func() error) error {
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 6}
	return retry.OnError(backoff, func(err error) bool { return ctx.Err() == nil && apply.RetryOf(err) == apply.UntilTimeout }, request)
}
