package cluster

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// snapshotFormat is the version of the format that WriteSnapshot writes.
const snapshotFormat = 1

var manifestKind = schema.GroupVersionKind{Group: "gitopsctl.io", Version: "v1alpha1", Kind: "Snapshot"}

// manifest is the first item of a snapshot. It lists every kind that the
// cluster served, so a kind that it does not list had no objects.
type manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	FormatVersion int `json:"formatVersion"`
	Header
	Kinds   []listedKind `json:"kinds"`
	Skipped []listedKind `json:"skipped"`
}

type listedKind struct {
	Group string `json:"group"`
	// Kind is empty when the whole group was skipped.
	Kind       string `json:"kind"`
	Namespaced bool   `json:"namespaced"`
	Reason     string `json:"reason,omitempty"`
}

func (k listedKind) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

func (s *Snapshot) readManifest(data []byte) error {
	if s.manifest != nil {
		return fmt.Errorf("this is a second snapshot in one file; give one at a time")
	}
	var version struct {
		Format int `json:"formatVersion"`
	}
	if json.Unmarshal(data, &version) != nil || version.Format != snapshotFormat {
		return fmt.Errorf("the snapshot is in format %d, and this gitopsctl reads format %d; upgrade it, or take the snapshot again with it",
			version.Format, snapshotFormat)
	}
	s.manifest = &manifest{}
	if err := json.Unmarshal(data, s.manifest); err != nil {
		return fmt.Errorf("the snapshot's first item is damaged; take the snapshot again: %w", err)
	}
	s.Header = s.manifest.Header
	for _, kind := range s.manifest.Kinds {
		s.capture(kind.groupKind())
	}
	return nil
}
