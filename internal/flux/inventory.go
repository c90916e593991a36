package flux

import (
	"context"
	"fmt"

	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/unit"
)

// inventory is the status.inventory of a Kustomization, a HelmRelease or a ResourceSet.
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

// readInventory returns the objects that the cluster's copy of a unit lists.
func readInventory(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	live, err := unit.ReadLive(ctx, ref, state)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var recorded inventory
	if err := unit.Decode(live, &recorded, "status", "inventory"); err != nil {
		return nil, err
	}
	return recorded.refs()
}
