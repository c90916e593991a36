// Package policies runs Rego as the engine's gate, as health assessors and as
// node disruptors. The built-in policies are always part of a Set.
package policies

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/policies/internal/settings"
)

const defaultTimeout = 10 * time.Second

var errOutOfTime = errors.New("ran out of time")

// Options say where policies come from. The zero Options give the built-in
// policies alone.
type Options struct {
	// Policies must each hold some Rego. Their data.json and data.yaml files are data.
	Policies []Location
	// Data are read for all their JSON and YAML files.
	Data []Location
	// Timeout bounds one evaluation of one policy. If zero, it is 10 seconds,
	// and a millisecond more for each object and change.
	Timeout time.Duration
	// Explain, if set, is given each line of print output, and turns on
	// Finding.Rule. Calls overlap if the Set is used concurrently.
	Explain func(line string)
}

// Location is a place to read files from.
type Location struct {
	// Name is the path of a folder, a file or a .tar.gz bundle. With FS, it is
	// only what messages call that tree.
	Name string
	FS   fs.FS
}

// Set is compiled policies. It is an engine.Gate, and safe for concurrent use.
type Set struct {
	gates      []*gate
	assessors  []health.Assessor
	disruptors []forecast.Disruptor
	listed     []Policy
	// warnings are about Rego that is loaded but can have no effect.
	warnings []plan.Finding

	settings settings.Settings
	options  Options
}

// Load reads and compiles policies. It reports all bad files together.
func Load(ctx context.Context, options Options) (*Set, error) {
	user, err := read(options, false)
	if err != nil {
		return nil, err
	}
	set := &Set{options: options, settings: user.settings}
	if err := set.addBuiltins(ctx, user.data); err != nil {
		return nil, fmt.Errorf("loading the built-in policies: %w", err)
	}
	if err := set.addUsers(ctx, user); err != nil {
		return nil, err
	}
	var names []string
	for _, gate := range set.gates {
		names = append(names, gate.name)
	}
	if err := set.settings.CheckNames(names); err != nil {
		return nil, err
	}
	return set, nil
}

// Assessors returns the packages under gitopsctl.health, in order of name.
func (s *Set) Assessors() []health.Assessor { return slices.Clone(s.assessors) }

// Disruptors returns the packages under gitopsctl.disruptors, in order of name.
func (s *Set) Disruptors() []forecast.Disruptor { return slices.Clone(s.disruptors) }

// ReadsNodes reports whether a gate may read the nodes or pools of input.cluster
// in a plan that disrupts no node.
func (s *Set) ReadsNodes() bool {
	return slices.ContainsFunc(s.gates, (*gate).readsNodes)
}

// limit bounds the evaluation of one policy over so many objects and changes.
func (s *Set) limit(ctx context.Context, size int) (context.Context, context.CancelFunc) {
	timeout := s.options.Timeout
	if timeout == 0 {
		timeout = defaultTimeout + time.Duration(size)*time.Millisecond
	}
	return context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("%w after %s; look for a loop inside a loop, or raise the policy timeout", errOutOfTime, timeout))
}
