package chaos

import (
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Limits on a Timeline, which its reader checks.
const (
	MaxRoutes  = 32
	MaxWindows = 64
	// MaxLength bounds a run with faults, which keeps figures for every tenth of a second.
	MaxLength = 24 * time.Hour
)

// Timeline is a scenario's proxies and faults, and what counts as good around those.
type Timeline struct {
	Routes  []Route
	Windows []FaultWindow
	// After is judged from RecoverWithin on.
	Before, During, After stats.SLO
	RecoverWithin         time.Duration
}

// FaultWindow is a fault on one proxy for some time.
type FaultWindow struct {
	Fault
	Name, Proxy string
	Settings    string        // as they were written
	At, For     time.Duration // with no For, it lasts to the end
	SLO         stats.SLO     // in place of the timeline's During
	// Varied is the first of its settings that has a strength. If there is none, its Name is empty and its Effect is
	// reconnect's.
	Varied Setting
}

// The names of phases.
const (
	Before = "before"
	During = "during"
	After  = "after"
)

// Phase is a stretch of a run in which no fault begins or ends.
type Phase struct {
	Name     string
	From, To time.Duration
	Windows  []FaultWindow // in force
}

// End is when the last fault window has ended, or begun if it has no end.
func (t *Timeline) End() (end time.Duration) {
	for _, s := range t.Windows {
		end = max(end, s.At+s.For)
	}
	return end
}

// Phases divides a run of that length.
func Phases(windows []FaultWindow, length time.Duration) (phases []Phase) {
	edges := []time.Duration{0, length}
	for _, s := range windows {
		edges = append(edges, min(s.At, length), min(s.At+s.For, length))
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i, from := range edges[:len(edges)-1] {
		p := Phase{Name: After, From: from, To: edges[i+1]}
		for _, s := range windows {
			if s.At <= from && (s.For == 0 || from < s.At+s.For) {
				p.Name, p.Windows = During, append(p.Windows, s)
			}
		}
		if i == 0 && p.Windows == nil {
			p.Name = Before
		}
		phases = append(phases, p)
	}
	return phases
}

// SLOOf is all that p must meet.
func (t *Timeline) SLOOf(p Phase) (slo stats.SLO) {
	for _, s := range p.Windows {
		own := s.SLO
		if own == nil {
			own = t.During
		}
		for _, c := range own {
			if !slices.Contains(slo, c) {
				slo = append(slo, c)
			}
		}
	}
	return append(slo, map[string]stats.SLO{Before: t.Before, After: t.After}[p.Name]...)
}
