package load

import (
	"math"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Result is a finished run.
type Result struct {
	Tally
	Plan        Plan
	Loops       int
	Connections int           // the cap
	Window      time.Duration // over which flows were started
	Elapsed     time.Duration // until the last request ended
	Interrupted bool
	CutShort    bool    // by the watcher
	Busy        float64 // the share of the window for which the busiest loop was awake
	CPU         float64 // cores that this process used
	Timeline    []Interval
	Workers     []WorkerResult // set only if the result is merged from several workers
	// Sample is a response of the status and cause that failed most often in the measured part.
	// It is nil if no failure had a response, and in a result that is merged from several generators'.
	Sample *FailureSample `json:"-"`

	samples          []sample
	sampleEvery      int // ticks
	ticksPerInterval int
}

// Interval is the requests that ended in one second of a run. Past
// maxIntervals, neighbours are merged, and each covers twice as long.
type Interval struct {
	End         time.Duration
	OK, NotOK   uint64
	Outstanding int64 // at its end
	Latency     stats.Packed
}

// sample is the state at the end of a tick within the window.
type sample struct {
	at          time.Duration
	outstanding float64
	ok, flowsOK uint64 // so far
}

const (
	maxIntervals = 8192
	maxSamples   = 4096
)

func (r *Result) addSample(tick int, s sample) {
	if tick%r.sampleEvery != 0 {
		return
	}
	r.samples = append(r.samples, s)
	if len(r.samples) == maxSamples {
		for i := range maxSamples / 2 {
			r.samples[i] = r.samples[2*i+1]
		}
		r.samples, r.sampleEvery = r.samples[:maxSamples/2], 2*r.sampleEvery
	}
}

func (r *Result) addInterval(next Interval) {
	r.Timeline = append(r.Timeline, next)
	if len(r.Timeline) < maxIntervals {
		return
	}
	for i := range maxIntervals / 2 {
		a, b := r.Timeline[2*i], r.Timeline[2*i+1]
		// Both were packed by this process, so they unpack.
		merged, _ := a.Latency.Unpack()
		later, _ := b.Latency.Unpack()
		merged.Merge(later)
		r.Timeline[i] = Interval{
			End:         b.End,
			OK:          a.OK + b.OK,
			NotOK:       a.NotOK + b.NotOK,
			Outstanding: b.Outstanding,
			Latency:     merged.Pack(),
		}
	}
	r.Timeline, r.ticksPerInterval = r.Timeline[:maxIntervals/2], 2*r.ticksPerInterval
}

// Outcomes is what an SLO judges the run on.
func (r *Result) Outcomes() stats.Outcomes { return r.Tally.Outcomes(new(stats.Histogram)) }

// settled is the samples taken after the first requests and flows have had time to end.
// Until then the number outstanding rises even at a healthy target.
func (r *Result) settled() []sample {
	// A run that was cut short early must keep enough samples to show a backlog.
	const minSamples = 4
	from := min(r.Service.Quantile(0.95), r.Window/2)
	if r.CutShort && len(r.samples) >= minSamples {
		from = min(from, r.samples[len(r.samples)-minSamples].at)
	}
	for i, s := range r.samples {
		if s.at >= from && (s.flowsOK > 0 || r.RequestsPerFlow() == 1 || r.Plan.Steady) {
			return r.samples[i:]
		}
	}
	return nil
}

// BacklogGrew reports whether, in the open model, requests came due faster
// than they ended: by 1% of the rate, and for good.
func (r *Result) BacklogGrew() bool {
	samples := r.settled()
	if !r.Plan.Open() || len(samples) == 0 || samples[0].at < r.Service.Min() {
		return false
	}
	perSecond := r.Plan.Rate * r.RequestsPerFlow()
	if r.Plan.Varying() { // a queue may grow with the rate; it must not take half a second to clear
		last := samples[len(samples)-1]
		if len(r.Plan.Stages) > 0 {
			perSecond = max(perSecond,
				(r.Plan.startsBy(last.at.Seconds())-r.Plan.startsBy(last.at.Seconds()-1))*r.RequestsPerFlow())
		}
		cleared := min(perSecond, float64(last.ok+r.Failed)/last.at.Seconds())
		return last.outstanding > max(10, cleared/2+perSecond*3*r.Service.Quantile(0.1).Seconds())
	}
	lengths := make([]float64, len(samples))
	for i, s := range samples {
		lengths[i] = s.outstanding
	}
	return stats.Growing(lengths, 0.01*perSecond*Tick.Seconds()*float64(r.sampleEvery))
}

// SentRate is requests sent a second.
func (r *Result) SentRate() float64 { return r.perSecond(r.Sent) }

// OKRate is successes a second. An overloaded target answers its backlog during
// the drain; that isn't throughput, so then only the window's responses count.
func (r *Result) OKRate() float64 { return r.rateOf(r.OK, func(s sample) uint64 { return s.ok }) }

// FlowRate is OKRate for flows that ended well.
func (r *Result) FlowRate() float64 {
	return r.rateOf(r.Flows.OK, func(s sample) uint64 { return s.flowsOK })
}

func (r *Result) rateOf(n uint64, soFar func(sample) uint64) float64 {
	whole := r.perSecond(n)
	if !r.BacklogGrew() {
		return whole
	}
	// The first responses mark the end of the start-up, in which nothing can end.
	i := slices.IndexFunc(r.samples, func(s sample) bool { return soFar(s) > 0 })
	first, last := r.samples[max(i, 0)], r.samples[len(r.samples)-1]
	if soFar(last) == soFar(first) {
		return float64(n) / max(r.Elapsed, r.Window).Seconds()
	}
	return min(whole, float64(soFar(last)-soFar(first))/(last.at-first.at).Seconds())
}

func (r *Result) perSecond(n uint64) float64 {
	window := r.Window
	// A closed model's last requests fill the drain, so it is part of their time.
	if !r.Plan.Open() && r.Plan.Pause == 0 && r.Plan.Warmup == 0 && r.Plan.Users > 0 {
		window = max(window, min(r.Elapsed, time.Duration(r.Occupancy/float64(r.Plan.Users*max(r.Plan.Each, 1))*1e9)))
	}
	// The last start has its own interval too, which matters when there are few.
	if r.Plan.Open() && !r.Plan.Varying() && !r.Plan.Poisson {
		return float64(n) / max(window.Seconds(), float64(max(r.Flows.Started+r.Flows.Unsent, 1))/r.Plan.Rate)
	}
	if window <= 0 {
		return 0
	}
	return float64(n) / window.Seconds()
}

// Little returns the two sides of Little's law: the mean number of requests
// outstanding as it was counted, and as rate × mean latency gives it.
func (r *Result) Little() (counted, predicted float64, holds bool) {
	if r.Elapsed <= 0 {
		return 0, 0, true
	}
	counted = r.Occupancy / r.Elapsed.Seconds()
	predicted = float64(r.Scheduled) / r.Elapsed.Seconds() * r.Outcomes().Latency.Mean().Seconds()
	return counted, predicted, math.Abs(counted-predicted) <= 0.02*counted
}
