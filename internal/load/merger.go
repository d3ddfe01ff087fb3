package load

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// WorkerResult is one worker's part of a merged Result.
type WorkerResult struct {
	Name, Region string
	ClockError   time.Duration // the maximum error in the worker's start time
	// Lost says why the worker was lost, or is empty. A lost worker's pending requests count as unfinished or unsent.
	Lost string
	Effort
	Counts
	Latency stats.Packed
}

// Effort is a load generator's own resource use and lag, which its statistics deltas do not carry.
type Effort struct {
	Loops, Connections int
	Busy, CPU          float64
	Lag                time.Duration // the p99 of the delay in starting flows
	// Saturation describes the evidence that the generator was saturated, or is empty.
	Saturation string `json:"Strain"` // the key is part of the fleet's wire format
	// StoppedAfter is the length of the measured window if the load stopped early, and nil otherwise.
	StoppedAfter *time.Duration
}

// fallenBehind is a lag that no busy host explains.
const fallenBehind = 250 * time.Millisecond

// Effort returns the Effort of a generator that ran a share of a plan.
func (r *Result) Effort() Effort {
	e := Effort{Loops: r.Loops, Connections: r.Connections, Busy: r.Busy, CPU: r.CPU, Lag: r.Lag.Quantile(0.99)}
	if r.Interrupted || r.CutShort || r.Exhausted {
		e.StoppedAfter = &r.Window
	}
	own := *r
	own.Plan = r.Plan.scaled()
	e.Saturation = own.saturation()
	if e.Saturation == "" && e.Lag >= fallenBehind {
		e.Saturation = r.lateness()
	}
	return e
}

// Merger makes one Result of the statistics deltas of several generators that began together. It has no clock.
type Merger struct {
	collector *collector
	sum       StatsDelta // since the last tick
	workers   []WorkerResult
	latencies []stats.Histogram
	waiting   []int64
}

// NewMerger takes the whole plan. It keeps workers, and reads their Lost and Effort when asked for a Result.
func NewMerger(plan Plan, workers []WorkerResult) *Merger {
	return &Merger{
		collector: newCollector(plan, 1, 0),
		workers:   workers,
		latencies: make([]stats.Histogram, len(workers)),
		waiting:   make([]int64, len(workers)),
	}
}

// Tick returns the number of the last tick that has ended.
func (m *Merger) Tick() int { return m.collector.tick }

// Add takes what a worker counted in the tick under way.
func (m *Merger) Add(worker int, b *StatsDelta) {
	m.sum.add(b)
	m.workers[worker].Counts.Add(b.measured.Counts)
	m.latencies[worker].Merge(&b.measured.OKLatency)
	m.latencies[worker].Merge(&b.measured.NotOKLatency)
	m.sum.outstanding += b.outstanding - m.waiting[worker]
	m.waiting[worker] = b.outstanding
}

// EndTick returns the progress, which is valid until the next call.
func (m *Merger) EndTick() *Progress {
	c := m.collector
	c.recent.Reset()
	m.sum.tick = c.tick + 1
	c.take(&m.sum)
	m.sum.reset()
	progress := c.progress()
	progress.SoFar = m.soFar
	return progress
}

// Stop notes that starts ceased so long after the origin.
func (m *Merger) Stop(at time.Duration) { m.collector.stoppedAt = min(m.collector.stoppedAt, at) }

// soFar is the result if every worker were lost now.
func (m *Merger) soFar() *Result {
	c, r := *m.collector, new(Result)
	*r = *c.result
	r.Tally, r.Timeline, r.samples = Tally{}, slices.Clone(r.Timeline), slices.Clone(r.samples)
	r.Merge(&c.result.Tally)
	c.result, c.second, c.stoppedAt = r, Tally{}, min(c.stoppedAt, c.lastAt)
	return m.finish(&c, slices.Clone(m.workers))
}

// Finish is for when no more will come.
func (m *Merger) Finish() *Result {
	c := m.collector
	m.sum.final = true
	c.take(&m.sum)
	// It lasted for as long as the last of them went on.
	var stopped time.Duration
	for _, worker := range m.workers {
		if worker.StoppedAfter != nil {
			stopped = max(stopped, *worker.StoppedAfter)
		} else if worker.Lost == "" && worker.Scheduled > 0 {
			stopped = never
		}
	}
	if stopped > 0 {
		c.stoppedAt = stopped
	} else if slices.ContainsFunc(m.workers, func(worker WorkerResult) bool { return worker.Lost != "" }) {
		m.Stop(c.lastAt)
	}
	return m.finish(c, m.workers)
}

func (m *Merger) finish(c *collector, workers []WorkerResult) *Result {
	r := c.finish()
	r.Workers = workers
	r.Loops = 0
	r.Busy = 0
	r.CPU = 0
	for i := range workers {
		worker := &workers[i]
		unfinished := worker.Sent - worker.OK - worker.Failed - worker.Unfinished
		unsent := worker.Scheduled - worker.Sent - worker.Unsent
		worker.Counts.Add(Counts{Unfinished: unfinished, Unsent: unsent})
		r.Counts.Add(Counts{Unfinished: unfinished, Unsent: unsent})
		worker.Latency = m.latencies[i].Pack()
		r.Loops += worker.Loops
		r.Connections += worker.Connections
		r.Busy = max(r.Busy, worker.Busy)
		r.CPU += worker.CPU
	}
	r.Flows.Cut = r.Flows.Started - min(r.Flows.OK+r.Flows.Failed, r.Flows.Started)
	return r
}

// Lost names the workers that were lost, and says why. It is empty if no worker was lost.
func (r *Result) Lost() string {
	return r.name(func(m WorkerResult) string { return m.Lost }, "lost")
}

// name gives the first worker's trouble, and the names of all that had one.
func (r *Result) name(trouble func(WorkerResult) string, state string) string {
	const maxNamed = 5
	var names, first string
	n := 0
	for _, m := range r.Workers {
		if trouble(m) == "" {
			continue
		}
		n, first = n+1, cmp.Or(first, trouble(m))
		if n == 1 {
			names = m.Name
		} else if n <= maxNamed {
			names += ", " + m.Name
		}
	}
	switch {
	case n == 0:
		return ""
	case n == 1:
		return fmt.Sprintf("the worker %s was %s: %s", names, state, first)
	case n > maxNamed:
		names += fmt.Sprintf(" and %d more", n-maxNamed)
	}
	return fmt.Sprintf("the workers %s were %s: %s", names, state, first)
}
