// Package diagnose turns observations of a service into findings. It is pure:
// the same input always gives the same diagnosis.
//
// Rules read general signals only: the state of goroutines, the shape of
// stacks, and the names of well-known libraries.
package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Input is what a diagnosis rests on.
type Input struct {
	Loaded  *observe.Observation
	Healthy *observe.Observation // at a rate that the service bore well; may be nil
	// Strained says that under Loaded the service fell behind or missed its
	// SLO. Otherwise only plain saturation is reported.
	Strained bool
}

// Diagnosis is the answer to "what stops it there?".
type Diagnosis struct {
	Findings  []Finding // worst first
	Budget    *Budget   // nil if no request path was seen
	Unchecked []Gap
	Notes     []string // such as what was seen in place of a cause
	Warnings  []string // why the observation may not be trusted
}

// Finding is one cause.
type Finding struct {
	ID         string `json:"id"`
	Confidence string `json:"confidence"`
	// Share is of a request's time for a wait, and of the CPU for CPU and memory.
	Share float64 `json:"share"`
	Site
	Holder   *Site    `json:"holder,omitempty"` // the work done under a lock, or by a queue's workers
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Fix      string   `json:"fix"`
	// MaxGain is about the most times faster that a fix could make the service:
	// then its CPU would be full. It is zero where that is unknown.
	MaxGain   float64  `json:"max_gain,omitempty"`
	Processes []string `json:"processes,omitempty"` // where it was seen, if several were observed
	Phases    []string `json:"phases,omitempty"`    // when it was seen, in a run with faults
	Source    *Excerpt `json:"source,omitempty"`    // for whoever has the files to fill in

	weight float64 // how much of the trouble it explains, for ranking
	frees  float64 // the cores that a fix would save
}

// Excerpt is some lines of a source file.
type Excerpt struct {
	FirstLine int      `json:"first_line"`
	Lines     []string `json:"lines"`
}

func (f Finding) sameCause(other Finding) bool { return f.ID == other.ID && f.Site == other.Site }

// A finding's weight is one of these, plus its share. Each level tends to show
// itself as the ones beneath it.
const (
	lastResort = -1 // what any overload leads to in the end
	usesCPU    = 0
	makesWait  = 1
	rootCause  = 2
	leaks      = 3
)

// Diagnose applies every rule.
func Diagnose(in Input) Diagnosis {
	warning, elsewhere := checkProcess(in)
	var d Diagnosis
	if !elsewhere {
		d = newCase(in).diagnose()
	}
	if warning != "" {
		d.Warnings = append(d.Warnings, warning)
	}
	return d
}

func (c *evidenceCase) diagnose() Diagnosis {
	d := Diagnosis{Budget: c.budget()}
	var ranked []Finding
	for _, rule := range []func() []Finding{
		c.leakFindings, c.lockFindings, c.queueFindings, c.blockingFindings, c.dependencyFindings, c.poolFindings,
		c.hotKeyFindings, c.churnFindings, c.stampedeFindings, c.cpuFindings, c.collectorFindings, c.acceptFindings, c.hostFindings,
	} {
		ranked = append(ranked, rule()...)
	}
	slices.SortStableFunc(ranked, func(a, b Finding) int { return cmp.Compare(b.weight, a.weight) })
	// Two rules may come upon one cause, such as a logger's lock and its writes.
	for _, f := range ranked {
		if !slices.ContainsFunc(d.Findings, f.sameCause) {
			f.Confidence, f.MaxGain, f.Evidence = "suspected", c.maxGain(f), append(f.Evidence, c.memoryEvidence(f)...)
			d.Findings = append(d.Findings, f)
		}
	}
	if len(d.Findings) == 0 && (c.Strained || d.Budget == nil && (c.Loaded.Process != nil || c.Loaded.Activity != nil)) {
		d.Notes = append(d.Notes, c.whatWasSeen(d.Budget))
	}
	d.Unchecked = c.gaps(d.Findings)
	if p := c.Loaded.Process; c.starved() || c.Strained && c.crowded() && !c.outOfCPU() {
		d.Warnings = append(d.Warnings, fmt.Sprintf("other processes on its machine take the CPU: the service got %.2f cores, and on average %.1f of its threads were waiting for one", p.Cores, p.RunQueue))
	}
	if c.loaded.inferred {
		d.Notes = append(d.Notes, "The server is not one that brunt knows, so request paths were inferred from which goroutines use its sockets.")
	}
	if c.loaded.streams >= 1 {
		d.Notes = append(d.Notes, stats.FormatNumber(math.Round(c.loaded.streams))+" requests look like long polls or streams, or are stuck; the time budget leaves them out.")
	}
	return d
}

// evidenceCase is the input, sorted out once for all rules.
type evidenceCase struct {
	Input
	loaded, healthy *requestTime // healthy is nil without that observation
	cpu             cpuUse
	// rateless says that requests could not be counted. The rate is then taken as
	// one, so that a figure for a request is one for a second.
	rateless bool
}

func newCase(in Input) *evidenceCase {
	c := &evidenceCase{Input: in}
	if in.Loaded.Passive {
		rate, _ := ownRate(in.Loaded)
		if c.rateless = rate < fewestCounted; c.rateless {
			rate = 1
		}
		c.Loaded = in.Loaded.AtRate(rate)
	}
	c.loaded = newRequestTime(c.Loaded)
	// In an idle service, what remains is the serving of our own pages.
	if c.rateless && c.loaded.total < 0.5 {
		c.loaded.parts, c.loaded.total = nil, 0
	}
	c.cpu = newCPUUse(c.Loaded, c.loaded.servers)
	if in.Healthy != nil {
		if healthy := newRequestTime(in.Healthy); healthy.total > 0 {
			c.healthy = healthy
		}
	}
	return c
}

// each is what a figure for a request is for.
func (c *evidenceCase) each() string {
	if c.rateless {
		return "a second"
	}
	return "a request"
}

// wait is some part of a request's time, under both loads.
type wait struct {
	seconds, healthy float64
	share            float64 // of the loaded request's time
	growth           float64 // its share of what load added; without a healthy step, share
}

func (c *evidenceCase) measure(match func(part) bool) wait {
	w := wait{seconds: c.loaded.sum(match)}
	if c.loaded.total > 0 {
		w.share = w.seconds / c.loaded.total
	}
	w.growth = w.share
	if c.healthy != nil {
		w.healthy = c.healthy.sum(match)
		// If load added little, the SLO is missed through what was there all along.
		if c.loaded.total > 1.3*c.healthy.total {
			w.growth = min(max(w.seconds-w.healthy, 0)/(c.loaded.total-c.healthy.total), 1)
		}
	}
	return w
}

// matters reports whether w is large enough to be called a cause.
func (c *evidenceCase) matters(w wait) bool {
	const crowd = 4 // goroutines
	if c.rateless && w.seconds < crowd {
		return false
	}
	if c.Strained {
		return w.growth >= 0.25
	}
	return w.share >= 0.5 && w.seconds >= 0.002 && (w.seconds >= 1.5*w.healthy || w.seconds >= 0.02)
}

// describe gives w in words, for evidence.
func (c *evidenceCase) describe(w wait) string {
	if c.rateless {
		return fmt.Sprintf("the time of %s requests at once", stats.FormatNumber(w.seconds))
	}
	text := fmt.Sprintf("%s a request at %s req/s", seconds(w.seconds), stats.FormatNumber(c.Loaded.Rate))
	if c.healthy != nil {
		text += fmt.Sprintf(", against %s at %s req/s", seconds(w.healthy), stats.FormatNumber(c.Healthy.Rate))
	}
	return text
}

func (c *evidenceCase) whatWasSeen(budget *Budget) string {
	switch {
	case c.cpuBound() && len(c.cpu.samples) > 0 && !c.starved() && (c.utilization() == 0 || c.utilization() >= 0.6):
		return fmt.Sprintf("The service is out of CPU, and no one place in its code dominates: %s goes to the HTTP server, the runtime and the kernel. It needs more cores or more replicas; kit/limiter keeps it timely beyond that.",
			stats.FormatShare(c.cpu.overhead()/c.cpu.total))
	case budget == nil && c.Loaded.Activity != nil:
		return "Too few requests were seen in the service for a time budget."
	case budget == nil && c.Loaded.Process != nil:
		return c.describeProcess()
	case budget == nil:
		return "No cause was found in what could be seen."
	}
	top := budget.Rows[0]
	return fmt.Sprintf("No known cause matched. The largest part of a request's time, %s, is %s.", stats.FormatShare(top.Share), top.Place())
}
