package drain

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// nodeRule is the part of a pod's needs that depends only on the node, and not on the pods that run there.
type nodeRule struct {
	required    nodeaffinity.RequiredNodeAffinity
	preferred   *nodeaffinity.PreferredSchedulingTerms
	volumes     []*nodeaffinity.LazyErrorNodeSelector
	tolerations []corev1.Toleration
	// hints speed up the search. A node that matches the rule has a label from each list.
	hints [][]label
	// selectionKey is the same for rules with the same node selector and node affinity.
	selectionKey string
}

type label struct{ key, value string }

// keyOf returns a map key that is the same for equal values.
func keyOf(values ...any) string {
	key, _ := json.Marshal(values, json.Deterministic(true)) // they were decoded from JSON
	return string(key)
}

func (s *needsBuilder) rule(spec *podSpec, volumes []*corev1.NodeSelector) *nodeRule {
	affinity := spec.Affinity.NodeAffinity
	key := keyOf(spec.NodeSelector, affinity, spec.Tolerations, volumes)
	if s.rules[key] != nil {
		return s.rules[key]
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: &corev1.Affinity{NodeAffinity: affinity}}}
	rule := &nodeRule{
		required:     nodeaffinity.GetRequiredNodeAffinity(pod),
		tolerations:  spec.Tolerations,
		selectionKey: keyOf(spec.NodeSelector, affinity),
	}
	for key, value := range spec.NodeSelector {
		rule.hints = append(rule.hints, []label{{key, value}})
	}
	if affinity != nil {
		rule.hint(affinity.RequiredDuringSchedulingIgnoredDuringExecution)
		// Preferences only rank nodes, so malformed ones are ignored.
		rule.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	for _, volume := range volumes {
		rule.volumes = append(rule.volumes, nodeaffinity.NewLazyErrorNodeSelector(volume))
		rule.hint(volume)
	}
	s.rules[key] = rule
	return rule
}

func (r *nodeRule) hint(selector *corev1.NodeSelector) {
	if selector == nil || len(selector.NodeSelectorTerms) != 1 {
		return
	}
	term := selector.NodeSelectorTerms[0]
	for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
		if requirement.Operator == corev1.NodeSelectorOpIn {
			var oneOf []label
			for _, value := range requirement.Values {
				oneOf = append(oneOf, label{requirement.Key, value})
			}
			r.hints = append(r.hints, oneOf)
		}
	}
}

// selects applies the node selector and affinity. As in the scheduler, a malformed one selects nothing.
func (r *nodeRule) selects(node *corev1.Node) bool {
	matches, _ := r.required.Match(node)
	return matches
}

func (r *nodeRule) canMountVolumes(node *corev1.Node) bool {
	for _, volume := range r.volumes {
		if matches, _ := volume.Match(node); !matches {
			return false
		}
	}
	return true
}

// nodeIndex finds the nodes that pass a rule, without trying every rule on every node.
type nodeIndex struct {
	all     []*node
	byLabel map[label][]*node
	byRule  map[*nodeRule][]*node
}

func newNodeIndex(nodes []*node) *nodeIndex {
	index := &nodeIndex{all: nodes, byLabel: map[label][]*node{}, byRule: map[*nodeRule][]*node{}}
	for _, n := range nodes {
		index.byLabel[label{metav1.ObjectNameField, n.name()}] = []*node{n}
		for key, value := range n.object.Labels {
			index.byLabel[label{key, value}] = append(index.byLabel[label{key, value}], n)
		}
	}
	return index
}

// matching returns the nodes that match a rule, in the order of their ids.
func (x *nodeIndex) matching(rule *nodeRule) []*node {
	if nodes, known := x.byRule[rule]; known {
		return nodes
	}
	var nodes []*node
	for _, n := range x.shortlist(rule) {
		if rule.selects(n.object) && rule.canMountVolumes(n.object) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, compareNodes)
	nodes = slices.Compact(nodes)
	x.byRule[rule] = nodes
	return nodes
}

func (x *nodeIndex) shortlist(rule *nodeRule) []*node {
	shortest := x.all
	for _, oneOf := range rule.hints {
		var nodes []*node
		for _, l := range oneOf {
			nodes = append(nodes, x.byLabel[l]...)
		}
		if len(nodes) < len(shortest) {
			shortest = nodes
		}
	}
	return shortest
}

func compareNodes(a, b *node) int { return a.id - b.id }

// firstToleration returns the first toleration that matches a taint, or nil.
func firstToleration(tolerations []corev1.Toleration, taint *corev1.Taint) *corev1.Toleration {
	// The API server accepts the operators Lt and Gt only where their feature gate is on.
	const comparisonOperators = true
	for i := range tolerations {
		if t := &tolerations[i]; t.ToleratesTaint(logr.Discard(), taint, comparisonOperators) {
			return t
		}
	}
	return nil
}

// firstUntoleratedTaint returns a taint that keeps a pod from being scheduled, or nil.
func firstUntoleratedTaint(taints []corev1.Taint, tolerations []corev1.Toleration) *corev1.Taint {
	for i := range taints {
		if taints[i].Effect != corev1.TaintEffectPreferNoSchedule && firstToleration(tolerations, &taints[i]) == nil {
			return &taints[i]
		}
	}
	return nil
}
