package argo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"dario.cat/mergo"
)

// combiningGenerator is a matrix or a merge generator.
type combiningGenerator struct {
	Generators []map[string]any `json:"generators"`
	MergeKeys  []string         `json:"mergeKeys"`
}

// multiply pairs each set of the first generator with each of the second, which may use the first's parameters.
func (g *combiningGenerator) multiply(ctx context.Context, s *applicationSet, depth int) (sets []parameters, problem error) {
	if len(g.Generators) != 2 {
		return nil, errors.New("a matrix needs exactly two generators")
	}
	firsts, problem := s.generate(ctx, g.Generators[0], depth)
	for _, first := range firsts {
		spec, err := s.renderObject(g.Generators[1], first)
		if err != nil {
			return nil, err
		}
		seconds, err := s.generate(ctx, spec, depth)
		problem = cmp.Or(problem, err)
		for _, second := range seconds {
			if key := conflict(first, second); key != "" && !s.GoTemplate {
				return nil, fmt.Errorf("both generators of the matrix give %s; set pathParamPrefix, or rename one", key)
			}
			set, err := s.overlay(second, first)
			sets, problem = append(sets, set), cmp.Or(problem, err)
		}
		if len(sets) > maxParameterSets {
			break
		}
	}
	return sets, problem
}

func conflict(a, b parameters) string {
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if other, inBoth := b[key]; inBoth && !reflect.DeepEqual(a[key], other) {
			return key
		}
	}
	return ""
}

// overlay lays sets over each other. It uses the library that Argo CD does, in the same way, because that
// shares nested maps between sets: an override of one set of a matrix can reach its siblings too.
func (t templating) overlay(sets ...parameters) (merged parameters, err error) {
	merged = parameters{}
	for _, set := range sets {
		if t.GoTemplate {
			err = cmp.Or(err, mergo.Merge(&merged, set, mergo.WithOverride))
		} else {
			maps.Copy(merged, set)
		}
	}
	return merged, err
}

// merge lays the later generators' sets over those of the first that have the same merge keys.
func (g *combiningGenerator) merge(ctx context.Context, s *applicationSet, depth int) ([]parameters, error) {
	if len(g.Generators) < 2 || len(g.MergeKeys) == 0 {
		return nil, errors.New("a merge needs mergeKeys, and at least two generators")
	}
	sets, problem := s.generate(ctx, g.Generators[0], depth)
	positions, err := g.index(sets)
	if err != nil {
		return nil, err
	}
	for _, spec := range g.Generators[1:] {
		overrides, err := s.generate(ctx, spec, depth)
		// An override that is not known could change any set.
		if err != nil {
			return nil, err
		}
		found, err := g.index(overrides)
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(found)) {
			if to, exists := positions[key]; exists {
				sets[to], err = s.overlay(sets[to], overrides[found[key]])
				problem = cmp.Or(problem, err)
			}
		}
	}
	return sets, problem
}

// index returns the position of each set, by its merge keys.
func (g *combiningGenerator) index(sets []parameters) (map[string]int, error) {
	positions := map[string]int{}
	for i, set := range sets {
		values := parameters{}
		for _, name := range g.MergeKeys {
			values[name] = set[name]
		}
		key, err := json.Marshal(values)
		if err != nil {
			return nil, err
		}
		if _, isTaken := positions[string(key)]; isTaken {
			return nil, fmt.Errorf("a generator of the merge gives %s twice; the merge keys must be unique", key)
		}
		positions[string(key)] = i
	}
	return positions, nil
}
