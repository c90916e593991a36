package cli

import "runtime"

// ballastSize is how much more garbage a short command may leave uncollected.
const ballastSize = 32 << 20

// collectLessOften makes a short command faster, until restore is called. Go collects garbage each time
// that the heap doubles, which is very often while the heap is small. A ballast counts as heap, and takes
// no memory because it is never written. A higher GOGC would also multiply the memory of a large plan.
func collectLessOften() (restore func()) {
	ballast := make([]byte, ballastSize)
	return func() { runtime.KeepAlive(ballast) }
}
