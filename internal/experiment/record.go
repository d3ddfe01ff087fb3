package experiment

import (
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// record makes result the run's figures, judged by the SLO.
func (s *session) record(result *load.Result) {
	s.run.SetLoad(result)
	s.run.ServiceTimeline = s.readings[result]
	s.run.Parts = s.parts(result)
	if objective := s.objectiveWith(sloFor(result, s.SLO)); objective != "" {
		missed := s.missed(result)
		s.run.SLO = &store.SLO{Met: missed == "" && result.OK > 0, Objective: objective, Missed: missed}
	}
	s.warnOfUnjudged(result)
	sampled := s.SLO
	if c := s.run.Capacity; c != nil && c.By != "" { // no longer step would have more connections
		sampled = nil
	}
	for _, warning := range warningsFor(result, s.Script.Request.Expect, sampled) {
		s.warn(warning)
	}
}

// recordWithLimit is record for a load that is the whole experiment.
func (s *session) recordWithLimit(result *load.Result) {
	s.record(result)
	s.noteStreamCap(result)
	limit, why := result.Limit(s.SLO)
	if s.run.LimitedBy = limit; why != "" {
		s.warn(why)
	}
}

// noteStreamCap adds the finding that needs no view inside the service.
func (s *session) noteStreamCap(r *load.Result) {
	if r.StreamCapped() {
		share := 1 - r.Service.Mean().Seconds()/r.Outcomes().Latency.Mean().Seconds()
		s.run.Findings = append(s.run.Findings, rules.StreamCap(int(r.StreamLimit), r.Connections, max(share, 0)))
	}
}

// recordLog accounts for the lines of an access log, if that is the target.
func (s *session) recordLog() {
	replay := s.Script.Replay
	if replay == nil {
		return
	}
	log := replay.Log
	s.run.Log = &store.Log{Requests: log.Requests, Skipped: log.Skipped, Bad: log.Bad, Late: log.Late, Problems: log.Problems, Seconds: log.Seconds, Peak: replay.Peak}
	if c := s.run.Capacity; c != nil {
		c.Times = c.Rate / replay.Peak
	} else if replay.Peak == 0 {
		s.run.Log.Speed = replay.Speed
	}
	number := func(n uint64) string { return stats.FormatNumber(float64(n)) }
	if log.Err != nil {
		s.warn(log.Err.Error())
	}
	if log.Bad > 0 {
		s.warn(fmt.Sprintf("lines of the log that could not be read: %s (%s)", number(log.Bad), strings.Join(log.Problems, "; ")))
	}
	if log.Late > 0 {
		s.warn(fmt.Sprintf("requests so far out of order in the log that they were sent late: %s", number(log.Late)))
	}
	if log.Skipped > 0 {
		s.note(fmt.Sprintf("Requests left out for their method: %s. --methods names those to send.", number(log.Skipped)))
	}
}
