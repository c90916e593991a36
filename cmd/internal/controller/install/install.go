// Package install holds the manifests that put the controller in a cluster.
package install

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/decode"
)

//go:embed manifests
var manifests embed.FS

// files are applied in this order. `make generate` writes the two CRDs.
var files = []string{"namespace", "gitopsctl.io_gitsyncs", "gitopsctl.io_approvals", "admission", "rbac", "controller"}

var release = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[a-z]+\.?\d*)?$`)

// DefaultImage is the image of a release, or the latest for any other build.
func DefaultImage(version string) string {
	if !release.MatchString(version) {
		version = "latest"
	}
	return "ghcr.io/gitopsctl/gitopsctl:" + version
}

// Objects returns the manifests, with the Deployment for one shard ("" for the default one).
func Objects(image, shard string) ([]*unstructured.Unstructured, error) {
	if image == "" || strings.ContainsAny(image, " \t\r\n") {
		return nil, fmt.Errorf("%q is not an image", image)
	}
	if err := CheckShard(shard); err != nil {
		return nil, err
	}
	values := map[string]string{"NAME": ControllerName(shard), "IMAGE": fmt.Sprintf("%q", image), "SHARD": shard}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		text, err := manifests.ReadFile("manifests/" + file + ".yaml")
		if err != nil {
			return nil, err
		}
		if file == "controller" {
			text = []byte(os.Expand(string(text), func(name string) string { return values[name] }))
		}
		documents, err := decode.Documents(text)
		if err != nil {
			return nil, decode.InFile(file, err)
		}
		for _, document := range documents {
			object := &unstructured.Unstructured{Object: document.Value.(map[string]any)}
			if err := unstructured.SetNestedField(object.Object, api.Product, "metadata", "labels", api.ProductLabel); err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// ControllerName names a shard's Deployment and its Lease.
func ControllerName(shard string) string {
	return strings.TrimSuffix("gitopsctl-controller-"+shard, "-")
}

// CheckShard refuses a shard that cannot be part of a name.
func CheckShard(shard string) error {
	if len(validation.IsDNS1123Label(cmp.Or(shard, "default"))) > 0 || len(shard) > 40 {
		return fmt.Errorf("%q is not a shard's name: write at most 40 lower-case letters, digits and '-'", shard)
	}
	return nil
}

// Apply applies the objects, and returns once GitSyncs can be created. It makes
// no unit of them, so that a GitSync can later take them over.
func Apply(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(cluster.FieldManager), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s: %w", plan.RefOf(object), err)
		}
	}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		last = cmp.Or(c.List(ctx, &api.GitSyncList{}, client.Limit(1)), c.List(ctx, &api.ApprovalList{}, client.Limit(1)))
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the CRDs were applied, but are not served: %w", last)
	}
	return nil
}
