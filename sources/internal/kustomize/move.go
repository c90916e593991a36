package kustomize

import (
	"cmp"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// Move puts objects in a namespace and updates their references to each other, as
// a kustomization's namespace field would, but in linear time.
func Move(objects []manifest.Object, namespace string) {
	m := move{to: namespace, moved: map[manifest.ID]bool{}}
	for _, object := range objects {
		// A reference with no namespace matches an object in any.
		id := object.ID()
		for _, id.Namespace = range []string{cmp.Or(id.Namespace, "default"), ""} {
			m.moved[id] = true
		}
	}
	schemaLock.Lock()
	defer schemaLock.Unlock()
	for _, object := range objects {
		kind := yaml.TypeMeta{APIVersion: nested.Text(object.Content, "apiVersion"), Kind: object.ID().Kind}
		if !openapi.IsCertainlyClusterScoped(kind) {
			nested.Map(object.Content, "metadata")["namespace"] = namespace
		}
		m.updateReferences(object)
	}
}

type move struct {
	to string
	// moved has the objects' identities from before the move.
	moved map[manifest.ID]bool
}

// updateReferences changes the other fields that hold a namespace.
func (m move) updateReferences(object manifest.Object) {
	switch id, content := object.ID(), object.Content; id.Group + "/" + id.Kind {
	case "/Namespace":
		nested.Map(content, "metadata")["name"] = m.to
	case "apiregistration.k8s.io/APIService":
		if service := nested.Map(content, "spec", "service"); service != nil {
			service["namespace"] = m.to
		}
	case "apiextensions.k8s.io/CustomResourceDefinition":
		if service := nested.Map(content, "spec", "conversion", "webhook", "clientConfig", "service"); service["namespace"] != nil {
			service["namespace"] = m.to
		}
	case "admissionregistration.k8s.io/MutatingWebhookConfiguration", "admissionregistration.k8s.io/ValidatingWebhookConfiguration":
		for _, webhook := range nested.Maps(content, "webhooks") {
			if service := nested.Map(webhook, "clientConfig", "service"); m.hasMoved("Service", service) {
				service["namespace"] = m.to
			}
		}
	case "rbac.authorization.k8s.io/RoleBinding", "rbac.authorization.k8s.io/ClusterRoleBinding":
		for _, subject := range nested.Maps(content, "subjects") {
			if subject["kind"] == "ServiceAccount" && (subject["name"] == "default" || m.hasMoved("ServiceAccount", subject)) {
				subject["namespace"] = m.to
			}
		}
	}
}

func (m move) hasMoved(kind string, reference map[string]any) bool {
	return reference != nil && m.moved[manifest.ID{Kind: kind, Namespace: nested.Text(reference, "namespace"), Name: nested.Text(reference, "name")}]
}
