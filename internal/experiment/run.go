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
	faults := len(setup.Script.Chaos.Spells) > 0
	if faults {
		if err := checkDrill(&setup.Script.Chaos, plan); err != nil {
			return nil, InputError{err}
		}
		setup.AllowDegraded = true // A fallback is the right answer to a fault, and each phase shows its share.
	}
	byStreams := highest == 0 && setup.Script.Multiplexed() && setup.Script.Unit != script.Flows
	if byStreams && int64(setup.Connections)*int64(setup.HTTP2.Streams) > load.MaxFlows {
		return nil, InputError{fmt.Errorf("-c times --streams is more than the limit of %d requests at once", load.MaxFlows)}
	}
	s, err := newSession(ctx, command, setup, highest)
	if err != nil {
		return nil, err
	}
	// Phases can be compared only once flows that pause have filled up.
	if s.steady = faults; highest == 0 {
		plan.Users = s.users
	}
	if byStreams {
		plan.Each = s.HTTP2.Streams
	}
	s.Audience.Say(s.describe(plan))
	if s.endpoint.Err != nil && s.Fleet == nil {
		plan.Count, plan.Warmup = 1, 0 // every request would fail in the same way
	} else if faults {
		s.runDrill(ctx, plan)
		return s.finish(ctx), nil
	}

	var result *load.Result
	var recorded recordings
	from, window := profileSpan(plan, s.Script.Plain())
	if len(s.subjects) > 0 && window > 0 {
		result, recorded = s.observedLoad(ctx, "", plan, from, window, untilFailure)
	} else {
		result = s.load(ctx, "", plan, nil)
	}
	if replay != nil && replay.Log.Empty() != nil {
		s.finish(ctx)
		return nil, InputError{replay.Log.Empty()}
	}
	s.recordWithLimit(result)

	switch {
	case recorded != nil && s.run.Stopped == store.Crashed:
		s.diagnose(ctx, nil, recorded, false)
		s.run.Notes, s.run.Unchecked = []string{}, nil // they would blame the ways in
		s.warn("the diagnosis is partial: the service died while it was observed. " + afterDeath)
	case recorded != nil && result.Sent > result.Errors[load.Refused]:
		if s.subjects[0].Pprof != nil {
			s.noteProfiling(window)
		}
		s.diagnose(ctx, nil, recorded, s.sawOverload(result, recorded))
	case len(s.subjects) > 0 && s.run.Stopped == store.Crashed:
		s.warn("there is no diagnosis: the service died before it was observed. " + afterDeath)
	case len(s.subjects) > 0 && result.OK > 0 && s.run.Stopped == "":
		s.note("The run was too short for a diagnosis, which needs 2 s of load.")
	}
	return s.finish(ctx), nil
}

func (s *session) noteProfiling(window time.Duration) {
	when := stats.FormatDuration(window) + " of this run"
	if s.lookedAgain.Load() {
		when += ", and again after requests failed outside that time"
	}
	s.note(fmt.Sprintf("The target was profiled for %s, which costs it a little; --no-observe turns that off.", when))
}

// sawOverload reports whether the service was too slow while it was traced. If it missed its SLO only at other times,
// whatever the trace shows is not the reason.
func (s *session) sawOverload(result *load.Result, recorded recordings) bool {
	missed := s.run.SLO != nil && !s.run.SLO.Met
	switch limit := s.run.LimitedBy; {
	case limit == load.ByGenerator:
		return false
	case missed && !s.caughtFailure(result, recorded):
		s.note(missedStall + " A longer run gives brunt more chances.")
		return false
	default:
		return missed || limit != load.ByNothing
	}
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

func (s *session) describe(plan load.Plan) string {
	count := func(n int, what string) string {
		return stats.FormatNumber(float64(n)) + " " + what + map[bool]string{false: "s"}[n == 1]
	}
	shape := count(s.Connections, "connection")
	switch {
	case s.Script.Replay != nil:
		shape = fmt.Sprintf("at %s times its own speed, on up to %s", stats.FormatNumber(s.Script.Replay.Speed), shape)
	case plan.Varying():
		shape = fmt.Sprintf("%s, at %s on average", count(len(plan.Stages), "stage"), s.perSecond(plan.Rate))
	case plan.Open():
		shape = fmt.Sprintf("%s on up to %s", s.perSecond(plan.Rate), shape)
	case s.Script.Unit == script.Flows:
		shape = count(plan.Users, "user")
	case plan.Each > 1:
		shape += " of " + count(plan.Each, "stream")
	}
	if plan.Count > 0 {
		shape += ", " + count(int(plan.Count), strings.TrimSuffix(s.Script.Unit, "s"))
	}
	if plan.Duration > 0 {
		shape += ", for " + plan.Duration.String()
	}
	if plan.Warmup > 0 {
		shape += ", after a warm-up of " + plan.Warmup.String()
	}
	if s.Fleet != nil {
		shape += ", from " + count(s.generators(), "worker")
	}
	return fmt.Sprintf("%s: %s", s.run.Target, shape)
}
