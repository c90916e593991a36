package openshift

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

var sameContent = difference{part: partNameOnly, name: "the rendered config's name, and none of its content"}

func (p *platform) fragments(ctx context.Context) *mergeSet[fragment] {
	if p.machineConfigs == nil {
		p.machineConfigs = readMergeSet(ctx, p.world, parseFragment, machineConfigKind)
	}
	return p.machineConfigs
}

// rendered returns a config that the operator has rendered, if it can be read.
func (p *platform) rendered(ctx context.Context, name string) (config, bool) {
	found, ok := p.fragments(ctx).before[plan.Ref{Group: mco.Group, Kind: machineConfigKind.Kind, Name: name}]
	return found.config, ok
}

func (p *platform) machineConfig(ctx context.Context, c *rule.Change) trigger {
	fragments := p.fragments(ctx)
	var t trigger
	t.targets = p.inPools(func(pool *mco.Pool) []difference {
		earlier := p.earlier(pool)
		was := c.Old != nil && selectsConfig(earlier, c.Old.StringMap("metadata.labels"))
		is := c.New != nil && selectsConfig(pool, c.New.StringMap("metadata.labels"))
		uncompared := uncomparedDifferences(c)
		switch {
		case c.Uncompared("metadata.labels"), pool == nil && !rule.Same(c.Old.StringMap("metadata.labels")[roleLabel], c.New.StringMap("metadata.labels")[roleLabel]):
			// Some pool may gain all of it, and another lose all of it.
			renamed := difference{part: partNameOnly, name: "the rendered config's name"}
			return slices.Concat(uncompared, diff(parseFragment(c.Old).config, config{}), diff(config{}, parseFragment(c.New).config), []difference{renamed})
		case !was && !is, was == is && !c.Touches("spec"):
			return nil
		}
		from, to := fragments.ifFirst(c)
		first := diff(render(earlier, from, p.version), render(earlier, to, p.version))
		from, to = fragments.ifLast(c)
		goal := render(pool, to, p.version)
		found := fragments.differencesInAnyOrder(p, c, first, diff(render(pool, from, p.version), goal), &t)
		// Do not call a change irreconcilable if its values could not be compared, or if it reverts an earlier
		// mistake.
		found = slices.DeleteFunc(found, func(d difference) bool {
			return d.part == partInstallOnly && (len(uncompared) > 0 || p.revertsToRunning(ctx, pool, d, goal))
		})
		if found = append(found, uncompared...); len(found) == 0 {
			return []difference{sameContent}
		}
		return found
	})
	if len(t.targets) > 0 || !c.Touches("spec") {
		return t
	}
	name := cmp.Or(c.New.StringMap("metadata.labels")[roleLabel], c.Old.StringMap("metadata.labels")[roleLabel])
	if found := diff(parseFragment(c.Old).config, parseFragment(c.New).config); (name == mco.Master || name == mco.Worker) && p.after.pool(name) == nil {
		// Every cluster has these two, so this is a dump of only some pools.
		t.targets = []target{{unread: fmt.Errorf("pool %s is not among those read", name), differences: append(found, uncomparedDifferences(c)...)}}
	} else {
		t.remark = "no MachineConfigPool selects it"
	}
	return t
}

// earlier returns a pool as it was before the changes. For a pool that the changes create, it returns the new
// pool.
func (p *platform) earlier(pool *mco.Pool) *mco.Pool {
	if pool != nil {
		if before := p.before.pool(pool.Name); before != nil {
			return before
		}
	}
	return pool
}

// revertsToRunning reports whether an irreconcilable difference only returns a pool to the config that its nodes
// still run. That is how an irreconcilable change is repaired.
func (p *platform) revertsToRunning(ctx context.Context, pool *mco.Pool, d difference, goal config) bool {
	if pool == nil {
		return false
	}
	refused := pool.Is("RenderDegraded") || slices.ContainsFunc(p.after.members[pool.Name], func(node *corev1.Node) bool {
		return mco.ProgressOf(node).State == "Unreconcilable"
	})
	if running, ok := p.rendered(ctx, pool.Status.Configuration.Name); ok {
		return (refused || pool.Spec.Configuration != pool.Status.Configuration) && d.equalIn(running, goal)
	}
	return refused && d.equalIn(config{}, goal)
}

var (
	fileContents = regexp.MustCompile(`^spec\.config\.storage\.files\[(\d+)\]\.contents`)
	userKeys     = regexp.MustCompile(`^spec\.config\.passwd\.users\[\d+\]\.(sshAuthorizedKeys|passwordHash)`)
)

// uncomparedDifferences assumes that everything that could not be compared has changed.
func uncomparedDifferences(c *rule.Change) []difference {
	var found []difference
	for _, path := range c.Unknown {
		if !fieldpath.Within(path, "spec") {
			continue
		}
		d := difference{part: partSystem, name: "content that could not be compared"}
		if match := fileContents.FindStringSubmatch(path); match != nil {
			files := c.New.Items("spec.config.storage.files")
			if i, err := strconv.Atoi(match[1]); err == nil && i < len(files) {
				d = difference{part: partFile, name: files[i].Text("path")}
			}
		} else if match := userKeys.FindStringSubmatch(path); match != nil {
			d = difference{part: partSSHKeys, name: sshKeysName}
			if match[1] == "passwordHash" {
				d = difference{part: partPassword, name: passwordName}
			}
		}
		found = append(found, d)
	}
	return found
}
