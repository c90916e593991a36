package drift

import (
	"fmt"
	"hash/fnv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// sighting is the little that is kept of each watched object.
type sighting struct {
	metav1.ObjectMeta
	unit plan.Unit
	// metadata, statusWriters and otherWriters are hashes.
	metadata, statusWriters, otherWriters uint64
	// untouched is set when nobody else has written the object.
	untouched bool
}

// digest turns an object's metadata into a sighting, and passes anything else through.
func digest(object any) any {
	full, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object
	}
	metadata, status, other := fnv.New64a(), fnv.New64a(), fnv.New64a()
	fmt.Fprintf(metadata, "%q %q %q %q %v %v", full.UID, full.Labels, full.Annotations, full.Finalizers,
		len(full.OwnerReferences), full.DeletionTimestamp != nil)
	for _, entry := range full.ManagedFields {
		writers := other
		if entry.Subresource == "status" {
			writers = status
		}
		fmt.Fprint(writers, entry.String())
	}
	return &sighting{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion, Generation: full.Generation,
		},
		unit:     plan.Unit{Namespace: full.Labels[api.UnitNamespaceLabel], Name: full.Labels[api.UnitNameLabel]},
		metadata: metadata.Sum64(), statusWriters: status.Sum64(), otherWriters: other.Sum64(),
		untouched: len(full.ManagedFields) == 1 && full.ManagedFields[0].Manager == cluster.FieldManager,
	}
}

// onlyStatusDiffers errs towards false, which costs no more than a look.
func onlyStatusDiffers(before, after *sighting) bool {
	if before.metadata != after.metadata || before.Generation != after.Generation {
		return false
	}
	if after.Generation > 0 {
		return true
	}
	// The kind counts no generations, so go by who wrote.
	return before.otherWriters == after.otherWriters && before.statusWriters != after.statusWriters
}
