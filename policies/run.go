package policies

import (
	"runtime"
	"sync"
	"weak"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/document"
)

// run is what the evaluations of one plan or sync share, so that a gate asked
// again before each step does not start from nothing.
type run struct {
	converter document.Converter
	// findings are those of the gates that read only the objects.
	findings sync.Map // *gate -> []plan.Finding
}

// runs tells runs apart by their list of objects, which stays the same within
// one, and forgets a run when that list is collected.
type runs struct {
	byObjects sync.Map // runKey -> *run
}

type runKey struct {
	first weak.Pointer[plan.Manifest]
	count int
}

func (r *runs) of(input *plan.Input) *run {
	if len(input.Objects) == 0 {
		return &run{}
	}
	first := &input.Objects[0]
	key := runKey{weak.Make(first), len(input.Objects)}
	current, known := r.byObjects.LoadOrStore(key, &run{})
	if !known {
		runtime.AddCleanup(first, func(key runKey) { r.byObjects.Delete(key) }, key)
	}
	return current.(*run)
}
