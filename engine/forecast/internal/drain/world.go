package drain

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// world is the cluster during one trial.
type world struct {
	*model
	remedy remedy
	trial  int
	style  style
	random *rand.Rand

	nodes   []*node
	byName  map[string]*node
	index   *nodeIndex
	budgets []budget
	groups  []group
	tallies []tally
	// domains counts the nodes of each spread's scope by topology domain.
	domains map[*spreadScope]map[string]int
	crews   map[*workload]*crew

	// pending are the pods that wait for a node.
	pending []*pod
	// freed logs each node that gained room, so that a pending pod need only try those.
	freed []*node
	// returned are the last few nodes to have come back or joined.
	returned       []*node
	lowestPriority int32

	// started is set once the earlier changes have settled.
	started bool
	// turn is the node on whose account pods are being taken down.
	turn   *node
	record record
}

type node struct {
	*nodeInfo
	id int
	// free is the room left, by resource.
	free   []int64
	pods   []*pod
	taints []corev1.Taint
	// successor is the node that replaces it.
	successor *node
	fate      Fate

	present, cordoned, ready, hadTurn, newCredential bool
}

// shuts reports whether a cordon keeps a pod off the node.
func (n *node) shuts(rule *nodeRule) bool {
	return n.cordoned && firstToleration(rule.tolerations, &cordonTaint) == nil
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// pod stands for a pod and then for each of its replacements in turn.
type pod struct {
	*podInfo
	shape *shape
	crew  *crew
	// node is nil while it is pending.
	node           *node
	ready, running bool
	// left is the node from which it was last removed; nil for the original pod.
	left *node
	// gone is set when it was removed and nothing replaces it.
	gone  bool
	tried attemptMark
}

// crew is the pods of one workload.
type crew struct {
	pods   []*pod
	onNode map[*node]int
	inZone map[string]int
}

type group struct {
	*groupInfo
	ready int
	pods  []*pod
	// outage is set once it has lost its last ready pod.
	outage bool
}

func newWorld(m *model, turns []Turn, fix remedy, trial int) *world {
	w := &world{
		model: m, remedy: fix, trial: trial, style: styleOf(trial), random: rand.New(rand.NewPCG(uint64(trial), 0)),
		byName: map[string]*node{}, crews: map[*workload]*crew{}, lowestPriority: math.MaxInt32,
	}
	w.addNodes(turns)
	w.addTallies()
	for _, info := range m.groups {
		w.groups = append(w.groups, group{groupInfo: info})
	}
	for _, info := range m.budgets {
		w.budgets = append(w.budgets, budget{budgetInfo: info, terms: fix.termsOf(info)})
	}
	w.addPods(slices.Concat(m.pods, fix.morePods))
	w.settle()
	w.started = true
	return w
}

func (w *world) addNodes(turns []Turn) {
	for _, info := range w.model.nodes {
		w.addNode(info).present = true
	}
	if like := w.remedy.moreNode; like != nil {
		w.addNode(like.twin("a new node like " + like.name())).present = true
	}
	for _, turn := range turns {
		if n := w.byName[turn.Node]; turn.Fate == Replaced || turn.Fate == Surged {
			n.successor = w.addNode(n.replacement(turn))
		}
	}
	w.index = newNodeIndex(w.nodes)
}

func (w *world) addNode(info *nodeInfo) *node {
	n := &node{nodeInfo: info, id: len(w.nodes), taints: info.taints, cordoned: info.cordoned, ready: info.ready}
	n.free = make([]int64, len(w.resources))
	n.free[podSlots] = math.MaxInt32 // for a node that states no limit
	for _, a := range info.allocatable {
		n.free[a.resource] = a.value
	}
	w.nodes, w.byName[info.name()] = append(w.nodes, n), n
	return n
}

// twin is a healthy node of the same make, with an empty disk.
func (n *nodeInfo) twin(name string) *nodeInfo {
	object := n.object.DeepCopy()
	object.Name, object.Labels = name, map[string]string{}
	maps.Copy(object.Labels, n.object.Labels)
	object.Labels[corev1.LabelHostname] = name
	taints := slices.DeleteFunc(slices.Clone(n.taints), func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
	return &nodeInfo{object: object, zone: n.zone, allocatable: n.allocatable, taints: taints, ready: true}
}

func (w *world) addPods(infos []*podInfo) {
	pods := make([]pod, len(infos))
	var unseated []*pod
	for i, info := range infos {
		p := &pods[i]
		w.enrol(p, info)
		if n := w.byName[info.nodeName]; n != nil && !info.reshaped {
			w.seat(p, n)
		} else {
			unseated = append(unseated, p)
		}
	}
	for _, p := range unseated {
		w.admit(p)
	}
	if like := w.remedy.moreNode; like != nil {
		w.copyResidents(w.byName[like.name()], w.nodes[len(w.model.nodes)])
	}
}

// admit takes in a pod that does not simply stay where it is.
func (w *world) admit(p *pod) {
	n := w.byName[p.nodeName]
	switch {
	case n != nil && w.newAttempt(p).stillFits(n):
		w.seat(p, n)
	case p.nodeName != "" && n == nil:
		w.setReady(p, p.podInfo.ready) // its node is not in the dump, and no turn reaches it
		p.gone = true
	case p.role == terminatingPod:
		p.gone = true
	case p.unschedulable && !w.nodesChange && len(w.newAttempt(p).feasible(w.index.passing(p.shape.rule))) > 0:
		p.gone = true // the real scheduler knows of an obstacle that we do not
	default:
		w.pending = append(w.pending, p)
	}
}

func (w *world) enrol(p *pod, info *podInfo) {
	p.podInfo, p.shape = info, info.shape
	w.lowestPriority = min(w.lowestPriority, info.shape.priority)
	if info.workload != nil {
		if p.crew = w.crews[info.workload]; p.crew == nil {
			p.crew = &crew{onNode: map[*node]int{}, inZone: map[string]int{}}
			w.crews[info.workload] = p.crew
		}
		p.crew.pods = append(p.crew.pods, p)
	}
	for _, b := range info.budgets {
		w.budgets[b.id].pods = append(w.budgets[b.id].pods, p)
	}
	for _, g := range info.groups {
		w.groups[g.id].pods = append(w.groups[g.id].pods, p)
	}
}

// seat puts a pod on its node in the state in which it was found.
func (w *world) seat(p *pod, n *node) {
	w.bind(p, n)
	p.running = p.podInfo.running
	w.setReady(p, p.podInfo.ready)
	if !p.ready && p.role != terminatingPod && w.remedy.credentialWorks {
		w.start(p)
	}
}

// copyResidents gives a new node the DaemonSet and static pods of the node that it is like.
func (w *world) copyResidents(from, to *node) {
	for _, resident := range from.pods {
		if resident.role == residentPod {
			p := &pod{}
			w.enrol(p, resident.podInfo)
			w.bind(p, to)
			w.start(p)
		}
	}
}

func (w *world) bind(p *pod, n *node) {
	p.node, n.pods = n, append(n.pods, p)
	w.occupy(p, 1)
}

func (w *world) unbind(p *pod) {
	w.occupy(p, -1)
	n := p.node
	at := slices.Index(n.pods, p)
	n.pods, p.node = slices.Delete(n.pods, at, at+1), nil
}

// occupy adds a pod to what its node holds, or with -1 takes it away.
func (w *world) occupy(p *pod, sign int) {
	if p.role == terminatingPod {
		return // its room is about to be free
	}
	for _, a := range p.shape.requests {
		p.node.free[a.resource] -= int64(sign) * a.value
	}
	if p.crew != nil {
		count(p.crew.onNode, p.node, sign)
		count(p.crew.inZone, p.node.zone, sign)
	}
	w.tally(p, sign)
}

// start runs a bound pod as far as it gets.
func (w *world) start(p *pod) {
	p.running = p.node.ready && w.pullFault(p.shape, p.node) == nil
	w.setReady(p, p.running && p.ailment == "")
}

func (w *world) setReady(p *pod, ready bool) {
	if p.ready == ready {
		return
	}
	p.ready = ready
	change := -1
	if ready {
		change = 1
	}
	for _, b := range p.budgets {
		w.budgets[b.id].healthy += change
	}
	for _, info := range p.groups {
		g := &w.groups[info.id]
		if g.ready += change; g.ready == 0 && w.started && !g.outage {
			w.recordOutage(g, p)
		}
	}
}

// remove deletes a pod, and queues its replacement if it gets one.
func (w *world) remove(p *pod) {
	n := p.node
	w.setReady(p, false)
	w.unbind(p)
	w.noteFreed(n)
	p.left, p.running, p.shape, p.tried = n, false, p.next, attemptMark{}
	if p.gone = p.role != replacedPod; !p.gone {
		w.pending = append(w.pending, p)
	}
}

// alter changes a node, and keeps right the counts that depend on it.
func (w *world) alter(n *node, change func()) {
	w.tallyNode(n, -1)
	change()
	w.tallyNode(n, 1)
	w.noteFreed(n)
}

func (w *world) noteFreed(n *node) { w.freed = append(w.freed, n) }

// count changes a counter, and keeps no zeros.
func count[K comparable](counts map[K]int, key K, change int) {
	if counts[key] += change; counts[key] == 0 {
		delete(counts, key)
	}
}
