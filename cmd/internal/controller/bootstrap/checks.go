package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/install"
)

// CheckSource fails if the GitSync would not apply what the flags ask for, as when the folder is a copy of another cluster's.
func (m Manifests) CheckSource(asked api.Source) error {
	switch source, err := m.source(); {
	case err != nil:
		return fmt.Errorf("its GitSync: %w", err)
	case !sameFolder(source, asked), asked.Ref != "" && asked.Ref != source.Ref:
		return fmt.Errorf("its GitSync applies %s, and not %s; correct the file or the flags", describe(source), describe(asked))
	case asked.SecretRef != nil && (source.SecretRef == nil || *source.SecretRef != *asked.SecretRef):
		return errors.New("its GitSync would not use --git-credentials; add secretRef: {name: " + SecretName + "} to spec.source")
	}
	return nil
}

// CheckCluster fails if the cluster has been bootstrapped from elsewhere: a sync of this folder would then
// prune all that the other one has applied. managed is set if the repository manages the controller already.
func (m Manifests) CheckCluster(ctx context.Context, c client.Reader) (managed bool, _ error) {
	source, err := m.source()
	if err != nil {
		return false, err
	}
	live := api.NewGitSync(Unit)
	switch err := c.Get(ctx, client.ObjectKeyFromObject(live), live); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading GitSync %s: %w", Unit, err)
	case !sameFolder(source, live.Spec.Source) || source.Ref != live.Spec.Source.Ref:
		return false, fmt.Errorf("this cluster already follows %s, so nothing was changed; check the context. To move it, commit a change to GitSync %s there",
			describe(live.Spec.Source), Unit)
	}
	var controller appsv1.Deployment
	err = c.Get(ctx, client.ObjectKey{Namespace: api.SystemNamespace, Name: install.ControllerName("")}, &controller)
	return controller.Labels[api.UnitNameLabel] == Unit.Name, client.IgnoreNotFound(err)
}

func describe(source api.Source) string {
	return fmt.Sprintf("%s of %s at %s", cmp.Or(source.Path, "."), source.URL, cmp.Or(source.Ref, "the default branch"))
}
