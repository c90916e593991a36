package openshift

import (
	"context"
	"fmt"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// The action types of a NodeDisruptionPolicy that the defaults use.
const (
	stepNone    = "None"
	stepReload  = "Reload"
	stepRestart = "Restart"
	stepReboot  = "Reboot"
	// stepSpecial reloads CRI-O, after a drain if the change could break a pull.
	stepSpecial = "Special"
)

// defaultFiles are the paths that need no reboot, from the minor release given.
var defaultFiles = []struct {
	path  string
	since uint
	step  string
}{
	{pullSecretFile, 7, stepNone},
	{"/etc/kubernetes/kubelet-ca.crt", 7, stepNone},
	{registriesFile, 7, stepSpecial},
	{signaturesFile, 10, stepReload},
	{"/etc/machine-config-daemon/no-reboot/containers-gpg.pub", 10, stepReload},
	{trustFile, 15, stepRestart},
	{"/etc/containers/registries.d", 16, stepReload},
	{"/etc/nmstate/openshift", 16, stepNone},
	{"/etc/crio/policies", 18, stepReload},
	{"/etc/kubernetes/credential-providers", 22, stepRestart},
}

// policy is what a cluster has done to change the default actions.
type policy struct {
	files, units       map[string][]string
	sshKeys            []string
	skipsRegistryDrain bool
	// needs are the changes that put the policy in place.
	needs     []plan.Ref
	unchecked []string
}

// readPolicy returns the policy as the changes leave it.
func readPolicy(ctx context.Context, w *rule.World, version mco.Version) policy {
	p := policy{files: map[string][]string{}, units: map[string][]string{}}
	if version.AtLeast(14) && !version.AtLeast(20) {
		override := plan.Ref{Kind: kinds.ConfigMap.Kind, Namespace: operatorNamespace, Name: "image-registry-override-drain"}
		_, err := w.After.Get(ctx, kinds.ConfigMap, override.Namespace, override.Name)
		if p.skipsRegistryDrain = err == nil; p.skipsRegistryDrain && w.Find(override) != nil {
			p.needs = append(p.needs, override)
		}
	}
	if version.AtLeast(16) {
		p.readUserEntries(ctx, w, version)
	}
	return p
}

func (p *policy) readUserEntries(ctx context.Context, w *rule.World, version mco.Version) {
	ref := plan.Ref{Group: disruptionPolicyKind.Group, Kind: disruptionPolicyKind.Kind, Name: "cluster"}
	object, err := cluster.Get[rule.Object](ctx, w.After, disruptionPolicyKind, "", ref.Name)
	if err != nil {
		if !cluster.Absent(err) {
			p.unchecked = append(p.unchecked, fmt.Sprintf("the default NodeDisruptionPolicy is assumed, since %s could not be read: %v", ref, err))
		}
		return
	}
	// Nodes use the policy in the status, which follows the spec only if the feature is enabled.
	entries := object.Map("status.nodeDisruptionPolicyStatus.clusterPolicies")
	if len(entries) == 0 && !version.AtLeast(17) {
		return
	}
	const spec = "spec.nodeDisruptionPolicy"
	change := w.Find(ref)
	switch {
	case change != nil && change.Uncompared(spec):
		// The new policy could not be compared, so assume that it overrides every default with a reboot.
		p.sshKeys = []string{stepReboot}
		for _, entry := range defaultFiles {
			p.files[entry.path] = []string{stepReboot}
		}
		return
	case change != nil && change.Touches(spec):
		entries, p.needs = object.Map(spec), append(p.needs, ref)
	case len(entries) == 0:
		entries = object.Map(spec)
	}
	for _, entry := range entries.Items("files") {
		p.files[strings.TrimSuffix(entry.Text("path"), "/")] = stepsOf(entry)
	}
	for _, entry := range entries.Items("units") {
		p.units[entry.Text("name")] = stepsOf(entry)
	}
	p.sshKeys = stepsOf(entries.Map("sshkey"))
}

func stepsOf(entry rule.Object) []string {
	var steps []string
	for _, action := range entry.Items("actions") {
		steps = append(steps, action.Text("type"))
	}
	return steps
}

// steps returns the action types that a difference calls for.
func (p policy) steps(d difference, version mco.Version) []string {
	var steps []string
	fallback := stepReboot
	switch d.part {
	case partFile:
		steps = p.fileSteps(d.name, version)
	case partUnit:
		steps = p.units[d.name]
	case partSSHKeys, partPassword:
		steps, fallback = p.sshKeys, stepNone
	case partNameOnly:
		fallback = stepNone
	}
	if len(steps) == 0 {
		return []string{fallback}
	}
	return steps
}

// fileSteps returns the actions for a path, or else for its nearest directory. The user's entries override the
// defaults.
func (p policy) fileSteps(path string, version mco.Version) []string {
	for at := path; at != ""; at = at[:max(strings.LastIndex(at, "/"), 0)] {
		// The preview of this feature in 4.16 does not match directories.
		if steps, ok := p.files[at]; ok && (at == path || version.AtLeast(17)) {
			return steps
		}
		for _, entry := range defaultFiles {
			if entry.path == at && version.AtLeast(entry.since) {
				return []string{entry.step}
			}
		}
	}
	return nil
}
