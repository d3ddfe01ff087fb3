package experiment

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

// spans profiles the end of each phase, when its effects have built up. Of
// those after a fault it takes only the last, for a service that stays down.
func (f *faultRun) spans() (phases []int, spans []span) {
	const margin, maxSpans = 300 * time.Millisecond, 10
	for i, p := range f.phases {
		window := min((p.To - p.From - 2*margin).Truncate(time.Second), profileWindow)
		isBetweenFaults := p.Name == chaos.After && i < len(f.phases)-1
		if !f.session.isObserved() || window <= 0 || isBetweenFaults {
			continue
		} else if len(spans) == maxSpans {
			f.session.log.run.Note("Only the first ten phases were profiled.")
			break
		}
		phases, spans = append(phases, i), append(spans, span{p.To - margin - window, window})
	}
	return phases, spans
}

// diagnosePhases holds each phase in which the service suffered against the one before
// the faults. The worst gives the run its profiles and its budget.
func (f *faultRun) diagnosePhases(ctx context.Context, watched []int, recorded []recordings) {
	type observedPhase struct {
		store.Phase
		recordings
		degraded bool
	}
	var healthy recordings
	var observed []observedPhase
	for n, all := range recorded {
		if all == nil || watched[n] >= len(f.session.log.run.Phases) {
			continue
		}
		p, figures := f.phases[watched[n]], f.session.log.run.Phases[watched[n]]
		degraded, _ := degradation(moments(f.result.Ticks).between(ticks(p.From), ticks(p.To)), f.usual)
		if p.Name == chaos.Before {
			healthy = all
		} else if p.Name == chaos.During || figures.Unrecovered() {
			observed = append(observed, observedPhase{
				figures, all,
				degraded == store.Down || degraded == store.Slow || figures.SLO != nil && !figures.SLO.Met,
			})
		}
	}
	rank := func(p observedPhase) float64 {
		const failure = 1e9 // milliseconds
		return failure*p.ErrorShare() + *cmp.Or(p.Latency.Mean, new(0.0))
	}
	slices.SortStableFunc(observed, func(a, b observedPhase) int { return cmp.Compare(rank(b), rank(a)) })
	var findings []diagnose.Finding
	for i, p := range observed {
		diagnoser := f.session.diagnoser
		if i == 0 {
			f.session.log.run.Note("The target was profiled for up to 3 s of each phase, which costs it a little; --no-observe turns that off. A request's time is shown as it was " + p.Title() + ".")
		} else if p.degraded {
			diagnoser = diagnoser.aside()
		} else {
			continue
		}
		diagnoser.diagnose(ctx, healthy, p.recordings, p.degraded)
		for _, finding := range diagnoser.log.run.Findings {
			at := slices.IndexFunc(findings, func(other diagnose.Finding) bool {
				return other.ID == finding.ID && other.File == finding.File && other.Line == finding.Line
			})
			if at < 0 {
				at, findings = len(findings), append(findings, finding)
			}
			findings[at].Phases = append(findings[at].Phases, p.Title())
		}
	}
	if observed != nil {
		f.session.log.run.Findings = append([]diagnose.Finding{}, findings...)
	}
}
