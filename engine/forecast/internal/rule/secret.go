package rule

import (
	"cmp"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// Secret is a change that may alter a Secret's data. The changed object is the Secret itself, or an object from
// which a controller creates the Secret.
type Secret struct {
	*Change
	name string
	// namespaces is nil if they are selected by label, so that any namespace may match.
	namespaces []string
}

// Is reports whether the change may affect the named Secret.
func (s Secret) Is(namespace, name string) bool {
	return s.name == name && (s.namespaces == nil || slices.Contains(s.namespaces, namespace))
}

// Indirect reports whether the change is to an object that makes the Secret.
func (s Secret) Indirect() bool { return s.Object.GroupKind() != kinds.Secret }

// Caveat returns the warning for an Indirect change: the controller can also change the Secret without a commit.
func (s Secret) Caveat() string {
	return "it makes Secret " + s.name + ", and a rotation by its controller bypasses the gate"
}

// Secrets returns the changes that may give a Secret other data.
func (w *World) Secrets() []Secret {
	var secrets []Secret
	for _, c := range w.Changes {
		here := []string{c.Object.Namespace}
		switch c.Object.GroupKind().String() {
		case "Secret":
			if c.Touches("data", "stringData") {
				secrets = append(secrets, Secret{Change: c, name: c.Object.Name, namespaces: here})
			}
		case "SealedSecret.bitnami.com":
			if c.Touches("spec.encryptedData", "spec.data", "spec.template.data") {
				secrets = append(secrets, Secret{Change: c, name: c.Object.Name, namespaces: here})
			}
		case "ExternalSecret.external-secrets.io":
			secrets = append(secrets, externalSecrets(c, "spec", func(Object) []string { return here })...)
		case "ClusterExternalSecret.external-secrets.io":
			secrets = append(secrets, externalSecrets(c, "spec.externalSecretSpec", listedNamespaces)...)
		}
	}
	return secrets
}

// externalSecrets returns the target Secret after the change, and the earlier target if that is different.
func externalSecrets(c *Change, spec string, namespacesOf func(Object) []string) []Secret {
	timing := []string{"refreshInterval", "refreshPolicy", "refreshTime", "externalSecretSpec"}
	if len(c.TouchedBelow(spec, timing...))+len(c.TouchedBelow("spec", timing...)) == 0 {
		return nil
	}
	var secrets []Secret
	for _, object := range []Object{c.New, c.Old} {
		policy := cmp.Or(object.Text(spec+".target.creationPolicy"), "Owner")
		// Deleting an ExternalSecret deletes its Secret only with the creation policy Owner.
		if object == nil || policy == "None" || c.New == nil && policy != "Owner" {
			continue
		}
		name := cmp.Or(object.Text(spec+".target.name"), object.Text("spec.externalSecretName"), c.Object.Name)
		s := Secret{Change: c, name: name, namespaces: namespacesOf(object)}
		if len(secrets) == 0 || secrets[0].name != s.name || !slices.Equal(secrets[0].namespaces, s.namespaces) {
			secrets = append(secrets, s)
		}
	}
	return secrets
}

// listedNamespaces is nil for a ClusterExternalSecret that selects by label.
func listedNamespaces(object Object) []string {
	if object.Field("spec.namespaceSelector") != nil || object.Field("spec.namespaceSelectors") != nil {
		return nil
	}
	return append([]string{}, object.Strings("spec.namespaces")...)
}
