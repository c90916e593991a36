package live

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// Admission fingerprints the things that can change the result of applying an unchanged manifest: the server's
// version, mutating webhooks and policies, and CRD defaults. If one of them cannot be read, the fingerprint
// changes every hour.
func Admission(ctx context.Context, client *cluster.Client, serverVersion string, used []schema.GroupKind, now time.Time) inventory.Admission {
	thisHour := now.UTC().Truncate(time.Hour).Format(time.RFC3339)
	common := sha256.New()
	fmt.Fprintln(common, serverVersion)
	for _, kind := range []schema.GroupKind{kinds.MutatingWebhook, kinds.MutatingPolicy, kinds.MutatingBinding} {
		if eachMetadata(ctx, client, kind, func(o *unstructured.Unstructured) { fmt.Fprintln(common, Fingerprint(o)) }) != nil {
			fmt.Fprintln(common, thisHour)
		}
	}
	admission := inventory.Admission{Common: fmt.Sprintf("%x", common.Sum(nil)[:8]), Kinds: map[string]string{}}

	byCRDName := map[string]string{}
	for _, kind := range used {
		if resource, err := client.Resource(ctx, kind.WithVersion("")); err == nil && !kinds.BuiltIn(kind) {
			byCRDName[resource.Plural+"."+kind.Group] = kind.String()
		}
	}
	if len(byCRDName) == 0 {
		return admission
	}
	err := eachMetadata(ctx, client, kinds.CRD, func(crd *unstructured.Unstructured) {
		if kind, ok := byCRDName[crd.GetName()]; ok {
			admission.Kinds[kind] = Fingerprint(crd)
		}
	})
	if err != nil {
		for _, kind := range byCRDName {
			admission.Kinds[kind] = thisHour
		}
	}
	return admission
}

// Fingerprint changes when the spec of a CRD, webhook configuration or admission policy does.
func Fingerprint(object *unstructured.Unstructured) string {
	return fmt.Sprintf("%s/%d", object.GetUID(), object.GetGeneration())
}

func eachMetadata(ctx context.Context, client *cluster.Client, kind schema.GroupKind, visit func(*unstructured.Unstructured)) error {
	resource, err := client.Resource(ctx, kind.WithVersion(""))
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return client.Objects(ctx, cluster.Query{Resource: resource, MetadataOnly: true}, func(object *cluster.Object) error {
		visit(object.Content())
		return nil
	})
}
