package managers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

const clusterAPIGroup = "cluster.x-k8s.io"

// rollingOwner is a machineOwner that replaces its Machines when their template changes. Its paths cover both
// v1beta1 and v1beta2.
type rollingOwner struct {
	machineOwner
	// A change to one of triggers starts a rollout, and a change to one of inPlace does not. The longest path that
	// matches a field decides.
	triggers, inPlace []string
}

func below(parent string, fields ...string) []string {
	for i, field := range fields {
		fields[i] = parent + "." + field
	}
	return fields
}

// machineFields are passed on to existing Machines.
func machineFields(parent string) []string {
	return below(parent, "metadata", "minReadySeconds", "readinessGates", "taints", "deletion", "clusterName",
		"nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout")
}

var ownerFields = below("spec", "replicas", "paused", "selector", "clusterName", "minReadySeconds", "revisionHistoryLimit",
	"progressDeadlineSeconds", "strategy", "rolloutStrategy", "rollout.strategy", "deletion",
	"remediation", "remediationStrategy", "machineNaming", "machineNamingStrategy")

var machineDeployment = rollingOwner{
	machineOwner: machineOwner{
		kind:         schema.GroupKind{Group: clusterAPIGroup, Kind: "MachineDeployment"},
		machineGroup: clusterAPIGroup, label: clusterAPIGroup + "/deployment-name", annotation: clusterAPIGroup + "/owner-name",
		deletePolicy: []string{"spec.deletion.order", "spec.strategy.rollingUpdate.deletePolicy"},
	},
	triggers: slices.Concat(below("spec.template.spec", "version", "bootstrap", "infrastructureRef", "failureDomain"),
		below("spec", "rollout.after", "rolloutAfter")),
	inPlace: slices.Concat(ownerFields, machineFields("spec.template.spec"), below("spec.template", "metadata",
		"spec.infrastructureRef.apiVersion", "spec.bootstrap.configRef.apiVersion")),
}

var kubeadmControlPlane = rollingOwner{
	machineOwner: machineOwner{
		kind:         schema.GroupKind{Group: "controlplane." + clusterAPIGroup, Kind: "KubeadmControlPlane"},
		machineGroup: clusterAPIGroup, label: clusterAPIGroup + "/control-plane-name", annotation: clusterAPIGroup + "/owner-name",
	},
	triggers: below("spec", "version", "machineTemplate.infrastructureRef", "machineTemplate.spec.infrastructureRef", "kubeadmConfigSpec",
		"rollout.after", "rollout.before", "rolloutAfter", "rolloutBefore"),
	inPlace: slices.Concat(ownerFields, machineFields("spec.machineTemplate"), machineFields("spec.machineTemplate.spec"),
		[]string{"spec.machineTemplate.infrastructureRef.apiVersion"},
		below("spec.kubeadmConfigSpec", "clusterConfiguration.dns", "clusterConfiguration.apiServer.timeoutForControlPlane",
			"initConfiguration.timeouts", "joinConfiguration.timeouts", "joinConfiguration.discovery")),
}

// ClusterAPI is the rule.Rule for MachineDeployments and KubeadmControlPlanes.
func ClusterAPI(ctx context.Context, w *rule.World) []rule.Effect {
	var effects []rule.Effect
	for _, r := range []rollingOwner{machineDeployment, kubeadmControlPlane} {
		for _, c := range w.Of(r.kind) {
			effects = append(effects, r.scaleDown(ctx, w, c))
			if !c.Deleted() {
				effects = append(effects, r.rollout(ctx, w, c))
			}
		}
	}
	for _, c := range w.Changes {
		// A new template does nothing until something refers to it.
		if strings.HasSuffix(c.Object.Group, "."+clusterAPIGroup) && strings.HasSuffix(c.Object.Kind, "Template") && c.Old == nil && !c.Deleted() {
			effects = append(effects, rule.Harmless(c.Object))
		}
	}
	return effects
}

// classify returns the changed fields below path that start a rollout, and those that no rule covers.
func (r rollingOwner) classify(c *rule.Change, path string) (triggers, others []string) {
	splits := slices.ContainsFunc(slices.Concat(r.triggers, r.inPlace), func(known string) bool { return strings.HasPrefix(known, path+".") })
	switch {
	case slices.Contains(r.inPlace, path):
	case splits:
		for _, field := range c.TouchedBelow(path) {
			t, o := r.classify(c, field)
			triggers, others = append(triggers, t...), append(others, o...)
		}
	case !fieldpath.Within(path, r.triggers...):
		others = []string{path}
	case strings.HasPrefix(path, "spec.rollout") && c.New.Field(path) == nil:
		// Dropping the time of a rollout starts none.
	default:
		triggers = []string{path}
	}
	return triggers, others
}

func (r rollingOwner) rollout(ctx context.Context, w *rule.World, c *rule.Change) rule.Effect {
	if !c.Touches("spec") && !significant(c) {
		return rule.Harmless(c.Object)
	}
	c = w.WithLiveFields(ctx, c)
	triggers, others := r.classify(c, "spec")
	strategy := c.New.Map("spec.rollout.strategy")
	for _, path := range []string{"spec.strategy", "spec.rolloutStrategy"} {
		if strategy == nil {
			strategy = c.New.Map(path)
		}
	}
	machines, err := r.machines(ctx, w, c.Object)
	had, set := replicas(c.Old)
	switch {
	case err != nil && (c.Old == nil || set && had == 0):
		return rule.Harmless(c.Object)
	case len(triggers) > 0 && (paused(c.New) || strategy.Text("type") == "OnDelete"):
		return rule.Effect{Object: c.Object, Action: plan.NodeNone,
			Message: "changes " + rule.FirstFew(triggers) + ", but it is paused or replaces machines only when they are deleted"}
	case len(triggers) > 0:
	case len(others) > 0:
		return unknown(c, "no rule covers "+rule.FirstFew(others))
	case resumes(c):
		return unknown(c, "it resumes, and replaces any machines whose template has changed meanwhile")
	default:
		return rule.Harmless(c.Object)
	}

	e := rule.Effect{Object: c.Object, Action: plan.NodeReplace, Message: "changes " + rule.FirstFew(triggers) + ", so Cluster API replaces its machines"}
	if slices.Contains(triggers, "spec.version") {
		e.Notes = []string{fmt.Sprintf("the change to %s cannot be reverted: kubeadm does not roll a control plane back", c.Object)}
	} else {
		e.NoteRevert()
	}
	if err != nil {
		e.Unreadable("the Machines of "+c.Object.String(), err)
		return e
	}
	operation, batchSize := rollingBatch(strategy.Map("rollingUpdate"), len(machines))
	r.addRollout(ctx, w, &e, machines, operation, batchSize)
	return e
}

func paused(object rule.Object) bool {
	_, annotated := object.Map("metadata.annotations")[clusterAPIGroup+"/paused"]
	return annotated || object.Field("spec.paused") == true
}

func resumes(c *rule.Change) bool {
	onDelete := func(object rule.Object) bool {
		return cmp.Or(object.Text("spec.rollout.strategy.type"), object.Text("spec.strategy.type")) == "OnDelete"
	}
	return (paused(c.Old) || onDelete(c.Old)) && !paused(c.New) && !onDelete(c.New)
}

// rollingBatch returns how machines are replaced, and how many at once: maxSurge plus maxUnavailable.
func rollingBatch(rolling rule.Object, machines int) (drain.Operation, int) {
	scaled := func(field string, unset int, roundUp bool) int {
		value, _ := rule.Decode[*intstr.IntOrString](rolling[field])
		count, err := intstr.GetScaledValueFromIntOrPercent(value, machines, roundUp)
		if err != nil {
			return unset
		}
		return count
	}
	surge, unavailable := scaled("maxSurge", 1, true), scaled("maxUnavailable", 0, false)
	if unavailable > 0 || surge == 0 {
		return drain.Replaced, surge + unavailable
	}
	return drain.Surged, surge
}
