package renderpool

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The names of the flags that set the limits, for error messages.
const (
	CPUTimeFlag = "render-cpu-time"
	MemoryFlag  = "render-memory"
)

// checkInterval is how often a worker compares its usage with the limits.
const checkInterval = 5 * time.Millisecond

// Limits bound one render.
type Limits struct {
	// CPUTime leaves out all waiting, so a slow server or a busy machine does not fail a render.
	CPUTime time.Duration
	// Memory is in bytes. It covers the worker's heap and stacks.
	Memory int64
}

func (l Limits) cpuTimeError() error {
	return fmt.Errorf("the render passed its limit of %s of CPU time; look for a template that loops, or raise --%s", l.CPUTime, CPUTimeFlag)
}

func (l Limits) memoryError() error {
	return fmt.Errorf("the render passed its limit of %s of memory; look for a template or YAML aliases that expand without end, or raise --%s",
		resource.NewQuantity(l.Memory, resource.BinarySI), MemoryFlag)
}

// enforce makes this process exit if it passes a limit before stop returns.
//
// The worker measures itself, because the system's limits do not fit. A cgroup
// needs privileges. RLIMIT_AS counts the address space that the Go runtime and
// the race detector only reserve. RLIMIT_CPU cannot be reset for each render.
func (l Limits) enforce() (stop func()) {
	// Garbage from earlier renders must not count against this render. A small amount is not worth a collection.
	if memoryInUse() > l.Memory/8 {
		debug.FreeOSMemory()
	}
	// The collector works harder near this soft limit, so garbage alone does not reach the real limit.
	debug.SetMemoryLimit(l.Memory / 5 * 4)
	start, stopped := cpuTime(), make(chan struct{})
	go func() {
		ticker := time.NewTicker(checkInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if memoryInUse() > l.Memory {
				os.Exit(exitMemory)
			}
			if cpuTime()-start > l.CPUTime {
				os.Exit(exitCPUTime)
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// memoryInUse returns the bytes that the Go runtime holds. A large allocation
// counts at once, before its pages have been written.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
