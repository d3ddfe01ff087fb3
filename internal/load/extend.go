package load

import "time"

// Extend adds a later load at the same rate to r, as if the two had been one.
func (r *Result) Extend(later *Result) {
	for _, s := range later.samples {
		s.at += r.Window
		s.ok += r.OK
		s.flowsOK += r.Flows.OK
		r.samples = append(r.samples, s)
	}
	for _, interval := range later.Timeline {
		interval.End += r.Elapsed
		r.Timeline = append(r.Timeline, interval)
	}
	r.Tally.Merge(&later.Tally)
	r.Plan.Duration += later.Plan.Duration
	r.Window += later.Window
	r.Elapsed += later.Elapsed
	r.Busy = max(r.Busy, later.Busy)
	r.Interrupted = r.Interrupted || later.Interrupted
	r.CutShort = r.CutShort || later.CutShort
	r.Workers = later.Workers
}

// RecordTick notes r's counts so far, and the requests that are outstanding, at the end of a tick. An Engine does this
// itself, so it is for a generator that is simulated.
func (r *Result) RecordTick(at time.Duration, outstanding int64) {
	r.sampleEvery = max(r.sampleEvery, 1)
	r.addSample(int(at/Tick), sample{at: at, outstanding: float64(outstanding), ok: r.OK, flowsOK: r.Flows.OK})
}
