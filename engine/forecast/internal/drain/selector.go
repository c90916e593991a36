package drain

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podSelector picks pods by namespace and labels.
type podSelector struct {
	namespaces    []string
	allNamespaces bool
	labels        labels.Selector
}

// parseSelector parses a selector. A nil or malformed selector matches nothing.
func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func (s podSelector) matches(p *podInfo) bool {
	return (s.allNamespaces || slices.Contains(s.namespaces, p.ref.Namespace)) && s.labels.Matches(p.labels)
}

// podIndex finds the pods of a selector, without trying every selector on every pod.
type podIndex struct {
	all         []*podInfo
	byNamespace map[string][]*podInfo
	// byLabel is filled for a key when a selector first uses it.
	byLabel map[string]map[string][]*podInfo
}

func newPodIndex(pods []*podInfo) *podIndex {
	index := &podIndex{all: pods, byNamespace: map[string][]*podInfo{}, byLabel: map[string]map[string][]*podInfo{}}
	for _, p := range pods {
		index.byNamespace[p.ref.Namespace] = append(index.byNamespace[p.ref.Namespace], p)
	}
	return index
}

func (x *podIndex) matching(selector podSelector) []*podInfo {
	requirements, selectable := selector.labels.Requirements()
	if !selectable {
		return nil
	}
	shortest := [][]*podInfo{x.all}
	if !selector.allNamespaces {
		shortest = listsOf(x.byNamespace, selector.namespaces)
	}
	const fewEnough = 64
	for _, requirement := range requirements {
		op := requirement.Operator()
		if total(shortest) > fewEnough && (op == selection.In || op == selection.Equals) {
			if lists := listsOf(x.withKey(requirement.Key()), requirement.ValuesUnsorted()); total(lists) < total(shortest) {
				shortest = lists
			}
		}
	}
	var pods []*podInfo
	for _, list := range shortest {
		for _, p := range list {
			if selector.matches(p) {
				pods = append(pods, p)
			}
		}
	}
	return pods
}

func (x *podIndex) withKey(key string) map[string][]*podInfo {
	if x.byLabel[key] == nil {
		byValue := map[string][]*podInfo{}
		for _, p := range x.all {
			if value, has := p.labels[key]; has {
				byValue[value] = append(byValue[value], p)
			}
		}
		x.byLabel[key] = byValue
	}
	return x.byLabel[key]
}

func listsOf(index map[string][]*podInfo, keys []string) [][]*podInfo {
	var lists [][]*podInfo
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		lists = append(lists, index[key])
	}
	return lists
}

func total(lists [][]*podInfo) int {
	sum := 0
	for _, list := range lists {
		sum += len(list)
	}
	return sum
}
