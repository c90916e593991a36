package argo

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type clusterGenerator struct {
	Selector metav1.LabelSelector `json:"selector"`
	Values   map[string]any       `json:"values"`
	// FlatList gives one set of parameters, which lists the clusters.
	FlatList bool `json:"flatList"`
}

func (g *clusterGenerator) generate(ctx context.Context, s *applicationSet) ([]parameters, error) {
	selector, err := metav1.LabelSelectorAsSelector(&g.Selector)
	if err != nil {
		return nil, fmt.Errorf("clusters.selector: %w", err)
	}
	clusters, incomplete := listClusters(ctx, s.ref.Namespace, selector, s.around)
	// Argo CD's own cluster needs no Secret. Without one it has no labels, and any selector leaves it out.
	if selector.Empty() && !slices.ContainsFunc(clusters, func(c registeredCluster) bool { return c.server == localServer }) {
		clusters = append(clusters, registeredCluster{name: localName, server: localServer})
	}
	var sets []parameters
	for _, cluster := range clusters {
		set := s.inSyntax(cluster.parameters())
		if err := s.addValues(set, g.Values); err != nil {
			return nil, fmt.Errorf("clusters.values: %w", err)
		}
		sets = append(sets, set)
	}
	switch {
	case !g.FlatList:
		return sets, incomplete
	case incomplete != nil:
		return nil, incomplete
	}
	var list []any
	for _, set := range sets {
		list = append(list, set)
	}
	return []parameters{{"clusters": list}}, nil
}

func (c registeredCluster) parameters() parameters {
	set := parameters{"name": c.name, "nameNormalized": normalize(c.name), "server": c.server, "project": c.project}
	if c.labels != nil {
		set["metadata"] = map[string]any{"labels": c.labels, "annotations": c.annotations}
	}
	return set
}
