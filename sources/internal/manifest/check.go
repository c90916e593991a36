package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
)

// toolGroups are the API groups of files that configure a tool and look like manifests.
var toolGroups = []string{
	"backstage.io", "k3d.io", "kind.x-k8s.io", "kpt.dev", "kubeadm.k8s.io", "kubelet.config.k8s.io",
	"kubeproxy.config.k8s.io", "kustomize.config.k8s.io", "skaffold", "viaduct.ai",
}

// resemblesManifest reports whether value could be a manifest, even a malformed one.
func resemblesManifest(value any) bool {
	content, _ := value.(map[string]any)
	if slices.Contains(toolGroups, Object{Content: content}.ID().Group) {
		return false
	}
	for key := range content {
		switch strings.ToLower(key) {
		case "apiversion", "kind", "spec":
			return true
		}
	}
	return nested.Text(content, "metadata", "name") != ""
}

// IsLocal reports whether the object is marked as input to a tool, not meant for a cluster.
func (o Object) IsLocal() bool {
	value := o.Annotation("config.kubernetes.io/local-config")
	return value != "" && value != "false"
}

// checkIdentity returns an error unless content has a valid apiVersion, kind and name.
func checkIdentity(content map[string]any) error {
	if content == nil {
		return errors.New("this is not a Kubernetes object, which has apiVersion, kind and metadata")
	}
	var missing []string
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		field := path[len(path)-1]
		switch value := nested.Map(content, path[:len(path)-1]...)[field]; {
		case value != nil && value != "" && nested.Text(content, path...) == "":
			return fmt.Errorf("%s must be text; put it in quotes", strings.Join(path, "."))
		case field != "namespace" && nested.Text(content, path...) == "":
			missing = append(missing, strings.Join(path, "."))
		}
	}
	if slices.Equal(missing, []string{"metadata.name"}) && nested.Text(content, "metadata", "generateName") != "" {
		if object := (Object{Content: content}); object.Annotation("argocd.argoproj.io/hook")+object.Annotation("helm.sh/hook") != "" {
			return nil
		}
		return errors.New("only a hook can do with generateName, since any other object must be found again; give it a metadata.name")
	}
	if len(missing) > 0 {
		return fmt.Errorf(`the object has no %s; check the spelling and the indentation, and for a stray "---"`, strings.Join(missing, " or "))
	}
	if apiVersion := nested.Text(content, "apiVersion"); strings.Count(apiVersion, "/") > 1 || strings.HasSuffix(apiVersion, "/") {
		return errors.New("apiVersion must be VERSION or GROUP/VERSION")
	}
	return nil
}

// Check finds the mistakes that the API server would silently ignore, or would
// reject with an error that quotes a secret.
func (o Object) Check() error {
	if err := checkIdentity(o.Content); err != nil {
		return o.Origin.Errorf("%w", err)
	}
	if !o.staysEncrypted() && AnyText(o.Content, sops.IsCiphertext) {
		return o.Origin.Errorf("%s holds values that SOPS encrypted, but not the sops field needed to decrypt them; restore it", o.ID())
	}
	textMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if IsSecret(o.Content) {
		textMaps = append(textMaps, []string{"data"}, []string{"stringData"})
	}
	for _, path := range textMaps {
		if err := checkTextMap(nested.Map(o.Content, path[:len(path)-1]...)[path[len(path)-1]]); err != nil {
			return o.Origin.Errorf("%s: %s %w", o.ID(), strings.Join(path, "."), err)
		}
	}
	return nil
}

func checkTextMap(value any) error {
	entries, isMap := value.(map[string]any)
	if value != nil && !isMap {
		return errors.New("must be a map")
	}
	wrong := map[string]bool{}
	for key, entry := range entries {
		if _, isText := entry.(string); !isText && entry != nil {
			wrong[key] = true
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("must hold text; put the value of %s in quotes", strings.Join(slices.Sorted(maps.Keys(wrong)), ", "))
	}
	return nil
}

// CheckDuplicates fails each object that has the identity of an earlier one.
func (r *Report) CheckDuplicates(objects []Object) {
	first := make(map[ID]Origin, len(objects))
	for _, object := range objects {
		id := object.ID()
		if earlier, repeated := first[id]; repeated && id.Name != "" {
			r.Fail(object.Origin.Errorf("%s is already defined at %s; keep one", id, earlier))
		} else {
			first[id] = object.Origin
		}
	}
}
