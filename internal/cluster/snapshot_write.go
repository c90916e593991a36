package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

const concurrentLists = 4

// uncaptured are the kinds that a snapshot leaves out, because no manifest declares them and no check reads them.
// They change constantly, or are views of other kinds, or have credentials as names. An empty Kind stands for its
// whole group.
var uncaptured = []schema.GroupKind{
	{Kind: "Event"}, {Kind: "ComponentStatus"},
	{Group: "events.k8s.io"}, {Group: "coordination.k8s.io"},
	{Group: "metrics.k8s.io"}, {Group: "custom.metrics.k8s.io"}, {Group: "external.metrics.k8s.io"},
	{Group: "apps", Kind: "ControllerRevision"},
	{Group: "packages.operators.coreos.com"},
	{Group: "oauth.openshift.io", Kind: "OAuthAccessToken"},
	{Group: "oauth.openshift.io", Kind: "OAuthAuthorizeToken"},
	{Group: "oauth.openshift.io", Kind: "UserOAuthAccessToken"},
	{Group: "image.openshift.io", Kind: "Image"},
	{Group: "image.openshift.io", Kind: "ImageTag"},
	{Group: "image.openshift.io", Kind: "ImageStreamTag"},
}

// capture is the outcome of listing one kind.
type capture struct {
	resource Resource
	// skipped is why the kind is left out, and warn is whether the user is told.
	skipped string
	warn    bool
	objects []capturedObject
}

// WriteSnapshot writes the cluster's objects as a v1 List, one to a line, with
// secret values masked. It writes nothing until all is read, and returns a
// warning for each kind or API that it could not read.
func (c *Client) WriteSnapshot(ctx context.Context, w io.Writer, clusterName string, now time.Time) (warnings []string, err error) {
	catalog, err := c.Rediscover(ctx)
	if err != nil {
		return nil, err
	}
	first, err := c.newManifest(ctx, clusterName, now)
	if err != nil {
		return nil, err
	}
	captures, err := c.captureAll(ctx, catalog)
	if err == nil {
		err = maskInherited(captures)
	}
	if err != nil {
		return nil, err
	}
	for _, got := range captures {
		kind := got.resource.Kind
		listed := listedKind{Group: kind.Group, Kind: kind.Kind, Namespaced: got.resource.Namespaced, Reason: got.skipped}
		if got.skipped == "" {
			first.Kinds = append(first.Kinds, listed)
			continue
		}
		first.Skipped = append(first.Skipped, listed)
		if got.warn {
			warnings = append(warnings, fmt.Sprintf("left out %s: %s", kind.GroupKind(), got.skipped))
		}
	}
	for _, api := range catalog.Unavailable {
		first.Skipped = append(first.Skipped, listedKind{Group: api.Group, Reason: ErrUnavailable.Error()})
		warnings = append(warnings, fmt.Sprintf("left out %s: %v", api, ErrUnavailable))
	}
	return warnings, writeList(w, first, captures)
}

func (c *Client) newManifest(ctx context.Context, clusterName string, now time.Time) (*manifest, error) {
	m := &manifest{FormatVersion: snapshotFormat, Kinds: []listedKind{}, Skipped: []listedKind{}}
	m.APIVersion, m.Kind = manifestKind.ToAPIVersionAndKind()
	m.Metadata.Name = "snapshot"
	m.Time, m.ClusterName = now.UTC().Truncate(time.Second), clusterName
	system, err := Get[metav1.PartialObjectMetadata](ctx, c, kinds.Namespace, "", metav1.NamespaceSystem)
	if err == nil {
		m.ClusterID = string(system.UID)
	} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	m.KubernetesVersion, err = c.Version(ctx)
	return m, err
}

func (c *Client) captureAll(ctx context.Context, catalog *Catalog) ([]*capture, error) {
	var captures []*capture
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for _, versions := range catalog.byKind {
		got := &capture{resource: versions[0]}
		captures = append(captures, got)
		group.Go(func() error { return c.capture(ctx, got) })
	}
	err := group.Wait()
	slices.SortFunc(captures, func(a, b *capture) int {
		return cmp.Or(cmp.Compare(a.resource.Kind.Group, b.resource.Kind.Group), cmp.Compare(a.resource.Kind.Kind, b.resource.Kind.Kind))
	})
	return captures, err
}

func (c *Client) capture(ctx context.Context, got *capture) error {
	kind := got.resource.Kind.GroupKind()
	if !slices.Contains(got.resource.Verbs, "list") {
		got.skipped = "they cannot be listed"
		return nil
	}
	if slices.Contains(uncaptured, kind) || slices.Contains(uncaptured, schema.GroupKind{Group: kind.Group}) {
		got.skipped = "they are never captured"
		return nil
	}
	err := c.Objects(ctx, Query{Resource: got.resource}, func(object *Object) error {
		trimManagedFields(object.content)
		captured, err := captureObject(object.content)
		got.objects = append(got.objects, captured)
		return err
	})
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		got.skipped = "this user may not list them in all namespaces"
	case ctx.Err() == nil && (got.resource.Aggregated || strings.Contains(err.Error(), "conversion webhook") || apierrors.IsNotFound(err)):
		// A backend or a conversion webhook is down, or the CRD has just gone.
		got.skipped = "listing them failed: " + err.Error()
	default:
		return fmt.Errorf("listing %s: %w", kind, err)
	}
	got.objects, got.warn = nil, true
	return nil
}

// trimManagedFields keeps only the managedFields entries of deployment tools. An offline plan needs them to tell a
// field that was removed from the source from a server default.
func trimManagedFields(object *unstructured.Unstructured) {
	kept := slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		deploys := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "kubectl-client-side-apply" || entry.Manager == "helm"
		return !deploys || entry.Subresource != ""
	})
	if len(kept) == 0 {
		kept = nil
	}
	object.SetManagedFields(kept)
}

func jsonLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(line.Bytes()), err
}

func writeList(w io.Writer, first *manifest, captures []*capture) error {
	line, err := jsonLine(first)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 1<<16) // it keeps its first error for Flush
	fmt.Fprintf(out, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n%s", line)
	for _, got := range captures {
		for _, object := range got.objects {
			fmt.Fprintf(out, ",\n%s", object.line)
		}
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}
