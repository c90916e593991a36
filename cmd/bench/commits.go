package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const changeInEach = "a change in each"

func (b *bench) commitsName() string { return fmt.Sprintf("commits, %d units: ", b.changedUnits) }

// commitsRow counts the requests of a first sync, and of commits that change one object in every unit.
func (b *bench) commitsRow(ctx context.Context) error {
	name := b.commitsName()
	if err := b.measureController(ctx, name, layout{binary: b.binary, units: b.changedUnits}, b.changeEveryUnit); err != nil {
		return err
	}
	b.checkRequestsOfCommits(name)
	return nil
}

// commitsBesideBaseline also compares the CPU time of the commits. Each build has a cluster of its own,
// and they take turns, because the machine's speed drifts by more than the margin of the target.
func (b *bench) commitsBesideBaseline(ctx context.Context) error {
	name := b.commitsName()
	err := b.measureController(ctx, thisBuild+name, layout{binary: b.binary, units: b.changedUnits}, func(ctx context.Context, ours *monorepo, ourName string) error {
		return b.measureController(ctx, baseline+name, layout{binary: b.baseline, units: b.changedUnits}, func(ctx context.Context, theirs *monorepo, theirName string) error {
			for version := 1; version <= b.rounds; version++ {
				if err := errlist.Join(b.measureChangeInEach(ctx, ours, ourName, version), b.measureChangeInEach(ctx, theirs, theirName, version)); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	b.checkRequestsOfCommits(thisBuild + name)
	r, work := &b.results, name+changeInEach
	r.atMost(work+": CPU time against the baseline", r.summary(thisBuild+work).cpuSeconds/r.summary(baseline+work).cpuSeconds, 0.5)
	return nil
}

func (b *bench) checkRequestsOfCommits(name string) {
	r, units := &b.results, float64(b.changedUnits)
	r.atMost(name+changeInEach+": requests a unit", r.summary(name+changeInEach).requests/units, 14)
	r.atMost(name+"first sync: requests a unit, beyond two for each object", r.summary(name+startUp).requests/units-2*objectsPerUnit, 15)
}

func (b *bench) changeEveryUnit(ctx context.Context, m *monorepo, name string) error {
	for version := 1; version <= b.rounds; version++ {
		if err := b.measureChangeInEach(ctx, m, name, version); err != nil {
			return err
		}
	}
	return nil
}

// measureChangeInEach commits a new version of one object in every unit, and records what that costs.
func (b *bench) measureChangeInEach(ctx context.Context, m *monorepo, name string, version int) error {
	for unit := range m.units {
		if err := m.writeUnit(unit, version); err != nil {
			return err
		}
	}
	if err := m.commit(); err != nil {
		return err
	}
	began, cpuBefore := time.Now(), m.controller.cpuSecondsSoFar()
	webhookErr := m.callWebhook(ctx, 0)
	s, err := m.measureUntilSynced(ctx, began)
	if err := errlist.Join(webhookErr, err); err != nil {
		return err
	}
	if int(s.writes) != m.units {
		return fmt.Errorf("a change to each of %d units led to %.0f writes", m.units, s.writes)
	}
	s.cpuSeconds = m.controller.cpuSecondsSoFar() - cpuBefore
	b.results.add(name+changeInEach, s)
	return nil
}
