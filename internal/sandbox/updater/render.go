package updater

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
)

// config is what a pool's nodes are given.
type config struct {
	pullSecret string
	// rest is everything else, in a form that is only compared.
	rest string
}

// inputs are what configs are rendered from.
type inputs struct {
	pullSecret                     string
	machineConfigs, kubeletConfigs []*fragment
}

type fragment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`
}

func (u *Updater) readInputs(ctx context.Context) (in inputs, err error) {
	if in.pullSecret, err = u.pullSecret(ctx); err != nil {
		return in, err
	}
	if in.machineConfigs, err = list[fragment](ctx, u, machineConfigKind); err != nil {
		return in, err
	}
	in.kubeletConfigs, err = list[fragment](ctx, u, kubeletConfigKind)
	return in, err
}

// pullSecret returns the pull secret without white space, which makes no difference to a node.
func (u *Updater) pullSecret(ctx context.Context) (string, error) {
	secret, err := u.sandbox.Client.CoreV1().Secrets(secretNamespace).Get(ctx, secretName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, secret.Data[corev1.DockerConfigJsonKey])
	return compact.String(), err
}

func (in inputs) renderFor(p *pool) config {
	rendered := config{pullSecret: in.pullSecret}
	for _, machineConfig := range in.machineConfigs {
		if selects(p.Spec.MachineConfigSelector, machineConfig.Labels) {
			rendered.rest += string(machineConfig.Spec)
		}
	}
	for _, kubeletConfig := range in.kubeletConfigs {
		var spec struct{ MachineConfigPoolSelector *metav1.LabelSelector }
		if json.Unmarshal(kubeletConfig.Spec, &spec) == nil && selects(spec.MachineConfigPoolSelector, p.Labels) {
			rendered.rest += string(kubeletConfig.Spec)
		}
	}
	return rendered
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(set))
}

// render points a pool at the config that its inputs make, once the delay has passed.
func (u *Updater) render(ctx context.Context, p *pool, in inputs) error {
	rendered := in.renderFor(p)
	hash := sha256.Sum256([]byte(rendered.pullSecret + rendered.rest))
	name := fmt.Sprintf("rendered-%s-%x", p.Name, hash[:8])
	u.configs[name] = rendered
	if name == p.Spec.Configuration.Name {
		delete(u.changeSeenAt, p.Name)
		return nil
	}
	if u.changeSeenAt[p.Name].IsZero() {
		u.changeSeenAt[p.Name] = time.Now()
	}
	if p.Spec.Configuration.Name != "" && time.Since(u.changeSeenAt[p.Name]) < u.options.RenderDelay {
		return nil
	}
	p.Spec.Configuration.Name = name
	p.Generation++
	return u.patch(ctx, poolKind, p.Name, map[string]any{"spec": map[string]any{"configuration": p.Spec.Configuration}})
}

var firstDrainlessPullSecret = version.MustParseGeneric("4.7.4")

func (u *Updater) needsReboot(from, to string) bool {
	was, known := u.configs[from]
	return !known || was.rest != u.configs[to].rest || u.version.LessThan(firstDrainlessPullSecret)
}
