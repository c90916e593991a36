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

func (c *converter) fromFlux(o *object) *conversion {
	spec := o.spec
	conv := newConversion(o, fluxNamespace, spec.text("serviceAccountName"))
	if spec.has("kubeConfig") {
		conv.skipReason = "it deploys to another cluster; run a controller there"
	}
	c.fluxSource(conv, spec.part("sourceRef"))
	conv.Spec.Source.Path = strings.TrimPrefix(spec.text("path"), "./")
	conv.Spec.Prune = new(spec.flag("prune"))
	conv.Spec.Suspend = spec.flag("suspend") || conv.Spec.Suspend
	conv.Spec.TargetNamespace = spec.text("targetNamespace")
	conv.Spec.Timeout = conv.duration(spec, "timeout")
	// A GitSync needs none of these: watches find drift, failures back off, and every object's health is awaited.
	spec.markRead("interval", "retryInterval", "wait")

	switch policy := cmp.Or(spec.text("deletionPolicy"), "MirrorPrune"); {
	case policy == "Delete", policy == "WaitForTermination", policy == "MirrorPrune" && *conv.Spec.Prune:
		conv.Spec.DeletionPolicy = api.DeleteObjects
		conv.notes = append(conv.notes, "before you delete the Kustomization, suspend it, or Flux deletes its objects")
	}
	for _, dependency := range spec.parts("dependsOn") {
		conv.Spec.DependsOn = append(conv.Spec.DependsOn, c.fluxDependency(conv, dependency))
	}
	if spec.has("decryption") {
		decryption := spec.part("decryption")
		decryption.markRead("provider")
		if ref := conv.secretRef(conv.originalNamespace, decryption.part("secretRef").text("name")); ref != nil {
			conv.Spec.Decryption = &api.Keys{SecretRef: *ref}
		} else {
			conv.notes = append(conv.notes, "spec.decryption names no Secret, and keys or credentials must come from a Secret; workload identity is not supported")
		}
	}
	conv.fluxSubstitution(spec.part("postBuild"))
	conv.fluxIgnore(spec.parts("ignore"))
	conv.renderFields = append(conv.renderFields, spec.markRead("patches", "patchesStrategicMerge", "patchesJson6902",
		"images", "components", "namePrefix", "nameSuffix", "commonMetadata")...)
	return conv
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

func (c *converter) fluxSource(conv *conversion, ref *fields) {
	ref.markRead("apiVersion")
	kind, namespace, name := ref.text("kind"), cmp.Or(ref.text("namespace"), conv.originalNamespace), ref.text("name")
	repository := c.findFlux("GitRepository", namespace, name)
	switch {
	case kind != "GitRepository":
		conv.skipReason = fmt.Sprintf("its source is of kind %q, and only a GitRepository is supported", kind)
		return
	case repository == nil:
		conv.skipReason = fmt.Sprintf("its GitRepository %s/%s is not in the file; add it", namespace, name)
		return
	}
	// Several Kustomizations may share the repository, and each reports the unread fields for itself.
	spec := newFields("the GitRepository's spec", repository.spec.values)
	conv.setURL(spec.text("url"))
	conv.Spec.Source.Ref = fluxRef(spec.part("ref"))
	conv.Spec.Source.SecretRef = conv.secretRef(namespace, spec.part("secretRef").text("name"))
	conv.Spec.Source.ProxySecretRef = conv.secretRef(namespace, spec.part("proxySecretRef").text("name"))
	conv.Spec.Interval, conv.Spec.Suspend = conv.duration(spec, "interval"), spec.flag("suspend")
	if spec.has("verify") {
		verify := spec.part("verify")
		if ref := conv.secretRef(namespace, verify.part("secretRef").text("name")); ref != nil {
			conv.Spec.Verify = &api.Keys{SecretRef: *ref}
		}
		if mode := verify.text("mode"); mode != "" && !strings.EqualFold(mode, "head") {
			conv.notes = append(conv.notes, "verify.mode is "+mode+", but only the commit's signature is checked, not the tag's")
		}
	}
	if provider := spec.text("provider"); provider != "" && provider != "generic" {
		conv.otherFields = append(conv.otherFields, spec.path+".provider")
	}
	// Submodules are always followed.
	spec.markRead("recurseSubmodules", "timeout", "gitImplementation")
	conv.renderFields = append(conv.renderFields, spec.markRead("include", "ignore", "sparseCheckout")...)
	conv.otherFields, conv.problems = append(conv.otherFields, spec.unread()...), append(conv.problems, *spec.problems...)
}

// fluxRef follows Flux's precedence, and its default.
func fluxRef(ref *fields) string {
	versions := ref.text("semver")
	if versions != "" && plainName.MatchString(versions) {
		versions = "semver:" + versions
	}
	return cmp.Or(ref.text("commit"), ref.text("name"), versions, ref.text("tag"), ref.text("branch"), "master")
}

func (c *converter) fluxDependency(conv *conversion, entry *fields) api.Dependency {
	namespace, name := cmp.Or(entry.text("namespace"), conv.originalNamespace), entry.text("name")
	if other := c.findFlux("Kustomization", namespace, name); other != nil {
		account, _ := other.spec.values["serviceAccountName"].(string)
		namespace = namespaceFor(namespace, account)
	} else {
		conv.notes = append(conv.notes, fmt.Sprintf("its dependency %s/%s is not in the file; check the namespace in spec.dependsOn", namespace, name))
		if namespace == conv.originalNamespace {
			namespace = conv.Namespace
		}
	}
	if namespace == conv.Namespace {
		namespace = ""
	}
	return api.Dependency{Namespace: namespace, Name: name}
}

func (conv *conversion) fluxSubstitution(postBuild *fields) {
	substitution, inline := &conv.Spec.Substitution, postBuild.part("substitute")
	for name := range inline.values {
		if substitution.Variables == nil {
			substitution.Variables = map[string]string{}
		}
		substitution.Variables[name] = inline.text(name)
	}
	for _, from := range postBuild.parts("substituteFrom") {
		ref := api.DataRef{Kind: from.text("kind"), Name: from.text("name"), Optional: from.flag("optional")}
		conv.noteCopy(ref.Kind, conv.originalNamespace, ref.Name)
		substitution.From = append(substitution.From, ref)
	}
	conv.renderFields = append(conv.renderFields, postBuild.unread()...)
}

// fluxIgnore carries over the rules that select by plain names. A rule with a pattern
// or a selector is left out, because without those it would match more objects.
func (conv *conversion) fluxIgnore(rules []*fields) {
	for _, entry := range rules {
		target := entry.part("target")
		target.markRead("version")
		rule := api.IgnoreRule{
			Group: target.text("group"), Kind: target.text("kind"), Namespace: target.text("namespace"), Name: target.text("name"),
			Paths: entry.texts("paths"),
		}
		if len(target.unread()) > 0 || !plainName.MatchString(rule.Group+rule.Kind+rule.Namespace+rule.Name) {
			conv.renderFields = append(conv.renderFields, entry.path)
		} else if len(rule.Paths) > 0 {
			conv.Spec.Ignore = append(conv.Spec.Ignore, rule)
		}
	}
}
