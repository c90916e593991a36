package drain

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// term is a set of pods that are counted by the value of a node label, for pod
// affinity, anti-affinity or topology spread.
type term struct {
	id          int
	topologyKey string
	// selectors must all match a pod.
	selectors []podSelector
	// scope is set for a spread, which counts on some nodes only.
	scope *spreadScope
}

type spread struct {
	term                *term
	maxSkew, minDomains int
}

// spreadScope says which nodes a topology spread is spread over.
type spreadScope struct {
	topologyKey string
	// requiredKeys are the keys of all the pod's hard spreads.
	requiredKeys                []string
	rule                        *nodeRule
	honorsAffinity, honorsTaint bool
}

func (s *spreadScope) includes(n *node) bool {
	for _, key := range s.requiredKeys {
		if _, has := n.object.Labels[key]; !has {
			return false
		}
	}
	return n.present && (!s.honorsAffinity || s.rule.selects(n.object)) &&
		(!s.honorsTaint || !n.cordonRejects(s.rule) && firstUntoleratedTaint(n.taints, s.rule.tolerations) == nil)
}

func (s *needsBuilder) addTerms(needs *podNeeds, meta *objectMeta, spec *podSpec) {
	if affinity := spec.Affinity.PodAffinity; affinity != nil {
		// The scheduler counts only the pods that match all the terms at once.
		var selectors []podSelector
		for _, required := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
			selectors = append(selectors, s.affinitySelector(needs, meta, required))
		}
		for _, required := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
			needs.affinity = append(needs.affinity, s.term(required.TopologyKey, nil, selectors...))
		}
	}
	if anti := spec.Affinity.PodAntiAffinity; anti != nil {
		needs.prefersSpread = len(anti.PreferredDuringSchedulingIgnoredDuringExecution) > 0
		for _, required := range anti.RequiredDuringSchedulingIgnoredDuringExecution {
			needs.antiAffinity = append(needs.antiAffinity, s.term(required.TopologyKey, nil, s.affinitySelector(needs, meta, required)))
		}
	}
	s.addSpreads(needs, meta, spec.TopologySpreadConstraints)
}

func (s *needsBuilder) addSpreads(needs *podNeeds, meta *objectMeta, constraints []corev1.TopologySpreadConstraint) {
	hard := slices.DeleteFunc(slices.Clone(constraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.ScheduleAnyway
	})
	// The default spread is for pods that set none.
	needs.prefersSpread = needs.prefersSpread || len(constraints) == 0 || len(hard) < len(constraints)
	var keys []string
	for _, c := range hard {
		keys = append(keys, c.TopologyKey)
	}
	for _, c := range hard {
		selector := podSelector{
			namespaces: []string{meta.Namespace},
			labels:     withOwnLabels(parseSelector(c.LabelSelector), meta.Labels, selection.In, c.MatchLabelKeys),
		}
		if selector.labels.Empty() {
			selector.labels = labels.Nothing() // The scheduler treats an empty selector in the same way.
		}
		added := spread{term: s.term(c.TopologyKey, s.scope(c, keys, needs.rule), selector), maxSkew: int(c.MaxSkew)}
		if c.MinDomains != nil {
			added.minDomains = int(*c.MinDomains)
		}
		needs.spreads = append(needs.spreads, added)
	}
}

func (s *needsBuilder) scope(c corev1.TopologySpreadConstraint, keys []string, rule *nodeRule) *spreadScope {
	scope := &spreadScope{
		topologyKey: c.TopologyKey, requiredKeys: keys, rule: rule,
		honorsAffinity: c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		honorsTaint:    c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	key := fmt.Sprint(c.TopologyKey, keys)
	if scope.honorsAffinity {
		key += " on " + rule.selectionKey
	}
	if scope.honorsTaint {
		key += " tolerating " + keyOf(rule.tolerations)
	}
	if s.scopes[key] == nil {
		s.scopes[key] = scope
	}
	return s.scopes[key]
}

func (s *needsBuilder) affinitySelector(needs *podNeeds, meta *objectMeta, required corev1.PodAffinityTerm) podSelector {
	selector := podSelector{namespaces: required.Namespaces, labels: parseSelector(required.LabelSelector)}
	selector.labels = withOwnLabels(selector.labels, meta.Labels, selection.In, required.MatchLabelKeys)
	selector.labels = withOwnLabels(selector.labels, meta.Labels, selection.NotIn, required.MismatchLabelKeys)
	switch chosen := required.NamespaceSelector; {
	case chosen == nil && len(required.Namespaces) == 0:
		selector.namespaces = []string{meta.Namespace}
	case chosen == nil:
	case parseSelector(chosen).Empty():
		selector.allNamespaces = true
	default:
		names, err := s.namespacesOf(chosen)
		if err != nil {
			needs.unmodelled = append(needs.unmodelled, fmt.Sprintf("its pod affinity selects namespaces, which cannot be read: %v", err))
		}
		selector.namespaces = slices.Concat(required.Namespaces, names)
	}
	return selector
}

func (s *needsBuilder) namespacesOf(selector *metav1.LabelSelector) ([]string, error) {
	all, err := s.namespaces.get(func() (map[string]map[string]string, error) {
		all := map[string]map[string]string{}
		return all, each(s.source, kinds.Namespace, func(namespace *namedObject) {
			all[namespace.Metadata.Name] = labels.Merge(namespace.Metadata.Labels, labels.Set{corev1.LabelMetadataName: namespace.Metadata.Name})
		})
	})
	parsed := parseSelector(selector)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return !parsed.Matches(labels.Set(all[name])) }), err
}

// withOwnLabels narrows a selector by the pod's own values for some label keys.
func withOwnLabels(selector labels.Selector, own map[string]string, op selection.Operator, keys []string) labels.Selector {
	for _, key := range keys {
		if value, has := own[key]; has {
			if requirement, err := labels.NewRequirement(key, op, []string{value}); err == nil {
				selector = selector.Add(*requirement)
			}
		}
	}
	return selector
}

func (s *needsBuilder) term(topologyKey string, scope *spreadScope, selectors ...podSelector) *term {
	key := fmt.Sprintf("%s %p", topologyKey, scope)
	for _, selector := range selectors {
		key += fmt.Sprint(selector.namespaces, selector.allNamespaces, selector.labels.Empty(), selector.labels)
	}
	if s.terms[key] == nil {
		s.terms[key] = &term{id: len(s.model.terms), topologyKey: topologyKey, selectors: selectors, scope: scope}
		s.model.terms = append(s.model.terms, s.terms[key])
	}
	return s.terms[key]
}
