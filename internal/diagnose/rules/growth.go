package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A leak is growth with the requests served that survives a cool-down. A cache or a pool that is warming up grows too,
// but less and less. So a leak must show early in the load and late in it, and not slow down much between the two.

type stack = evidence.Stack

// growth is what one line retained.
type growth struct {
	line       evidence.Frame
	paths      []model.Weighted
	amount     float64
	requests   float64
	perRequest float64
}

// periods is the load, divided in two.
type periods struct {
	early, late *evidence.Retained
	// whole is what a finding reports.
	whole *evidence.Retained
}

// periodsOf returns false if the load can't be divided.
func periodsOf(m *model.Model) (periods, bool) {
	p := periods{early: m.Loaded.RetainedEarly, late: m.Loaded.RetainedLate, whole: m.Loaded.Retained}
	if m.Healthy != nil {
		p.early, p.late = m.Healthy.Retained, m.Loaded.Retained
	}
	return p, p.early != nil && p.late != nil && p.whole != nil
}

// byLine sums the samples that match by the program's deepest line.
func byLine(samples []evidence.Sample, match func(stack) bool) (lines model.Ranking[evidence.Frame]) {
	for _, sample := range samples {
		if match(sample.Stack) {
			lines.Add(model.Deepest(model.PathOf(sample.Stack)).Frame(), sample.Value)
		}
	}
	return lines
}

func isSteady(early, late float64) bool {
	return late >= thresholds.KeepsPace*early && early >= thresholds.WasGrowing*late
}

func grownAt(line evidence.Frame, samples []evidence.Sample, match func(stack) bool, requests float64) *growth {
	g := &growth{line: line, requests: requests}
	for _, sample := range samples {
		if path := model.PathOf(sample.Stack); match(sample.Stack) && model.Deepest(path).Frame() == line {
			g.paths = append(g.paths, model.Weighted{Path: path, Amount: sample.Value})
			g.amount += sample.Value
		}
	}
	g.perRequest = g.amount / requests
	return g
}

// steadiest returns the line that retained the most late in the load, of those that kept their early pace and retained
// at least so much in all and for each request. It returns nil if there is none.
func steadiest(
	m *model.Model, samples func(*evidence.Retained) []evidence.Sample, match func(stack) bool,
	minAmount, minPerRequest float64,
) *growth {
	p, ok := periodsOf(m)
	if !ok {
		return nil
	}
	early, late := byLine(samples(p.early), match), byLine(samples(p.late), match)
	for _, entry := range late.Sorted() {
		pace := entry.Amount / p.late.Requests
		if pace < minPerRequest || !isSteady(early.Of(entry.Key)/p.early.Requests, pace) {
			continue
		}
		if g := grownAt(entry.Key, samples(p.whole), match, p.whole.Requests); g.amount >= minAmount {
			return g
		}
		// A leak on a rare route needs the whole search to add up.
		if overall := m.Loaded.RetainedOverall; overall != nil {
			g := grownAt(entry.Key, samples(overall), match, overall.Requests)
			if g.amount >= minAmount && isSteady(g.perRequest, pace) {
				return g
			}
		}
	}
	return nil
}

func growingGoroutines(m *model.Model, match func(stack) bool) *growth {
	goroutines := func(r *evidence.Retained) []evidence.Sample { return r.Goroutines }
	return steadiest(m, goroutines, match, thresholds.MinLeakedCount, thresholds.MinLeakedPerRequest)
}

// growingMemory goes by the heap's exact size where it can, and asks the profile only where the growth is: a few
// megabytes are a handful of its samples.
func growingMemory(m *model.Model, match func(stack) bool) *growth {
	p, ok := periodsOf(m)
	if !ok {
		return nil
	}
	ours := func(s stack) bool { return match(s) && golang.OwnIndex(s) >= 0 && !golang.IsObserver(s) }
	sampled := func(r *evidence.Retained) []evidence.Sample { return r.Bytes }
	if g := steadiest(m, sampled, ours, thresholds.MinLeakedSampled,
		thresholds.MinLeakedBytesPerRequest); g != nil && p.confirm(g) {
		return g
	}
	if p.early.HeapBytes < thresholds.MinStepGrowth || p.late.HeapBytes < thresholds.MinStepGrowth {
		return nil
	}
	recent := slices.Concat(p.early.Bytes, p.late.Bytes)
	exact, requests := p.early.HeapBytes+p.late.HeapBytes, p.early.Requests+p.late.Requests
	lines := byLine(recent, ours)
	if overall := m.Loaded.RetainedOverall; overall != nil {
		return growingOverall(overall, lines, ours,
			min(p.early.HeapBytes/p.early.Requests, p.late.HeapBytes/p.late.Requests))
	}
	pace := p.late.HeapBytes / p.late.Requests
	large := p.whole.HeapBytes >= thresholds.MinLeakedExact && pace >= thresholds.MinLeakedBytesPerRequest
	if !large || !isSteady(p.early.HeapBytes/p.early.Requests, pace) || lines.Total < thresholds.ProfileExplains*exact {
		return nil
	}
	g := grownAt(lines.Top().Key, recent, ours, requests)
	g.amount, g.perRequest = exact, exact/requests
	return g
}

// confirm holds sampled growth against the heap's exact size, wherever that was measured. A bounded cache of large
// values that are replaced can look like growth in the samples.
func (p periods) confirm(g *growth) bool {
	for _, r := range []*evidence.Retained{p.early, p.late, p.whole} {
		if r.HeapBytes != 0 &&
			r.HeapBytes < max(thresholds.ProfileExplains*g.perRequest*r.Requests, thresholds.MinStepGrowth) {
			return false
		}
	}
	return true
}

// growingOverall returns a line that grew over a whole search, and still did in its last two steps. The heap's exact
// growth for a request in the slower of those steps is heapPace.
func growingOverall(
	overall *evidence.Retained, recent model.Ranking[evidence.Frame], match func(stack) bool, heapPace float64,
) *growth {
	for _, entry := range recent.Sorted() {
		g := grownAt(entry.Key, overall.Bytes, match, overall.Requests)
		large := g.amount >= thresholds.MinLeakedExact && g.perRequest >= thresholds.MinLeakedBytesPerRequest
		// It must have been growing before those steps too.
		if large && g.amount > entry.Amount && heapPace >= thresholds.KeepsPace*g.perRequest &&
			entry.Amount >= thresholds.ProfileExplains*recent.Total {
			return g
		}
	}
	return nil
}

// leakCause starts a cause for growth in some unit. Its summary is only the end of the sentence, which gives the pace.
func leakCause(m *model.Model, place model.Place, g *growth, unit string) *cause {
	amount := func(n float64) string {
		if unit == "bytes" {
			return bytes(n)
		}
		return number(n) + " " + unit
	}
	c := at(m, place)
	c.leaks, c.explainsAll, c.Route = true, true, m.Loaded.RouteOf(place.Path)
	if unit == "bytes" {
		c.leakedBytes = g.perRequest
	} else {
		c.mayKeepBytes = thresholds.MaxBytesKept * g.perRequest
	}
	c.Summary = fmt.Sprintf(": %s for every 1,000 requests.", amount(1000*g.perRequest))
	perSecond := g.perRequest * m.Loaded.Observation.Rate
	projection := fmt.Sprintf("projected, not measured: %s an hour at this rate", amount(perSecond*time.Hour.Seconds()))
	if lasts := model.Ratio(roomFor(m.Loaded.Process, unit), perSecond); lasts > 0 && lasts < 1e6 {
		projection += fmt.Sprintf(", and its limit reached in %s at the latest", time.Duration(lasts)*time.Second)
	}
	c.Evidence = []string{
		fmt.Sprintf("%s more remained after %s requests and a cool-down",
			amount(g.amount), number(g.requests)), projection,
	}
	return c
}

// roomFor is how much more a process may have of a unit. It is not positive if that is unknown.
func roomFor(p *evidence.Process, unit string) float64 {
	switch {
	case p != nil && unit == "bytes":
		return p.MemoryLimitBytes - p.RSSBytes
	case p != nil && unit == "descriptors":
		return p.DescriptorLimit - p.Descriptors
	}
	return 0
}

func (g *growth) place(m *model.Model) model.Place {
	place, _ := m.CostPlace(g.paths)
	return place
}
