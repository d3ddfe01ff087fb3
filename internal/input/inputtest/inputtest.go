// Package inputtest is for the tests of code that reads large inputs.
package inputtest

import "runtime"

// Allocated is the bytes that the whole process allocates while do runs.
func Allocated(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
