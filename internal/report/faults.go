package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// amplified is the proxy whose calls rose most in a phase, or nil.
func amplified(p store.Phase) (highest *store.Traffic) {
	for i, t := range p.Proxies {
		if t.Amplification != nil && (highest == nil || *t.Amplification > *highest.Amplification) {
			highest = &p.Proxies[i]
		}
	}
	return highest
}

func faultHeadline(run *store.Run) string {
	const notable = 1.5 // times the calls
	tail := percentileIn(run, run.Phases, phaseLatency)
	before := run.Phases[0]
	during := slices.DeleteFunc(slices.Clone(run.Phases), func(p store.Phase) bool { return p.Name != chaos.During })
	worst := slices.MaxFunc(during, func(a, b store.Phase) int {
		latency := func(p store.Phase) float64 { return *cmp.Or(tail.of(p.Latency), new(0.0)) }
		return cmp.Or(cmp.Compare(int(100*a.ErrorShare()), int(100*b.ErrorShare())),
			cmp.Compare(latency(a), latency(b)))
	})
	text := fmt.Sprintf("%s, good throughput went from %s to %s req/s, and %s from %s to %s; %s of requests failed", "D"+
		worst.Title()[1:],
		stats.FormatNumber(before.OKRate), stats.FormatNumber(worst.OKRate),
		tail.name(), ms(tail.of(before.Latency)), ms(tail.of(worst.Latency)), stats.FormatShare(worst.ErrorShare()))
	if worst.DegradedShare > 0 {
		text += ", and " + stats.FormatShare(worst.DegradedShare) + " were degraded"
	}
	sentences := []string{text + "."}

	var slowest *float64
	var loudest *store.Traffic
	var loudestIn store.Phase
	stayed, unknown := false, run.Phases[len(run.Phases)-1].Name != chaos.After
	for _, p := range run.Phases {
		if t := amplified(p); t != nil && *t.Amplification >= notable &&
			(loudest == nil || *t.Amplification > *loudest.Amplification) {
			loudest, loudestIn = t, p
		}
		switch r := p.Recovery; {
		case r == nil:
			unknown = unknown || p.Name == chaos.After
		case r.Seconds == nil && !stayed:
			stayed = true
			sentences = slices.Insert(sentences, 0, fmt.Sprintf("The service stayed %s %s: %s after the fault was gone, %s.", r.Still, p.Title(), span(p.To-p.From), r.Detail))
		case r.Seconds != nil && (slowest == nil || *r.Seconds > *slowest):
			slowest = r.Seconds
		}
	}
	switch {
	case stayed:
	case unknown || slowest == nil:
		sentences = append(sentences, "There was too little time or traffic after a fault to show whether it recovers.")
	case *slowest == 0:
		sentences = append(sentences, "It recovered at once.")
	default:
		sentences = append(sentences, "It recovered within "+span(*slowest)+".")
	}
	if loudest != nil {
		sentences = append(sentences, fmt.Sprintf("Retries amplify the load: %s, the same traffic made %.1f times the calls to %s.", loudestIn.Title(), *loudest.Amplification, loudest.Name))
	}
	return strings.Join(sentences, " ")
}

func phaseLatency(p store.Phase) store.Latency { return p.Latency }

func phaseGrid(run *store.Run) grid {
	tail := percentileIn(run, run.Phases, phaseLatency)
	g := grid{
		Title: "Phases",
		Head:  []string{"phase", "from", "ok/s", "errors", "degraded", "p50", tail.name(), "calls", "recovery", "SLO"},
		Text:  map[int]bool{0: true, 9: true},
	}
	for _, p := range run.Phases {
		name := p.Name
		calls := "-"
		recovery := ""
		verdict := ""
		if p.Name == chaos.During {
			name = strings.Join(p.Faults, " + ")
		}
		if t := amplified(p); t != nil {
			calls = fmt.Sprintf("%.1f×", *t.Amplification)
		}
		if r := p.Recovery; p.Unrecovered() {
			recovery = "still " + string(r.Still)
		} else if r != nil {
			recovery = fmt.Sprintf("%.1f s", *r.Seconds)
		}
		if p.SLO != nil {
			verdict = cmp.Or(p.SLO.Missed, "met")
		}
		g.Rows = append(g.Rows, []string{
			name, fmt.Sprintf("%g s", p.From), stats.FormatNumber(p.OKRate), stats.FormatShare(p.ErrorShare()), stats.FormatShare(p.DegradedShare),
			ms(p.Latency.P50), ms(tail.of(p.Latency)), calls, recovery, verdict,
		})
	}
	return g
}

func breakingHeadline(run *store.Run) string {
	const maxNamed = 4
	var parts []string
	lastingEffect := ""
	if last := run.BreakingPoints[len(run.BreakingPoints)-1]; last.LastingEffect != "" {
		lastingEffect = "The service " + last.LastingEffect + ". That ended the search. "
	}
	for _, p := range run.BreakingPoints[:min(len(run.BreakingPoints), maxNamed)] {
		switch {
		case !p.Conclusive || p.Holds == nil && p.FailsAt == nil:
			parts = append(parts, "gave no answer for "+p.Fault)
		case p.Holds == nil:
			parts = append(parts, "fails even with "+p.FailsAt.Text)
		case p.FailsAt == nil:
			parts = append(parts, "holds even with "+p.Holds.Text)
		default:
			parts = append(parts, "holds up to "+p.Holds.Text)
		}
	}
	return lastingEffect + fmt.Sprintf("At %s %s it %s.",
		stats.FormatNumber(*cmp.Or(run.Rate.Asked, new(0.0))), run.RateUnit(), strings.Join(parts, "; "))
}

func strengthFormat(unit chaos.Unit) func(float64) string {
	return func(value float64) string {
		switch {
		case value == 0:
			return "none"
		case unit == chaos.Share:
			return fmt.Sprintf("%.0f%%", 100*value)
		case unit == chaos.Speed:
			return stats.FormatNumber(value/1e3) + " kB/s"
		}
		return milliseconds(1e3 * value)
	}
}

func breakingGrid(run *store.Run) grid {
	g := grid{
		Title: "Breaking points",
		Head:  []string{"fault", "setting", "holds", "degraded", "fails at", "why"},
		Text:  map[int]bool{0: true, 1: true, 5: true},
	}
	for _, p := range run.BreakingPoints {
		show := func(s *store.Strength) string {
			if s == nil {
				return "-"
			}
			return strengthFormat(p.Unit)(s.Value)
		}
		why := p.Failure
		if !p.Conclusive {
			why = strings.TrimSuffix("inconclusive; "+why, "; ")
		}
		g.Rows = append(g.Rows, []string{
			p.Fault, p.Setting, show(p.Holds), stats.FormatShare(p.DegradedShare), show(p.FailsAt), why,
		})
	}
	return g
}

// breakingFigures has what each fault of either run could be borne up to. That is zero if not even its gentlest could.
func breakingFigures(a, b *store.Run) (figures []figure) {
	for _, p := range slices.Concat(a.BreakingPoints, b.BreakingPoints) {
		figures = addFigure(figures, figure{"holds:" +
			p.Fault, Clean(p.Fault) + ": holds", func(r *store.Run) *float64 {
			for _, own := range r.BreakingPoints {
				if own.Fault == p.Fault && own.Setting == p.Setting && own.Conclusive {
					return &cmp.Or(own.Holds, new(store.Strength)).Value
				}
			}
			return nil
		}, strengthFormat(p.Unit)})
	}
	return figures
}

// recoveryFigures has what matters most of each phase of either run. A service that did not recover has no time for
// that.
func recoveryFigures(a, b *store.Run) (figures []figure) {
	for _, p := range slices.Concat(a.Phases, b.Phases) {
		of := func(name, label string, value func(store.Phase) *float64, format func(float64) string) {
			figures = addFigure(figures, figure{name + ":" +
				p.Title(), label + " " + Clean(p.Title()), func(r *store.Run) *float64 {
				if i := slices.IndexFunc(r.Phases, func(own store.Phase) bool { return own.Title() == p.Title() }); i >= 0 {
					return value(r.Phases[i])
				}
				return nil
			}, format})
		}
		if p.Name == chaos.During {
			of("ok_rate", "Successes a second", func(p store.Phase) *float64 { return &p.OKRate }, stats.FormatNumber)
		} else if p.Recovery != nil {
			of("recovery_seconds", "Recovery", func(p store.Phase) *float64 {
				return cmp.Or(p.Recovery, new(store.Recovery)).Seconds
			}, func(s float64) string { return fmt.Sprintf("%.1f s", s) })
		}
	}
	return figures
}

// unrecovered names the phases in which a run did not recover, since its figures can't.
func unrecovered(side string, run *store.Run) (all []string) {
	for _, p := range run.Phases {
		if p.Unrecovered() {
			all = append(all, fmt.Sprintf("In %s, the service stayed %s %s", side, p.Recovery.Still, p.Title()))
		}
	}
	return all
}

func addFigure(figures []figure, f figure) []figure {
	if slices.ContainsFunc(figures, func(other figure) bool { return other.name == f.name }) {
		return figures
	}
	return append(figures, f)
}
