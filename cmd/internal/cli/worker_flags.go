package cli

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gitopsctl/gitopsctl/cmd/internal/renderpool"
)

// minRenderMemory leaves room for a worker's own heap, and for a small source.
const minRenderMemory = 64 << 20

// workerFlags set the limits of the processes that render.
type workerFlags struct {
	cpuTime time.Duration
	memory  string
}

func (f *workerFlags) register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.cpuTime, renderpool.CPUTimeFlag, 5*time.Minute, "the CPU time that one render may use; waiting for a server does not count")
	flags.StringVar(&f.memory, renderpool.MemoryFlag, "2Gi", "the memory that one render may use, as a `SIZE` such as 512Mi")
}

// newPool returns a pool that the caller must close.
func (f *workerFlags) newPool(maxWorkers int) (*renderpool.Pool, error) {
	if f.cpuTime <= 0 {
		return nil, fmt.Errorf("--%s must be positive, such as 10m", renderpool.CPUTimeFlag)
	}
	memory, err := resource.ParseQuantity(f.memory)
	if err != nil || memory.Value() < minRenderMemory {
		return nil, fmt.Errorf("--%s %q: give a size of at least %dMi, such as 512Mi or 4Gi", renderpool.MemoryFlag, f.memory, minRenderMemory>>20)
	}
	return renderpool.New(renderpool.Limits{CPUTime: f.cpuTime, Memory: memory.Value()}, maxWorkers), nil
}
