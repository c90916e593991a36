package flux

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/unit"
)

// maxReleaseSize bounds Helm's record of a release, unpacked.
const maxReleaseSize = 100 << 20

// helmReleaseStatus has what the versions of helm-controller record about the last release.
type helmReleaseStatus struct {
	Inventory        *inventory `json:"inventory"`
	StorageNamespace string     `json:"storageNamespace"`
	History          []struct {
		Name    string `json:"name"`
		Version int    `json:"version"`
	} `json:"history"`
	LastReleaseRevision int `json:"lastReleaseRevision"`
}

func appliedByHelmRelease(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	live, err := unit.ReadLive(ctx, ref, state)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &helmRelease{ref: ref}
	var status helmReleaseStatus
	if err := cmp.Or(unit.Decode(live, r, "spec"), unit.Decode(live, &status, "status")); err != nil {
		return nil, err
	}
	if status.Inventory != nil {
		return status.Inventory.refs()
	}
	record, isReleased := r.lastRecord(status)
	switch {
	case !isReleased:
		return nil, nil
	case r.KubeConfig.cluster() != "":
		return nil, fmt.Errorf("the HelmRelease has no status.inventory, and Helm's %s is in another cluster; compare revisions with --base", record)
	}
	refs, err := releasedObjects(ctx, record, state)
	if err != nil {
		return nil, fmt.Errorf("the HelmRelease has no status.inventory, and Helm's %s cannot be read: %w; compare revisions with --base", record, err)
	}
	return refs, nil
}

// lastRecord returns the Secret in which Helm keeps the latest release.
func (r *helmRelease) lastRecord(status helmReleaseStatus) (secret plan.Ref, isReleased bool) {
	name, version := r.name(), status.LastReleaseRevision
	for _, snapshot := range status.History {
		if snapshot.Version >= version {
			name, version = snapshot.Name, snapshot.Version
		}
	}
	namespace := cmp.Or(status.StorageNamespace, r.StorageNamespace, r.ref.Namespace)
	return plan.Ref{Kind: "Secret", Namespace: namespace, Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, version)}, version > 0
}

// errDamagedRecord stands in for the errors of decoders, which may quote the release's secret values.
var errDamagedRecord = errors.New("it does not hold a Helm release")

// releasedObjects lists the objects in the manifest of a release. Hooks and the crds directory are not in it.
func releasedObjects(ctx context.Context, record plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	secret, err := unit.ReadLive(ctx, record, state)
	if err != nil {
		return nil, err
	}
	value := unit.Data(secret)["release"]
	if value.Unknown {
		return nil, errors.New("a snapshot masks the values of Secrets")
	}
	packed, err := base64.StdEncoding.DecodeString(value.Text)
	if err != nil {
		return nil, errDamagedRecord
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	var release struct{ Namespace, Manifest string }
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxReleaseSize)).Decode(&release) != nil {
		return nil, errDamagedRecord
	}
	documents, err := decode.Helm.Documents([]byte(release.Manifest))
	if err != nil {
		return nil, errDamagedRecord
	}
	var refs []plan.Ref
	for _, document := range decode.Flatten(documents) {
		content, _ := document.Value.(map[string]any)
		ref := plan.RefOf(&unstructured.Unstructured{Object: content})
		if ref.Namespace = cmp.Or(ref.Namespace, release.Namespace); kinds.ClusterScoped(ref.GroupKind()) {
			ref.Namespace = ""
		}
		refs = append(refs, ref)
	}
	return refs, nil
}
