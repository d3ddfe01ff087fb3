package load

import "math"

// DescriptorRoom is how many connections this process may open.
func DescriptorRoom(loops int) int {
	limit := DescriptorLimit()
	return max(limit-min(32, limit/2)-3*loops, 1)
}

// UsualLoops is for so many cores and starts a second, which are zero for the closed model.
func UsualLoops(cores int, rate float64) int {
	const easyRate, maxLoops = 20_000, 8 // a second, for one loop
	loops := min(max(cores, 1), maxLoops)
	if rate > 0 {
		loops = min(loops, int(math.Ceil(rate/easyRate)))
	}
	return loops
}
