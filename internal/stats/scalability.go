package stats

import "math"

// Scalability is the Universal Scalability Law: with n requests in flight, a
// service answers Unit·n / (1 + Contention·(n-1) + Coherence·n·(n-1)) a second.
type Scalability struct {
	Unit, Contention, Coherence float64
	Fit                         float64 // R², of the throughputs
}

// Throughput is the law's at n.
func (s Scalability) Throughput(n float64) float64 {
	return s.Unit * n / (1 + s.Contention*(n-1) + s.Coherence*n*(n-1))
}

// Load is a measured throughput, and the mean number of requests in flight at it.
type Load struct{ InFlight, Throughput float64 }

// FitScalability reports false if the loads are too few, or the law doesn't
// describe them. All their figures must be positive.
func FitScalability(loads []Load) (best Scalability, fits bool) {
	const minLoads, minFit = 5, 0.8
	if len(loads) < minLoads {
		return best, false
	}
	// A search needs no starting guess, and can't leave the range in which the law has a meaning.
	candidates := []float64{0}
	for x := 1e-8; x < 1; x *= 1.08 {
		candidates = append(candidates, x)
	}
	var mean, spread float64
	for _, l := range loads {
		mean += l.Throughput / float64(len(loads))
	}
	for _, l := range loads {
		spread += (l.Throughput - mean) * (l.Throughput - mean)
	}
	best.Fit = math.Inf(-1)
	for _, contention := range candidates {
		for _, coherence := range candidates {
			if contention+coherence >= 1 { // below one request in flight, it would have a pole
				break
			}
			// For these two, least squares gives the third.
			law := Scalability{Unit: 1, Contention: contention, Coherence: coherence}
			var cross, square, measured float64
			for _, l := range loads {
				shape := law.Throughput(l.InFlight)
				cross += shape * l.Throughput
				square += shape * shape
				measured += l.Throughput * l.Throughput
			}
			law.Unit, law.Fit = cross/square, 1-(measured-cross*cross/square)/spread
			if law.Fit > best.Fit+1e-9 {
				best = law
			}
		}
	}
	return best, spread > 0 && best.Fit >= minFit
}

// Knee is the index of the load with the most throughput for its latency, past
// which more load buys mostly waiting. It is -1 if that is the heaviest, since
// the knee may then be further on.
func Knee(loads []Load) int {
	knee, heaviest := -1, 0
	power := func(i int) float64 { return loads[i].Throughput * loads[i].Throughput / loads[i].InFlight }
	for i, l := range loads {
		if knee < 0 || power(i) > power(knee) {
			knee = i
		}
		if l.InFlight > loads[heaviest].InFlight {
			heaviest = i
		}
	}
	if knee == heaviest {
		return -1
	}
	return knee
}
