package openshift

import (
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// The files that the operator renders from other objects.
const (
	pullSecretFile = "/var/lib/kubelet/config.json"
	registriesFile = "/etc/containers/registries.conf"
	searchFile     = "/etc/containers/registries.conf.d/01-image-searchRegistries.conf"
	signaturesFile = "/etc/containers/policy.json"
	trustFile      = "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt"
)

// part is a part of a rendered config.
type part int

const (
	// system is what no policy can spare a reboot.
	system part = iota
	file
	unit
	sshKeys
	password
	// fixed can be set only when a node is installed.
	fixed
	// nothing is a new rendered config with the content of the old.
	nothing
	// unsure is a setting whose effect on the rendered config is not known.
	unsure
)

// difference is one thing that differs between two rendered configs.
type difference struct {
	part part
	// name is a file's path or a unit's name, and otherwise a description.
	name string
	// since is the first minor release that renders it at all.
	since uint
	// registries is set for a change to registries.conf whose both sides are known.
	registries *registriesChange
}

func (d difference) String() string {
	if d.part == unit {
		return "unit " + d.name
	}
	return d.name
}

func (d difference) irreconcilable(version mco.Version) bool {
	return d.part == fixed || d.part == password && version.Known() && !version.AtLeast(13)
}

// action is what a node of a known release does about a difference.
func (d difference) action(version mco.Version, policy policy) plan.NodeAction {
	switch {
	case d.since > 0 && !version.AtLeast(d.since):
		return plan.NodeNone
	case d.part == unsure:
		return plan.NodeUnknown
	case d.part == system || d.irreconcilable(version) || !version.AtLeast(7):
		return plan.NodeReboot
	}
	action := plan.NodeNone
	for _, step := range policy.steps(d, version) {
		action = rule.Strongest(action, d.stepAction(step, version, policy))
	}
	if !version.AtLeastPatch(7, 4) {
		// Early 4.7 had learnt to skip the reboot, but not the drain.
		return rule.Strongest(action, plan.NodeDrain)
	}
	return action
}

func (d difference) stepAction(step string, version mco.Version, policy policy) plan.NodeAction {
	switch step {
	case stepNone:
		return plan.NodeNone
	case stepReload, "DaemonReload":
		return plan.NodeReload
	case stepRestart:
		return plan.NodeRestart
	case "Drain":
		return plan.NodeDrain
	case stepSpecial:
		if policy.skipsRegistryDrain || version.AtLeast(8) && d.registries.hazard(version) == "" {
			return plan.NodeReload
		}
		return plan.NodeDrain
	}
	return plan.NodeReboot
}
