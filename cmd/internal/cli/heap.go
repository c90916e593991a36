package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballastSize is the size of an unused allocation that makes Go collect garbage less often.
const ballastSize = 32 << 20

// collectLessOften makes a short command faster, until restore is called. Go collects garbage each time
// that the heap doubles, which is very often while the heap is small. A ballast counts as heap, and takes
// no memory because it is never written. A higher GOGC would also multiply the memory of a large plan.
func collectLessOften() (restore func()) {
	ballast := make([]byte, ballastSize)
	return func() { runtime.KeepAlive(ballast) }
}

// keepHeapTight is for the controller, whose heap grows with its units. Go lets garbage grow as large as the
// live heap, and this halves that. The ballast keeps a small controller from collecting more often for it.
func keepHeapTight() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before, ballast := debug.SetGCPercent(50), make([]byte, ballastSize)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(ballast)
	}
}
