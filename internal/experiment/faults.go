package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// AfterFaults is how long a run goes on after them, unless it is given a length.
const AfterFaults = 20 * time.Second

// faultRun is a run with a timeline of faults.
type faultRun struct {
	session  *session
	timeline *chaos.Timeline
	phases   []chaos.Phase
	// slices has the numbers of each phase's load.Phases. One that is judged only from some time on has two.
	slices [][]int
	result *load.Result
	usual  load.TickStats // before the faults
}

func checkFaults(t *chaos.Timeline, plan load.Plan) error {
	switch late := slices.IndexFunc(t.Windows, func(s chaos.FaultWindow) bool { return s.At >= plan.Duration }); {
	case !plan.Open():
		return errors.New("faults need a rate, with -R or the scenario's stages: users who wait for each response would ease off just as the service falters. --no-faults leaves them out")
	case plan.Count > 0:
		return errors.New("faults go by the clock, so give the run a length with -d and not a count with -n")
	case plan.Duration > chaos.MaxLength+AfterFaults:
		return fmt.Errorf("a run with faults may last at most %.0f hours", chaos.MaxLength.Hours())
	case late >= 0:
		return fmt.Errorf("the fault %q begins at %s, and the run lasts only %s",
			t.Windows[late].Name, t.Windows[late].At, plan.Duration)
	}
	for _, p := range chaos.Phases(t.Windows, plan.Duration) {
		if p.Name == chaos.After && p.To-p.From <= t.RecoverWithin {
			return fmt.Errorf("recover_within is %s, so the time with no fault from %s to %s is too short to judge it",
				t.RecoverWithin, p.From, p.To)
		}
	}
	return nil
}

// runWithFaults is the rest of Run, for a scenario with faults.
func runWithFaults(ctx context.Context, s *session, plan load.Plan) {
	f := &faultRun{
		session:  s,
		timeline: &s.setup.Script.Chaos,
		phases:   chaos.Phases(s.setup.Script.Chaos.Windows, plan.Duration),
	}
	for _, p := range f.phases {
		own := []int{len(plan.Phases)}
		plan.Phases = append(plan.Phases, load.Phase{From: p.From, Faulty: p.Windows != nil})
		if judged := p.From + f.timeline.RecoverWithin; p.Name == chaos.After && judged > p.From && judged < p.To {
			own, plan.Phases = append(own, len(plan.Phases)), append(plan.Phases, load.Phase{From: judged})
		}
		f.slices = append(f.slices, own)
	}
	for _, faultWindow := range f.timeline.Windows {
		end := min(faultWindow.At+cmp.Or(faultWindow.For, plan.Duration), plan.Duration)
		s.log.run.Faults = append(s.log.run.Faults, store.Fault{
			Name:     faultWindow.Name,
			Proxy:    faultWindow.Proxy,
			Settings: faultWindow.Settings,
			From:     faultWindow.At.Seconds(),
			To:       end.Seconds(),
		})
		s.log.say("  From %s to %s: %s", faultWindow.At, end, faultWindow.Name)
	}
	playback := s.setup.Proxies.Play(f.phases)
	plan.Began = playback.Begin
	watched, spans := f.spans()
	seen := s.observe(ctx, "", plan, oneLook, spans...)
	f.result = seen.result
	traffic := playback.End()

	s.recordWithLimit(f.result)
	f.usual = moments(f.result.Ticks).between(0, ticks(f.phases[0].To))
	for i := range traffic {
		if f.phases[i].From < f.result.Window {
			s.log.run.Phases = append(s.log.run.Phases, f.phase(i, traffic))
		}
	}
	f.judge()
	f.diagnosePhases(ctx, watched, seen.spans)
}

func ticks(d time.Duration) int { return int(wholeTicks(d) / load.Tick) }

func (f *faultRun) phase(i int, traffic [][]chaos.Counts) store.Phase {
	p, all := f.phases[i], moments(f.result.Ticks)
	p.To = min(p.To, f.result.Window)
	var whole load.StepStats
	for _, number := range f.slices[i] {
		whole.Merge(f.result.Phase(number))
	}
	sum := all.between(ticks(p.From), ticks(p.To))
	figures := store.Phase{
		Name: p.Name, From: p.From.Seconds(), To: p.To.Seconds(), OKRate: float64(sum.Answered) / (wholeTicks(p.To) - p.From).Seconds(),
		OK: whole.OK, Errors: whole.NotOK, DegradedShare: float64(sum.Degraded) / ended(sum), Latency: store.LatencyAt(&whole.Latency, f.session.setup.SLO),
	}
	faultWindows := p.Windows
	if p.Name == chaos.After {
		faultWindows = f.phases[i-1].Windows
		if !f.result.Interrupted && f.result.Lost() == "" { // or requests were cut off on our side
			figures.Recovery = all.recovery(ticks(p.From), int(p.To/load.Tick), f.usual, ticks(f.phases[0].To))
		}
	}
	for _, faultWindow := range faultWindows {
		figures.Faults = append(figures.Faults, faultWindow.Name)
	}
	for j, route := range f.session.setup.Proxies.Routes {
		t := store.Traffic{Name: route.Name, Counts: traffic[i][j]}
		if before := traffic[0][j].Calls; before > 0 && sum.Starts > 0 && f.usual.Starts > 0 {
			t.Amplification = new(float64(t.Calls) / float64(sum.Starts) / (float64(before) / float64(f.usual.Starts)))
		}
		f.warnOfProxy(t, p)
		figures.Proxies = append(figures.Proxies, t)
	}
	f.verdict(p, f.result.Phase(f.slices[i][len(f.slices[i])-1]), &figures)
	return figures
}

func (f *faultRun) warnOfProxy(t store.Traffic, p chaos.Phase) {
	for _, faultWindow := range p.Windows {
		effect, has := faultWindow.Effect()
		if !has {
			f.session.log.warn(store.Doubt, "the fault %q does nothing, since its strength is zero", faultWindow.Name)
		} else if struck, _ := t.Of(effect); faultWindow.Proxy == t.Name && struck == 0 && p.To-p.From >= time.Second {
			f.session.log.run.Warn(store.Doubt, untouched(faultWindow, t.Calls))
		}
	}
	if t.Refused > 0 {
		f.session.log.warn(store.Doubt,
			"the proxy %s reached a limit of its own and turned calls away, which no fault asked for", t.Name)
	}
	if t.Unreachable > 0 {
		f.session.log.warn(store.Doubt, "the proxy %s could not always connect to what is behind it", t.Name)
	}
}

func untouched(faultWindow chaos.FaultWindow, calls uint64) string {
	advice := "there may have been too little traffic"
	if calls == 0 {
		advice = "nothing went through the proxy " + faultWindow.Proxy +
			"; point the service at the address that it listens on"
	} else if faultWindow.NeedsTLS() && faultWindow.Reconnect {
		advice = "no TLS handshake came while it lasted, so this traffic may not be encrypted"
	} else if faultWindow.NeedsTLS() {
		advice = "no TLS handshake came while it lasted; add reconnect: true to force some"
	}
	return fmt.Sprintf("the fault %q touched nothing, so it shows nothing: %s", faultWindow.Name, advice)
}

// verdict leaves a phase that has no objective without an SLO.
func (f *faultRun) verdict(p chaos.Phase, counted *load.StepStats, figures *store.Phase) {
	slo, within := f.timeline.SLOOf(p), f.timeline.RecoverWithin
	unjudged := func(what string) {
		figures.Unjudged = true
		f.session.log.warn(store.Doubt, "the phase from %s had too little time or too few requests to judge %s",
			p.From, what)
	}
	var v store.SLO
	if outcomes := counted.Outcomes(); counted.Latency.Count() > 0 {
		v = store.SLO{Objective: slo.String(), Missed: slo.Missed(outcomes).Describe(outcomes)}
	} else if len(slo) > 0 {
		unjudged(slo.String())
	}
	if r := figures.Recovery; p.Name == chaos.After && within > 0 {
		switch goal := "recovery within " + within.String(); {
		case r == nil || r.Seconds == nil && p.To-p.From <= within:
			unjudged(goal)
		case r.Seconds == nil:
			v.Missed = "it did not recover"
			fallthrough
		default:
			v.Objective = strings.TrimPrefix(v.Objective+", "+goal, ", ")
			if r.Seconds != nil && *r.Seconds > within.Seconds() {
				v.Missed = "recovery took " + stats.FormatDuration(time.Duration(*r.Seconds*1e9))
			}
		}
	}
	v.Met = v.Missed == ""
	if v.Objective != "" {
		figures.SLO = &v
	}
}

// judge adds the phases' objectives to the run's.
func (f *faultRun) judge() {
	const theirs = "those of its phases"
	if f.session.log.run.Phases != nil && f.usual.NotOK*10 > f.usual.OK {
		f.session.log.run.Warn(store.Doubt, stats.FormatShare(float64(f.usual.NotOK)/ended(f.usual))+
			" of requests failed before any fault, so there is no healthy state to compare with")
	}
	for _, p := range f.session.log.run.Phases {
		whole := f.session.log.run.SLO
		switch {
		case p.SLO == nil:
			continue
		case whole == nil:
			whole = &store.SLO{Met: true, Objective: theirs}
		case !strings.HasSuffix(whole.Objective, theirs):
			whole.Objective += " and " + theirs
		}
		f.session.log.run.SLO = whole
		if whole.Met && !p.SLO.Met {
			whole.Met, whole.Missed = false, p.SLO.Missed+" "+p.Title()
		}
	}
}
