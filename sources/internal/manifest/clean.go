package manifest

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/internal/nested"
)

var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "selfLink", "managedFields",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	}
	// controllerAnnotations record what happened to an object in the cluster that it was exported from.
	controllerAnnotations = []string{
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", "batch.kubernetes.io/job-tracking",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner",
		"kubernetes.io/service-account.uid", "endpoints.kubernetes.io/last-change-trigger-time",
	}
	jobLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"}
)

// Clean removes the fields that an API server sets. If the object was exported
// from a cluster, Clean also removes the fields that are valid only in that cluster.
func (r *Report) Clean(o Object) {
	metadata := nested.Map(o.Content, "metadata")
	if metadata["uid"] != nil || metadata["resourceVersion"] != nil {
		r.removeClusterFields(o)
	}
	delete(o.Content, "status")
	remove(metadata, serverMetadata...)
	removeFrom(metadata, "annotations", corev1.LastAppliedConfigAnnotation)

	spec := nested.Map(o.Content, "spec")
	templates := []map[string]any{nested.Map(spec, "template"), nested.Map(spec, "jobTemplate"), nested.Map(spec, "jobTemplate", "spec", "template")}
	if o.Content["kind"] == "StatefulSet" {
		for _, claim := range nested.Maps(spec, "volumeClaimTemplates") {
			delete(claim, "status")
			templates = append(templates, claim)
		}
	}
	for _, template := range templates {
		delete(nested.Map(template, "metadata"), "creationTimestamp")
	}
}

func (r *Report) removeClusterFields(o Object) {
	id, metadata, spec := o.ID(), nested.Map(o.Content, "metadata"), nested.Map(o.Content, "spec")
	if len(nested.Maps(metadata, "ownerReferences")) > 0 {
		// With no owner of that UID, the garbage collector would delete the object at once.
		r.Warn(o.Origin, "%s was exported from a cluster; its ownerReferences are left out, since their UIDs hold only there", id)
		delete(metadata, "ownerReferences")
	}
	switch id.Group + "/" + id.Kind {
	case "/Service":
		if spec["clusterIP"] != "None" {
			remove(spec, "clusterIP", "clusterIPs")
		}
		delete(spec, "healthCheckNodePort")
	case "/PersistentVolumeClaim":
		if o.Annotation("pv.kubernetes.io/bound-by-controller") != "" {
			delete(spec, "volumeName")
		}
	case "/PersistentVolume":
		remove(nested.Map(spec, "claimRef"), "uid", "resourceVersion")
	case "/Pod":
		delete(spec, "nodeName")
	case "/ServiceAccount":
		removeTokenReferences(o.Content, id.Name)
	case "/Secret":
		if o.Content["type"] == "kubernetes.io/service-account-token" {
			delete(o.Content, "data")
		}
	case "batch/Job":
		if spec["manualSelector"] != true {
			delete(spec, "selector")
			removeFrom(metadata, "labels", jobLabels...)
			removeFrom(nested.Map(spec, "template", "metadata"), "labels", jobLabels...)
		}
	}
	removeFrom(metadata, "annotations", controllerAnnotations...)
}

// removeTokenReferences drops an account's references to the Secrets that the cluster made for it.
func removeTokenReferences(account map[string]any, name string) {
	for _, field := range []string{"secrets", "imagePullSecrets"} {
		references, _ := account[field].([]any)
		account[field] = slices.DeleteFunc(references, func(item any) bool {
			reference, _ := item.(map[string]any)
			secret := nested.Text(reference, "name")
			return strings.HasPrefix(secret, name+"-token-") || strings.HasPrefix(secret, name+"-dockercfg-")
		})
		if len(nested.Maps(account, field)) == 0 {
			delete(account, field)
		}
	}
}

func remove(from map[string]any, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}

// removeFrom removes keys from a field's map, and the field if that empties it.
func removeFrom(parent map[string]any, field string, keys ...string) {
	entries := nested.Map(parent, field)
	had := len(entries)
	if remove(entries, keys...); had > 0 && len(entries) == 0 {
		delete(parent, field)
	}
}
