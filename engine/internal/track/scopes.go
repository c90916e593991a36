package track

import "github.com/gitopsctl/gitopsctl/internal/related"

// scopes shares watches. The first few namespaces of a kind get a watch each. Further namespaces share one watch
// of the whole cluster, unless that has been forbidden.
type scopes[K comparable, W any] struct {
	open    func(kind K, namespace string) W
	watches map[K]map[string]W
	refused map[K]bool
}

func newScopes[K comparable, W any](open func(K, string) W) *scopes[K, W] {
	return &scopes[K, W]{open: open, watches: map[K]map[string]W{}, refused: map[K]bool{}}
}

func (s *scopes[K, W]) get(kind K, namespace string) W {
	if s.watches[kind] == nil {
		s.watches[kind] = map[string]W{}
	}
	watches := s.watches[kind]
	if _, ok := watches[namespace]; !ok && len(watches) >= related.NamespaceLimit && !s.refused[kind] {
		namespace = ""
	}
	if _, ok := watches[namespace]; !ok {
		watches[namespace] = s.open(kind, namespace)
	}
	return watches[namespace]
}

// narrow gives up the cluster-wide watch of a kind.
func (s *scopes[K, W]) narrow(kind K) {
	s.refused[kind] = true
	delete(s.watches[kind], "")
}
