package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// parts is the figures of each step and flow of a scenario. One that never ran misses no SLO.
func (s *session) parts(r *load.Result) (all []store.Part) {
	for i, p := range s.Script.Parts[1:] {
		counted := r.Part(i + 1)
		part := store.Part{Flow: p.Flow, Step: p.Step, OK: counted.OK, Errors: counted.NotOK, Latency: store.LatencyOf(&counted.Latency)}
		if len(p.SLO) > 0 && counted.Latency.Count() > 0 {
			slo, outcomes := sloFor(r, p.SLO), counted.Outcomes()
			missed := slo.Missed(outcomes)
			part.SLO = &store.SLO{Met: len(missed) == 0, Objective: slo.String(), Missed: missed.Describe(outcomes)}
		}
		all = append(all, part)
	}
	return all
}

// sloFor returns the SLO that r is judged by. A fallback is quick however ill the service is, so an SLO on latency
// alone gets a bound on errors if r had any that count as errors.
func sloFor(r *load.Result, slo stats.SLO) stats.SLO {
	if len(slo) == 0 || r.Errors[load.Degraded] == 0 {
		return slo
	}
	return withErrorBound(slo)
}

func (s *session) hasPartSLOs() bool {
	return slices.ContainsFunc(s.Script.Parts, func(p script.Part) bool { return len(p.SLO) > 0 })
}

// objective is the SLO in words, or empty if there is none at all.
func (s *session) objective() string { return s.objectiveWith(s.SLO) }

// objectiveWith is objective with another SLO for the whole.
func (s *session) objectiveWith(whole stats.SLO) string {
	if !s.hasPartSLOs() {
		return whole.String()
	}
	return strings.TrimPrefix(whole.String()+" and those of its steps and flows", " and ")
}

// missed says how r misses the SLO, or that of a part. It is empty if it doesn't.
func (s *session) missed(r *load.Result) string {
	outcomes := r.Outcomes()
	if missed := sloFor(r, s.SLO).Missed(outcomes); len(missed) > 0 {
		return missed.Describe(outcomes)
	}
	for _, p := range s.parts(r) {
		if p.SLO != nil && !p.SLO.Met {
			return fmt.Sprintf("%s in %s", p.SLO.Missed, cmp.Or(p.Step, p.Flow))
		}
	}
	return ""
}

// warnOfUnjudged keeps an SLO from being met by what never ran.
func (s *session) warnOfUnjudged(r *load.Result) {
	if f := r.Flows; f.Cut > 0 && f.OK+f.Failed == 0 && !r.Interrupted && !s.steady {
		if s.warn("no flow ran to its end: run for longer than one takes"); s.run.SLO != nil && s.run.SLO.Met {
			s.run.SLO.Met, s.run.SLO.Missed = false, "no flow ran to its end"
		}
	}
	for i, p := range s.Script.Parts {
		if len(p.SLO) > 0 && r.Part(i).Latency.Count() == 0 {
			s.warn("the SLO of " + cmp.Or(p.Step, p.Flow) + " was not judged, for want of samples")
		}
	}
}
