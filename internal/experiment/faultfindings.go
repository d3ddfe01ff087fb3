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
func (d *drill) spans() (phases []int, spans []span) {
	const margin, most = 300 * time.Millisecond, 10
	for i, p := range d.phases {
		window := min((p.To - p.From - 2*margin).Truncate(time.Second), profileWindow)
		if len(d.subjects) == 0 || window <= 0 || p.Name == chaos.After && i < len(d.phases)-1 {
			continue
		} else if len(spans) == most {
			d.note("Only the first ten phases were profiled.")
			break
		}
		phases, spans = append(phases, i), append(spans, span{p.To - margin - window, window})
	}
	return phases, spans
}

// diagnosePhases holds each phase in which the service suffered against the one before
// the faults. The worst gives the run its profiles and its budget.
func (d *drill) diagnosePhases(ctx context.Context, watched []int, recorded []recordings) {
	type patient struct {
		store.Phase
		recordings
		ill bool
	}
	var healthy recordings
	var patients []patient
	for n, all := range recorded {
		if all == nil || watched[n] >= len(d.run.Phases) {
			continue
		}
		p, figures := d.phases[watched[n]], d.run.Phases[watched[n]]
		ill, _ := ailment(moments(d.result.Moments).between(ticks(p.From), ticks(p.To)), d.usual)
		if p.Name == chaos.Before {
			healthy = all
		} else if p.Name == chaos.During || figures.Unrecovered() {
			patients = append(patients, patient{figures, all, ill == store.Down || ill == store.Slow || figures.SLO != nil && !figures.SLO.Met})
		}
	}
	rank := func(p patient) float64 {
		const failure = 1e9 // milliseconds
		return failure*p.ErrorShare() + *cmp.Or(p.Latency.Mean, new(0.0))
	}
	slices.SortStableFunc(patients, func(a, b patient) int { return cmp.Compare(rank(b), rank(a)) })
	var findings []diagnose.Finding
	for i, p := range patients {
		e := &d.examination
		if i == 0 {
			d.note("The target was profiled for up to 3 s of each phase, which costs it a little; --no-observe turns that off. A request's time is shown as it was " + p.Title() + ".")
		} else if e = new(newExamination("", store.Target{}, Sight{Src: d.sources.Roots})); !p.ill {
			continue
		}
		e.diagnose(ctx, healthy, p.recordings, p.ill)
		for _, f := range e.run.Findings {
			at := slices.IndexFunc(findings, func(other diagnose.Finding) bool {
				return other.ID == f.ID && other.File == f.File && other.Line == f.Line
			})
			if at < 0 {
				at, findings = len(findings), append(findings, f)
			}
			findings[at].Phases = append(findings[at].Phases, p.Title())
		}
	}
	if patients != nil {
		d.run.Findings = append([]diagnose.Finding{}, findings...)
	}
}
