// Package diagnose turns observations of a service into findings. It is pure:
// the same input always gives the same diagnosis.
//
// Rules read general signals only: the state of goroutines, the shape of
// stacks, and the names of well-known libraries.
package diagnose

import (
	"cmp"
	"fmt"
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
	Findings []Finding // worst first
	Budget   *Budget   // nil if no request path was seen
	Note     string    // when a strained service has no finding, what was seen instead
	Warning  string    // why the observation may not be trusted
}

// Finding is one cause.
type Finding struct {
	ID         string `json:"id"`
	Confidence string `json:"confidence"`
	// Share is of a request's time for a wait, and of the CPU for CPU and memory.
	Share float64 `json:"share"`
	Site
	Holder   *Site    `json:"holder,omitempty"` // for a lock: the work done under it
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Fix      string   `json:"fix"`

	weight float64 // how much of the trouble it explains, for ranking
}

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
	if elsewhere {
		return Diagnosis{Warning: warning}
	}
	c := newCase(in)
	d := Diagnosis{Budget: c.budget(), Warning: warning}
	for _, rule := range []func() []Finding{
		c.leakFindings, c.lockFindings, c.queueFindings, c.blockingFindings, c.dependencyFindings,
		c.churnFindings, c.stampedeFindings, c.cpuFindings, c.collectorFindings, c.hostFindings,
	} {
		d.Findings = append(d.Findings, rule()...)
	}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return cmp.Compare(b.weight, a.weight) })
	// Two rules may come upon one cause, such as a logger's lock and its writes.
	ranked := d.Findings
	d.Findings = nil
	for _, f := range ranked {
		if f.Confidence = "suspected"; !slices.ContainsFunc(d.Findings, func(kept Finding) bool { return kept.ID == f.ID && kept.Site == f.Site }) {
			d.Findings = append(d.Findings, f)
		}
	}
	if len(d.Findings) == 0 && in.Strained {
		d.Note = c.whatWasSeen(d.Budget)
	}
	return d
}

// evidenceCase is the input, sorted out once for all rules.
type evidenceCase struct {
	Input
	loaded, healthy *requestTime // healthy is nil without that observation
	cpu             cpuUse
}

func newCase(in Input) *evidenceCase {
	c := &evidenceCase{Input: in, loaded: newRequestTime(in.Loaded), cpu: newCPUUse(in.Loaded)}
	if in.Healthy != nil {
		if healthy := newRequestTime(in.Healthy); healthy.total > 0 {
			c.healthy = healthy
		}
	}
	return c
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
	if c.Strained {
		return w.growth >= 0.25
	}
	return w.share >= 0.5 && w.seconds >= 0.002
}

// describe gives w in words, for evidence.
func (c *evidenceCase) describe(w wait) string {
	text := fmt.Sprintf("%s a request at %s req/s", seconds(w.seconds), stats.FormatNumber(c.Loaded.Rate))
	if c.healthy != nil {
		text += fmt.Sprintf(", against %s at %s req/s", seconds(w.healthy), stats.FormatNumber(c.Healthy.Rate))
	}
	return text
}

func (c *evidenceCase) whatWasSeen(budget *Budget) string {
	switch {
	case c.cpuBound() && c.cpu.total > 0:
		return fmt.Sprintf("The service is out of CPU, and no one place in its code dominates: %s goes to the HTTP server, the runtime and the kernel. It needs more cores or more replicas.",
			stats.FormatShare(c.cpu.overhead()/c.cpu.total))
	case budget == nil && c.Loaded.Process != nil:
		return describeProcess(c.Loaded.Process)
	case budget == nil:
		return "No cause was found: no request path of net/http, fasthttp or grpc-go was seen in the service."
	}
	top := budget.Rows[0]
	return fmt.Sprintf("No known cause matched. The largest part of a request's time, %s, is %s.", stats.FormatShare(top.Share), top.Place())
}
