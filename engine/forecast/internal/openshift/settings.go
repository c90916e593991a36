package openshift

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

const poolSelector = "machineConfigPoolSelector"

var trustBundle = difference{part: partFile, name: trustFile}

// poolSettings handles KubeletConfig and ContainerRuntimeConfig. For each pool that they select, the operator
// generates a MachineConfig with that pool's role, which other pools may inherit.
func (p *platform) poolSettings(_ context.Context, c *rule.Change) trigger {
	settings := difference{part: partSystem, name: "the kubelet's settings"}
	if c.Object.GroupKind() == runtimeConfigKind {
		settings.name = "the container runtime's settings"
	}
	if p.after.poolsErr != nil || c.Uncompared("spec."+poolSelector) {
		return trigger{targets: p.inAllPools(settings)}
	}
	edited := len(c.TouchedBelow("spec", poolSelector)) > 0
	var roles []map[string]string
	for _, pool := range p.after.pools {
		was, is := selectsPool(c.Old, p.earlier(pool)), selectsPool(c.New, pool)
		if was != is || is && edited {
			roles = append(roles, role(pool.Name))
		}
	}
	t := trigger{targets: p.poolsSelecting(roles, settings)}
	if len(t.targets) == 0 && edited {
		t.remark = "it selects no MachineConfigPool"
	}
	return t
}

func selectsPool(settings rule.Object, pool *mco.Pool) bool {
	selector, err := rule.Decode[*metav1.LabelSelector](settings.Field("spec." + poolSelector))
	return err == nil && pool != nil && mco.Selects(selector, pool.Labels)
}

func (p *platform) proxy(_ context.Context, c *rule.Change) trigger {
	var found []difference
	if c.Touches("spec.httpProxy", "spec.httpsProxy", "spec.noProxy") {
		found = append(found, difference{part: partSystem, name: "the proxy settings"})
	}
	if c.Touches("spec.trustedCA") {
		found = append(found, trustBundle)
	}
	return trigger{targets: p.inAllPools(found...)}
}

// configMap handles the ConfigMaps in openshift-config.
func (p *platform) configMap(ctx context.Context, c *rule.Change) trigger {
	switch {
	case !c.Touches("data"):
		return trigger{}
	case c.Object.Name == "user-ca-bundle":
		return trigger{targets: p.inAllPools(trustBundle)}
	case c.Object.Name == "cloud-provider-config":
		return trigger{targets: p.inAllPools(difference{part: partUnknown, name: "the cloud provider's settings"})}
	}
	for _, side := range []*rule.Side{p.world.Before, p.world.After} {
		proxy, err := cluster.Get[rule.Object](ctx, side, proxyKind, "", "cluster")
		switch {
		case err == nil && proxy.Text("spec.trustedCA.name") == c.Object.Name:
			return trigger{targets: p.inAllPools(trustBundle)}
		case err != nil && !cluster.Absent(err) && (holdsBundle(c.Old) || holdsBundle(c.New)):
			return trigger{targets: p.inAllPools(difference{part: partUnknown, name: "a CA bundle that the Proxy, which could not be read, may name"})}
		}
	}
	return trigger{}
}

func holdsBundle(configMap rule.Object) bool { return configMap.Map("data")["ca-bundle.crt"] != nil }

func (p *platform) apiServer(_ context.Context, c *rule.Change) trigger {
	if !c.Touches("spec.tlsSecurityProfile") {
		return trigger{}
	}
	return trigger{targets: p.inAllPools(difference{part: partSystem, name: "the TLS profile", since: 17})}
}

func (p *platform) featureGate(_ context.Context, c *rule.Change) trigger {
	var t trigger
	featureSet := func(object rule.Object) string { return cmp.Or(object.Text("spec.featureSet"), "Default") }
	switch is := featureSet(c.New); {
	case is != featureSet(c.Old) || c.Uncompared("spec.featureSet"):
		t.targets = p.inAllPools(difference{part: partSystem, name: "the kubelet's feature gates"})
		if strings.HasSuffix(is, "NoUpgrade") {
			t.irreversible = "a NoUpgrade feature set cannot be left, and it prevents upgrades"
		}
	case len(c.TouchedBelow("spec", "featureSet")) > 0:
		t.targets = p.inAllPools(difference{part: partUnknown, name: "feature gates, which reboot the nodes if the kubelet uses them"})
	}
	return t
}

func (p *platform) nodeConfig(_ context.Context, c *rule.Change) trigger {
	var t trigger
	if c.Touches("spec.cgroupMode") {
		t.targets = p.inAllPools(difference{part: partSystem, name: "the cgroup mode", since: 11})
	}
	if c.Touches("spec.workerLatencyProfile") {
		latency := difference{part: partSystem, name: "the worker latency profile", since: 11}
		t.targets = append(t.targets, p.poolsSelecting([]map[string]string{role(mco.Worker)}, latency)...)
	}
	for _, path := range c.TouchedBelow("spec", "cgroupMode", "workerLatencyProfile") {
		t.targets = append(t.targets, p.inAllPools(difference{part: partUnknown, name: path})...)
	}
	return t
}

func (p *platform) upgrade(_ context.Context, c *rule.Change) trigger {
	const update = "spec.desiredUpdate"
	// A field that is dropped, or names what the cluster already aims for, starts nothing.
	moves := c.Uncompared(update)
	for _, field := range []string{".version", ".image", ".architecture"} {
		wanted := c.New.Text(update + field)
		moves = moves || wanted != "" && c.Touches(update+field) && wanted != c.Old.Text("status.desired"+field)
	}
	if !moves {
		return trigger{}
	}
	return trigger{
		targets:      p.inAllPools(difference{part: partSystem, name: "the release, and with it the OS image"}),
		irreversible: "OpenShift does not roll an upgrade back",
	}
}
