package experiment

import (
	"cmp"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// record makes result the run's results, judged by the SLO.
func (s *session) record(result *load.Result) {
	run, objective := s.log.run, s.objective()
	run.SetLoad(result)
	run.Latency = store.LatencyAt(result.Outcomes().Latency, objective.whole)
	run.ServiceTimeline = s.readings[result]
	run.Groups = objective.groupResults(result)
	objective.whole = sloFor(result, objective.whole)
	if objective.String() != "" {
		missed := objective.missed(result)
		run.SLO = &store.SLO{Met: missed == "" && result.OK > 0, Objective: objective.String(), Missed: missed}
	}
	if setups, isKnown := s.setups[result]; isKnown && s.setup.Script.Setups() > 0 {
		run.Logins = &store.Logins{Setups: setups, Share: min(float64(setups)/float64(max(result.Flows.Started, 1)), 1)}
	}
	if s.setup.Script.SharedFlows() > 0 {
		s.log.note("While many users waited for a response, further flows shared their sessions and did not log in; max_users sets how many.")
	}
	s.warnOfUnjudged(result)
	sampled := s.setup.SLO
	// In a search by connections, a longer step would have no more of them.
	if run.Capacity != nil && run.Capacity.By != "" {
		sampled = nil
	}
	for _, warning := range warningsFor(result, s.setup.Script, sampled) {
		run.Warn(store.Doubt, warning)
	}
}

// recordWithLimit is record for a load that is the whole experiment.
func (s *session) recordWithLimit(result *load.Result) {
	s.record(result)
	s.noteStreamCap(result)
	limit, why := result.Limit(s.setup.SLO)
	s.log.run.LimitedBy = limit
	if why != "" {
		s.log.run.Warn(store.Doubt, why)
	}
}

// warnOfUnjudged keeps an SLO from being met by what never ran.
func (s *session) warnOfUnjudged(r *load.Result) {
	noFlowEnded := r.Flows.Cut > 0 && r.Flows.OK+r.Flows.Failed == 0
	if noFlowEnded && !r.Interrupted && !s.steady {
		s.log.warn(store.Doubt, "no flow ran to its end: run for longer than one takes")
		if slo := s.log.run.SLO; slo != nil && slo.Met {
			slo.Met, slo.Missed = false, "no flow ran to its end"
		}
	}
	for i, p := range s.setup.Script.Groups {
		if len(p.SLO) > 0 && r.Group(i).Latency.Count() == 0 {
			s.log.warn(store.Doubt, "the SLO of %s was not judged, because it had no samples", cmp.Or(p.Step, p.Flow))
		}
	}
}

// noteStreamCap adds the finding that needs no view inside the service.
func (s *session) noteStreamCap(r *load.Result) {
	if r.StreamCapped() {
		share := 1 - r.Service.Mean().Seconds()/r.Outcomes().Latency.Mean().Seconds()
		s.log.run.Findings = append(s.log.run.Findings,
			rules.StreamCap(int(r.StreamLimit), r.Connections, max(share, 0)))
	}
}

// recordReplay accounts for the lines of an access log, if that is the target.
func (s *session) recordReplay() {
	replay, run := s.setup.Script.Replay, s.log.run
	if replay == nil {
		return
	}
	read := replay.Log
	run.Log = &store.Log{
		Requests: read.Requests, Skipped: read.Skipped, Bad: read.Bad, Late: read.Late, Problems: read.Problems,
		Seconds: read.Seconds, Peak: replay.Peak,
	}
	if run.Capacity != nil {
		run.Capacity.Times = run.Capacity.Rate / replay.Peak
	} else if replay.Peak == 0 {
		run.Log.Speed = replay.Speed
	}
	if read.Err != nil {
		s.log.warn(store.Doubt, "%s", read.Err)
	}
	if read.Bad > 0 {
		s.log.warn(store.Doubt, "lines of the log that could not be read: %s (%s)",
			stats.FormatCount(read.Bad), strings.Join(read.Problems, "; "))
	}
	if read.Late > 0 {
		s.log.warn(store.Doubt, "requests so far out of order in the log that they were sent late: %s",
			stats.FormatCount(read.Late))
	}
	if read.Skipped > 0 {
		s.log.note("Requests left out for their method: %s. --methods names those to send.", stats.FormatCount(read.Skipped))
	}
}
