package flux

import (
	"context"
	"errors"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

func readHelmRelease(ctx context.Context, definition sources.Object, around unit.Surroundings) unit.Nested {
	return unit.Nested{Problem: errors.ErrUnsupported}
}

func appliedByHelmRelease(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	return nil, errors.ErrUnsupported
}
