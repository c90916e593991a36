package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
)

const memoryInterval = 50 * time.Millisecond

// samplePeakMiB follows a process until it ends, and returns the most memory that it and its workers held together.
func samplePeakMiB(p *process.Process) (peak float64) {
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.Done():
			return peak
		case <-ticker.C:
			peak = max(peak, residentMiB(append(process.Children(p.PID()), p.PID())))
		}
	}
}

// residentMiB adds up the memory of processes that run the same binary. They share the binary's pages, so those count once.
func residentMiB(pids []int) float64 {
	var private, shared int
	for _, pid := range pids {
		var size, resident, fromFiles int
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // the process may have ended
		if _, err := fmt.Sscan(string(statm), &size, &resident, &fromFiles); err == nil {
			private, shared = private+resident-fromFiles, max(shared, fromFiles)
		}
	}
	return float64((private+shared)*os.Getpagesize()) / (1 << 20)
}

// largestProcessMiB is the kernel's exact figure for the peak of a process, or of its largest worker.
// It is never below the benchmark's own size, which the kernel counts for a new child.
func largestProcessMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak / (1 << 20)
	}
	return peak / (1 << 10)
}
