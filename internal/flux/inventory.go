package flux

import (
	"fmt"

	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// inventory is the status.inventory of a Kustomization or a HelmRelease.
type inventory struct {
	Entries []struct {
		ID string `json:"id"`
	} `json:"entries"`
}

func (i inventory) refs() ([]plan.Ref, error) {
	var refs []plan.Ref
	for _, entry := range i.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			return nil, fmt.Errorf("status.inventory: %w", err)
		}
		refs = append(refs, plan.Ref{Group: id.GroupKind.Group, Kind: id.GroupKind.Kind, Namespace: id.Namespace, Name: id.Name})
	}
	return refs, nil
}
