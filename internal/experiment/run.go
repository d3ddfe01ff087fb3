package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Shape is the load of one test. It needs a Duration or a Count, unless stages or a log end it.
type Shape struct {
	Rate     float64 // zero for the closed model
	Duration time.Duration
	Count    uint64
}

// Run does one load test, with a diagnosis where the target can be observed.
// It returns an error only if no load could be sent.
func Run(ctx context.Context, setup Setup, shape Shape) (*store.Run, error) {
	plan := load.Plan{Rate: shape.Rate, Duration: shape.Duration, Count: shape.Count, Warmup: setup.Warmup}
	command, highest, replay := "run", shape.Rate, setup.Script.Replay
	if replay != nil {
		command, highest = "replay", DefaultMaxRate
	} else if stages := setup.Script.Stages; len(stages) > 0 && shape.Rate == 0 {
		plan = plan.Staged(stages)
		highest = slices.MaxFunc(stages, func(a, b load.Stage) int { return cmp.Compare(a.To, b.To) }).To
	}
	faults := len(setup.Script.Chaos.Windows) > 0
	if faults {
		if err := checkFaults(&setup.Script.Chaos, plan); err != nil {
			return nil, InputError{err}
		}
		setup.AllowDegraded = true // A fallback is the right answer to a fault, and each phase shows its share.
	}
	byStreams := highest == 0 && setup.Script.Multiplexed() && setup.Script.Unit != script.Flows
	if byStreams && int64(setup.Connections)*int64(setup.HTTP2.Streams) > load.MaxFlows {
		return nil, InputError{fmt.Errorf("-c times --streams is more than the limit of %d requests at once",
			load.MaxFlows)}
	}
	s, err := openSession(ctx, command, setup, highest)
	if err != nil {
		return nil, err
	}
	// Phases can be compared only once flows that pause have filled up.
	s.steady = faults
	if highest == 0 {
		plan.Users = s.users
	}
	if byStreams {
		plan.Each = s.setup.HTTP2.Streams
	}
	s.log.reporter.Say(describeLoad(s, plan))
	if s.endpoint.Err != nil && s.setup.Fleet == nil {
		plan.Count, plan.Warmup = 1, 0 // every request would fail in the same way
	} else if faults {
		runWithFaults(ctx, s, plan)
		return s.finish(ctx), nil
	}

	var spans []span
	from, window := profileSpan(plan, s.setup.Script.Plain())
	if s.isObserved() && window > 0 {
		spans = []span{{from, window}}
	}
	// What the service wrote as it started is not about the load.
	s.failures.learn(s.service.NewOutput())
	seen := s.observe(ctx, "", plan, untilFailure, spans...)
	if replay != nil && replay.Log.Empty() != nil {
		s.finish(ctx)
		return nil, InputError{replay.Log.Empty()}
	}
	s.recordWithLimit(seen.result)
	if seen.result.Failed > 0 && s.log.stop != store.Crashed {
		s.showWhyRequestsFailed(seen.result)
	}
	diagnoseRun(ctx, s, seen, window)
	return s.finish(ctx), nil
}

// diagnoseRun diagnoses a load that was to be profiled for window, or says why it can't.
func diagnoseRun(ctx context.Context, s *session, seen observation, window time.Duration) {
	var recorded recordings
	if seen.spans != nil {
		recorded = seen.spans[0]
	}
	result, crashed := seen.result, s.log.stop == store.Crashed
	switch {
	case recorded != nil && crashed:
		s.diagnoser.diagnose(ctx, nil, recorded, false)
		// These would blame the ways in which the service was observed.
		s.log.run.Notes, s.log.run.Unchecked = []string{}, nil
		s.log.warn(store.PartialDiagnosis, "the diagnosis is partial: the service died while it was observed. %s",
			afterDeath)
	case recorded != nil && result.Sent > result.Errors[load.Refused]:
		if s.observer.Subjects()[0].Pprof != nil {
			noteProfiling(s.log, window, seen.lookedAgain)
		}
		s.diagnoser.diagnose(ctx, nil, recorded, sawOverload(s, result, recorded))
	case s.isObserved() && crashed:
		s.log.warn(store.PartialDiagnosis, "there is no diagnosis: the service died before it was observed. %s",
			afterDeath)
	case s.isObserved() && result.OK > 0 && s.log.stop == "":
		s.log.note("The run was too short for a diagnosis, which needs 2 s of load.")
	}
}

func noteProfiling(log *Log, window time.Duration, lookedAgain bool) {
	when := stats.FormatDuration(window) + " of this run"
	if lookedAgain {
		when += ", and again after requests failed outside that time"
	}
	log.note("The target was profiled for %s, which costs it a little; --no-observe turns that off.", when)
}

// sawOverload reports whether the service was too slow while it was traced. If it missed its SLO only at other times,
// whatever the trace shows is not the reason.
func sawOverload(s *session, result *load.Result, recorded recordings) bool {
	run := s.log.run
	missed := run.SLO != nil && !run.SLO.Met
	switch {
	case run.LimitedBy == load.ByGenerator:
		return false
	case missed && !s.caughtFailure(result, recorded):
		s.log.note("%s A longer run gives brunt more chances.", missedStall)
		return false
	}
	return missed || run.LimitedBy != load.ByNothing
}

const afterDeath = "`brunt find`, or a shorter or gentler run, can look for a leak before that"

// profileSpan places the profile in the middle of the run. window is zero if
// the run is too short for one.
func profileSpan(plan load.Plan, oneURL bool) (from, window time.Duration) {
	if !plan.Open() && plan.Count > 0 || plan.Window() == 0 { // nobody knows how long it will last
		return settleTime, time.Second
	}
	wanted := windowFor(plan.Rate)
	if oneURL {
		wanted = profileWindow
	}
	window = min((plan.Window() - 2*settleTime).Truncate(time.Second), wanted)
	return (plan.Window() - window) / 2, max(window, 0)
}

// describeLoad says in a line what a run will send.
func describeLoad(s *session, plan load.Plan) string {
	count := func(n int, what string) string {
		if n != 1 {
			what += "s"
		}
		return stats.FormatNumber(float64(n)) + " " + what
	}
	shape := count(s.setup.Connections, "connection")
	switch {
	case s.setup.Script.Replay != nil:
		shape = fmt.Sprintf("at %s times its own speed, on up to %s",
			stats.FormatNumber(s.setup.Script.Replay.Speed), shape)
	case plan.Varying():
		shape = fmt.Sprintf("%s, at %s on average", count(len(plan.Stages), "stage"), s.log.perSecond(plan.Rate))
	case plan.Open():
		shape = fmt.Sprintf("%s on up to %s", s.log.perSecond(plan.Rate), shape)
	case s.setup.Script.Unit == script.Flows:
		shape = count(plan.Users, "user")
	case plan.Each > 1:
		shape += " of " + count(plan.Each, "stream")
	}
	if plan.Count > 0 {
		shape += ", " + count(int(plan.Count), strings.TrimSuffix(s.setup.Script.Unit, "s"))
	}
	if plan.Duration > 0 {
		shape += ", for " + plan.Duration.String()
	}
	if plan.Warmup > 0 {
		shape += ", after a warm-up of " + plan.Warmup.String()
	}
	if s.setup.Fleet != nil {
		shape += ", from " + count(s.setup.generators(), "worker")
	}
	return fmt.Sprintf("%s: %s", s.log.run.Target, shape)
}
