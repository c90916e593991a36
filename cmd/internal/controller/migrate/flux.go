package migrate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

const fluxNamespace = "flux-system"

var plainName = regexp.MustCompile(`^[\w./-]*$`)

func (c *converter) fromFlux(o *object) *draft {
	spec := o.spec
	d := newDraft(o, fluxNamespace, spec.text("serviceAccountName"))
	if spec.has("kubeConfig") {
		d.impossible = "it deploys to another cluster; run a controller there"
	}
	c.fluxSource(d, spec.part("sourceRef"))
	d.Spec.Source.Path = strings.TrimPrefix(spec.text("path"), "./")
	d.Spec.Prune = new(spec.flag("prune"))
	d.Spec.Suspend = spec.flag("suspend") || d.Spec.Suspend
	d.Spec.TargetNamespace = spec.text("targetNamespace")
	d.Spec.Timeout = d.duration(spec, "timeout")
	// Watches repair drift, failures back off, and every object's health is awaited.
	spec.claim("interval", "retryInterval", "wait")

	switch policy := cmp.Or(spec.text("deletionPolicy"), "MirrorPrune"); {
	case policy == "Delete", policy == "WaitForTermination", policy == "MirrorPrune" && *d.Spec.Prune:
		d.Spec.DeletionPolicy = api.DeleteObjects
		d.notes = append(d.notes, "before you delete the Kustomization, suspend it, or Flux deletes its objects")
	}
	for _, dependency := range spec.parts("dependsOn") {
		d.Spec.DependsOn = append(d.Spec.DependsOn, c.fluxDependency(d, dependency))
	}
	if spec.has("decryption") {
		decryption := spec.part("decryption")
		decryption.claim("provider")
		if ref := d.secretRef(d.origin, decryption.part("secretRef").text("name")); ref != nil {
			d.Spec.Decryption = &api.Keys{SecretRef: *ref}
		} else {
			d.notes = append(d.notes, "spec.decryption names no Secret, and only age and PGP keys from a Secret are supported")
		}
	}
	d.fluxSubstitution(spec.part("postBuild"))
	d.fluxIgnore(spec.parts("ignore"))
	d.reshaped = append(d.reshaped, spec.claim("patches", "patchesStrategicMerge", "patchesJson6902",
		"images", "components", "namePrefix", "nameSuffix", "commonMetadata")...)
	return d
}

func (c *converter) findFlux(kind, namespace, name string) *object {
	i := slices.IndexFunc(c.objects, func(o *object) bool {
		return o.GetKind() == kind && strings.Contains(o.GetAPIVersion(), ".toolkit.fluxcd.io/") &&
			o.GetName() == name && cmp.Or(o.GetNamespace(), fluxNamespace) == namespace
	})
	if i < 0 {
		return nil
	}
	return c.objects[i]
}

func (c *converter) fluxSource(d *draft, ref *fields) {
	ref.claim("apiVersion")
	kind, namespace, name := ref.text("kind"), cmp.Or(ref.text("namespace"), d.origin), ref.text("name")
	repository := c.findFlux("GitRepository", namespace, name)
	switch {
	case kind != "GitRepository":
		d.impossible = fmt.Sprintf("its source is of kind %q, and only a GitRepository is supported", kind)
		return
	case repository == nil:
		d.impossible = fmt.Sprintf("its GitRepository %s/%s is not in the file; add it", namespace, name)
		return
	}
	// Each Kustomization of a repository gets its own account of what was read.
	spec := newFields("the GitRepository's spec", repository.spec.values)
	d.setURL(spec.text("url"))
	d.Spec.Source.Ref = fluxRef(spec.part("ref"))
	d.Spec.Source.SecretRef = d.secretRef(namespace, spec.part("secretRef").text("name"))
	d.Spec.Source.ProxySecretRef = d.secretRef(namespace, spec.part("proxySecretRef").text("name"))
	d.Spec.Interval, d.Spec.Suspend = d.duration(spec, "interval"), spec.flag("suspend")
	if spec.has("verify") {
		verify := spec.part("verify")
		if ref := d.secretRef(namespace, verify.part("secretRef").text("name")); ref != nil {
			d.Spec.Verify = &api.Keys{SecretRef: *ref}
		}
		if mode := verify.text("mode"); mode != "" && !strings.EqualFold(mode, "head") {
			d.notes = append(d.notes, "verify.mode is "+mode+", but only the commit's signature is checked, not the tag's")
		}
	}
	if provider := spec.text("provider"); provider != "" && provider != "generic" {
		d.unread = append(d.unread, spec.path+".provider")
	}
	// Submodules are always followed.
	spec.claim("recurseSubmodules", "timeout", "gitImplementation")
	d.reshaped = append(d.reshaped, spec.claim("include", "ignore", "sparseCheckout")...)
	d.unread, d.faults = append(d.unread, spec.unread()...), append(d.faults, *spec.faults...)
}

// fluxRef follows Flux's precedence, and its default.
func fluxRef(ref *fields) string {
	versions := ref.text("semver")
	if versions != "" && plainName.MatchString(versions) {
		versions = "semver:" + versions
	}
	return cmp.Or(ref.text("commit"), ref.text("name"), versions, ref.text("tag"), ref.text("branch"), "master")
}

func (c *converter) fluxDependency(d *draft, entry *fields) api.Dependency {
	namespace, name := cmp.Or(entry.text("namespace"), d.origin), entry.text("name")
	if other := c.findFlux("Kustomization", namespace, name); other != nil {
		account, _ := other.spec.values["serviceAccountName"].(string)
		namespace = namespaceFor(namespace, account)
	} else {
		d.notes = append(d.notes, fmt.Sprintf("its dependency %s/%s is not in the file; check the namespace in spec.dependsOn", namespace, name))
		if namespace == d.origin {
			namespace = d.Namespace
		}
	}
	if namespace == d.Namespace {
		namespace = ""
	}
	return api.Dependency{Namespace: namespace, Name: name}
}

func (d *draft) fluxSubstitution(postBuild *fields) {
	substitution, inline := &d.Spec.Substitution, postBuild.part("substitute")
	for name := range inline.values {
		if substitution.Variables == nil {
			substitution.Variables = map[string]string{}
		}
		substitution.Variables[name] = inline.text(name)
	}
	for _, from := range postBuild.parts("substituteFrom") {
		ref := api.DataRef{Kind: from.text("kind"), Name: from.text("name"), Optional: from.flag("optional")}
		d.needs(ref.Kind, d.origin, ref.Name)
		substitution.From = append(substitution.From, ref)
	}
	d.reshaped = append(d.reshaped, postBuild.unread()...)
}

// fluxIgnore carries over the rules that select by plain names. One with a pattern or a selector is not widened.
func (d *draft) fluxIgnore(rules []*fields) {
	for _, entry := range rules {
		target := entry.part("target")
		target.claim("version")
		rule := api.IgnoreRule{
			Group: target.text("group"), Kind: target.text("kind"), Namespace: target.text("namespace"), Name: target.text("name"),
			Paths: entry.texts("paths"),
		}
		if len(target.unread()) > 0 || !plainName.MatchString(rule.Group+rule.Kind+rule.Namespace+rule.Name) {
			d.reshaped = append(d.reshaped, entry.path)
		} else if len(rule.Paths) > 0 {
			d.Spec.Ignore = append(d.Spec.Ignore, rule)
		}
	}
}
