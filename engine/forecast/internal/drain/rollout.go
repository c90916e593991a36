package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// draining is a node with the pods that its drain has yet to evict.
type draining struct {
	Turn
	node *node
	pods []*pod
}

// roll plays one batch to its end. Where a drain would be stuck, it records
// why and does the least that frees it, so that one trial finds every blocker.
func (w *world) roll(batch []Turn) {
	active := w.begin(batch)
	for len(active) > 0 {
		progress := false
		for _, d := range active {
			progress = w.evictWhatMay(d) || progress
		}
		w.settle()
		// Reboots take far longer than evictions, so nodes come back only when nothing else can happen.
		if progress {
			continue
		}
		var done []*draining
		active = slices.DeleteFunc(active, func(d *draining) bool {
			if len(d.pods) == 0 {
				done = append(done, d)
			}
			return len(d.pods) == 0
		})
		if len(done) == 0 {
			w.unstick(active[0])
		}
		w.finish(done)
	}
}

func (w *world) begin(batch []Turn) []*draining {
	var active []*draining
	for _, turn := range batch {
		n := w.byName[turn.Node]
		w.turn, n.fate, n.hadTurn = n, turn.Fate, true
		if turn.Fate == Surged {
			w.join(n)
		}
		if turn.Fate.drains() {
			w.alter(n, func() { n.cordoned = true })
		}
		if turn.Fate == Lost || turn.Fate == Tainted {
			w.taint(n, turn)
		}
		active = append(active, &draining{Turn: turn, node: n})
	}
	for _, d := range active {
		if d.Fate.drains() {
			d.pods = slices.DeleteFunc(slices.Clone(d.node.pods), func(p *pod) bool { return p.role == residentPod })
			w.shuffle(d.pods)
		}
	}
	return active
}

// evictWhatMay evicts all at once, before any replacement is ready, as a drain does.
func (w *world) evictWhatMay(d *draining) (progress bool) {
	w.turn = d.node
	before := len(d.pods)
	d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool {
		if p.node == d.node && hindrance(d, p) == "" && w.mayEvict(p) {
			w.evict(p)
			return true
		}
		return p.node != d.node // preempted meanwhile
	})
	return len(d.pods) < before
}

func (w *world) evict(p *pod) {
	w.recordMove(p)
	w.remove(p)
}

// hindrance is the reason, other than a budget, for which a pod does not leave; "" for none.
func hindrance(d *draining, p *pod) string {
	switch {
	case !d.node.ready && !d.Karpenter:
		return reasonNodeNotReady
	case p.overdue && len(p.finalizers) > 0:
		return reasonFinalizer
	case d.Karpenter && p.doNotDisrupt:
		return reasonDoNotDisrupt
	}
	return ""
}

func (w *world) unstick(d *draining) {
	w.turn = d.node
	if d.Forced {
		for _, p := range d.pods {
			w.evict(p)
		}
		d.pods = nil
		return
	}
	p := slices.MinFunc(d.pods, func(a, b *pod) int { return a.ref.Compare(b.ref) })
	reason := hindrance(d, p)
	if reason == "" {
		w.recordBudgetBlock(p)
		w.loosenFor(p)
		return
	}
	w.recordHindrance(p, reason)
	d.pods = slices.DeleteFunc(d.pods, func(other *pod) bool {
		// One blocker speaks for all the pods of a dead node.
		forced := other == p || reason == reasonNodeNotReady
		if forced {
			w.evict(other)
		}
		return forced
	})
}

// finish takes drained nodes down together, and brings them back.
func (w *world) finish(done []*draining) {
	for _, d := range done {
		w.turn = d.node
		w.takeDown(d)
	}
	for _, d := range done {
		w.bringBack(d)
	}
	w.settle()
}

func (w *world) takeDown(d *draining) {
	n := d.node
	switch d.Fate {
	case Rebooted, RebootedUndrained:
		for _, p := range n.pods {
			w.setReady(p, false)
		}
	case Replaced, Surged, Removed:
		w.alter(n, func() { n.present = false })
		for _, p := range slices.Clone(n.pods) {
			if p.role == residentPod {
				w.setReady(p, false)
			} else {
				w.remove(p) // a replacement that tolerated the cordon
			}
		}
	}
}

func (w *world) bringBack(d *draining) {
	n := d.node
	switch d.Fate {
	case Drained, Rebooted, RebootedUndrained:
		w.alter(n, func() { n.cordoned = n.cordoned && d.Fate == RebootedUndrained })
		w.welcome(n)
		for _, p := range n.pods {
			if p.role != terminatingPod && !p.ready {
				w.start(p)
			}
		}
	case Replaced:
		w.join(n)
	}
	if !n.present {
		for _, p := range slices.Clone(n.pods) {
			w.remove(p)
		}
	}
}

// replacement is the node that takes the place of n in a turn.
func (n *nodeInfo) replacement(turn Turn) *nodeInfo {
	like := *n
	if next := turn.Successor; next != nil {
		like.object, like.zone, like.taints = &corev1.Node{}, next.Labels[corev1.LabelTopologyZone], next.Spec.Taints
		like.object.Labels = next.Labels
	}
	return like.twin("the successor of " + n.name())
}

// join adds the successor of a node to the cluster.
func (w *world) join(old *node) {
	n := old.successor
	w.alter(n, func() { n.present = true })
	w.welcome(n)
	w.copyResidents(old, n)
}

func (w *world) welcome(n *node) {
	n.newCredential = w.pulls.credential != nil
	w.returned = append(w.returned[max(0, len(w.returned)-sampleSize/2):], n)
}
