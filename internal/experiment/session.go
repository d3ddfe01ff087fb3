// Package experiment decides which load to run next, and turns what happened
// into a stored run.
package experiment

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/proc"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Setup is what every experiment needs.
type Setup struct {
	Script      *script.Script
	HTTP2       h2.Options
	Connections int // or in the closed model, users; zero for the default
	Threads     int // zero for the default
	Timeout     time.Duration
	Warmup      time.Duration
	SLO         stats.SLO
	AbortOn     stats.SLO // from stats.ParseTripwire
	Sight       Sight     // with no Pprof, the target's own origin is tried
	NoObserve   bool
	Launch      Launch
	Audience    Audience
	Rig         *chaos.Rig   // the script's proxies, running
	Fleet       *fleet.Fleet // nil to send from this process
	// AllowDegraded counts a response with a Brunt-Degraded header as a success. Faults imply it.
	AllowDegraded bool
	// Checkpoint, if not nil, is given a fleet's run now and then while it is unfinished.
	Checkpoint func(*store.Run)
}

// InputError is a mistake in what the user asked for, which showed only once the work had begun.
type InputError struct{ error }

// Audience is told how an experiment is going, from one goroutine.
type Audience interface {
	// Say gives a line that should stay on the screen.
	Say(line string)
	// Progress gives the state of the load under way, which title names.
	Progress(title string, p *load.Progress)
	// Step gives a step of find that has ended.
	Step(step store.Step, unit string)
}

// Defaults for Setup.Connections.
const (
	ClosedConnections = 10
	OpenConnections   = 10_000
	// streamsWithinCap lets the server say how many it takes, when the user has capped the connections.
	streamsWithinCap = 1000
)

// session is one experiment's engine, target and record.
type session struct {
	Setup
	examination
	engine         player
	endpoint       transport.Endpoint
	users          int       // of the closed model
	steady         bool      // its loads are steps, which measure a flow with pauses in its steady state
	launched       *launched // nil unless we started the service
	tripwire       tripwire
	checkRestarts  func()
	checkTheft     func()
	nextCheckpoint time.Time
	// readings has the service's timeline for each load while it is not nil.
	readings timelines
	// answered counts the responses to all loads so far, and baselines has what each subject held after the warm-up.
	answered  uint64
	baselines []*collect.Baseline
	// lookedAgain says that a run was profiled a second time, for a failure that the first profile missed.
	lookedAgain atomic.Bool
}

type timelines map[*load.Result][]evidence.Reading

// newSession fails only if no load can be sent at all. rate is the highest that
// will be asked for, or zero for the closed model.
func newSession(ctx context.Context, command string, setup Setup, rate float64) (*session, error) {
	s, err := joinSession(ctx, newExamination(command, targetOf(setup.Script), setup.Sight), setup, rate)
	if err == nil {
		s.readings = timelines{}
	}
	return s, err
}

func targetOf(s *script.Script) store.Target {
	r := s.Request
	t := store.Target{URL: s.Shown, Headers: r.ShownHeaders(), BodyBytes: len(r.Body), HTTP2: r.HTTP2, File: s.File, Digest: s.Digest}
	if s.File == "" {
		t.Method = r.EffectiveMethod()
	}
	return t
}

// joinSession is newSession for a run that may have other sessions.
func joinSession(ctx context.Context, e examination, setup Setup, rate float64) (_ *session, err error) {
	if len(setup.SLO) == 0 {
		setup.SLO = setup.Script.SLO
	}
	r := setup.Script.Request
	s := &session{Setup: setup, examination: e, tripwire: tripwire{conditions: setup.AbortOn}, checkRestarts: func() {}, endpoint: setup.Script.Endpoint(ctx, r), steady: true}
	s.run.Unit, s.run.Seed, s.checkTheft = s.Script.Unit, s.Script.Seed, s.watchForTheft()
	s.run.PauseSeconds = s.Script.Span.Seconds()
	if others := s.Script.OtherHosts(); others != nil {
		text := fmt.Sprintf("Besides %s, the scenario sends to %s.", r.URL.Host, strings.Join(others, ", "))
		s.Audience.Say(text)
		s.note(text)
	}
	if s.Script.Unlisted {
		s.note(fmt.Sprintf("Only the first %d steps and flows have results of their own; the rest count in the whole.", load.MaxParts))
	}
	local := s.endpoint.Local()
	if err = s.shareEvenly(); err != nil {
		return nil, err
	}
	err = s.openDatabases(ctx)
	if err == nil {
		err = s.launch(ctx, local)
	}
	if err == nil {
		err = s.findSubjects(ctx)
	}
	if err == nil {
		s.size(rate, local)
		err = s.openPlayer(ctx, rate)
	}
	if err != nil {
		s.releaseService()
		s.Sight.closeDatabases()
		return nil, err
	}
	if s.run.Provenance = s.provenance(ctx); s.launched == nil {
		s.checkRestarts = s.watchForRestarts(ctx)
	}
	if s.sendsFromHere() && local && !proc.PinnedApart(r.Port()) {
		s.warn("brunt shares this machine's cores with the target, so each slows the other. For figures to plan by, use two machines, or pin the two apart with taskset")
	}
	return s, nil
}

// size fills in the default threads and connections.
func (s *session) size(rate float64, local bool) {
	if s.Threads == 0 && s.Fleet == nil { // a worker knows its own cores
		cores := runtime.NumCPU()
		if local {
			cores /= 2
		}
		if s.launched != nil && s.launched.Cores != nil {
			cores = runtime.NumCPU() - len(s.launched.Cores)
		}
		s.Threads = load.UsualLoops(cores, rate)
	}
	limit, room, usual := load.DescriptorLimit(), s.room(), OpenConnections*s.generators()
	// A user of the closed model has one stream of one connection, unless it is
	// told otherwise or takes steps at once.
	if s.users = cmp.Or(s.Connections, ClosedConnections*s.generators()); rate == 0 && s.Script.Unit == script.Flows {
		s.Threads, s.Connections = min(s.Threads, s.users), max(s.users, min(usual, room))
	} else if rate == 0 {
		s.HTTP2.Streams = cmp.Or(s.HTTP2.Streams, 1)
	} else if s.Connections > 0 {
		s.HTTP2.Streams = cmp.Or(s.HTTP2.Streams, streamsWithinCap)
	}
	switch {
	case s.Connections > room && s.Fleet != nil:
		s.warn(fmt.Sprintf("-c %d is too many: %s", s.Connections, s.cramped()))
	case s.Connections > room:
		s.warn(fmt.Sprintf("-c %d needs more file descriptors than this process may open (%d); raise `ulimit -n`", s.Connections, limit))
	case s.Connections > 0:
	case rate > 0:
		if s.Connections = min(usual, room); room < OpenConnections/20 && s.Fleet == nil {
			s.warn(fmt.Sprintf("this process may open only %d files, which caps connections at %d; raise `ulimit -n` before -c", limit, room))
		}
	default:
		s.Connections = s.users
	}
	s.Threads = min(s.Threads, s.Connections)
}

// load plays plan with the script's usual flows.
func (s *session) load(ctx context.Context, title string, plan load.Plan, watch func(*load.Progress) bool) *load.Result {
	plan.Poisson, plan.Seed = s.Script.Poisson, s.Script.Seed
	if s.steady && s.Script.Span > 0 {
		plan.Hurry, plan.Steady = !plan.Open(), plan.Open()
	}
	if plan.Steady {
		plan.Warmup += wholeTicks(min(s.Script.Span, longestStep))
	}
	result, _ := s.play(ctx, title, plan, script.Cue{}, watch)
	return result
}

// play runs plan with the session's timeout and tripwire. watch, if not nil, may cut it short.
func (s *session) play(ctx context.Context, title string, plan load.Plan, cue script.Cue, watch func(*load.Progress) bool) (*load.Result, []script.Exchange) {
	plan.Timeout, plan.AllowDegraded = s.Timeout, s.AllowDegraded
	var stopMonitor func() []evidence.Reading
	result, exchanges := s.engine.Play(ctx, plan, cue, func(p *load.Progress) bool {
		if stopMonitor == nil && p.Elapsed > 0 && len(s.subjects) > 0 && s.readings != nil && plan.Count != 1 {
			stopMonitor = s.subjects[0].Monitor(ctx, p.Elapsed)
		}
		s.Audience.Progress(title, p)
		s.checkpoint(p)
		s.answered += p.Recent.Replies()
		s.run.Succeeded = s.run.Succeeded || p.Recent.OK > 0
		if !s.stopped(ctx) {
			if alarm := s.tripwire.check(p.Recent); alarm != "" {
				s.run.Stopped = store.Aborted
				s.warn("stopped early by --abort-on: " + alarm)
			}
		}
		return (watch == nil || watch(p)) && s.run.Stopped == ""
	})
	if stopMonitor != nil {
		s.readings[result] = stopMonitor()
	}
	s.blameTightest(result)
	if lost := result.Lost(); lost != "" && !s.stopped(ctx) {
		s.run.Stopped, s.run.LimitedBy = store.LostWorker, load.ByGenerator
		s.warn(lost)
	}
	if name := s.Script.RanOut(); name != "" && !s.stopped(ctx) {
		whose := ""
		if s.Fleet != nil {
			whose = "a worker's share of "
		}
		if s.warn(whose + "the feed " + name + " ran out, which ended the load"); s.steady {
			s.run.Stopped = store.Failed
		}
	}
	s.stopped(ctx)
	return result, exchanges
}

// stopped reports whether the experiment must send nothing more.
func (s *session) stopped(ctx context.Context) bool {
	if ctx.Err() != nil {
		s.run.Stopped = store.Interrupted
	} else if s.launched != nil && s.launched.Service != nil && s.launched.Death() != "" {
		s.run.Stopped = store.Crashed
	}
	return s.run.Stopped != ""
}

// finish releases the session and returns its run.
func (s *session) finish(ctx context.Context) *store.Run {
	s.engine.Close()
	s.stopped(ctx)
	s.checkRestarts()
	s.checkTheft()
	s.recordLog()
	if len(s.Script.Chaos.Spells) > 0 && s.run.Faults == nil && s.run.BreakingPoints == nil {
		s.note("The scenario's proxies ran with no fault: those are for `brunt run` and `brunt find --by faults`.")
	}
	s.releaseService()
	s.Sight.closeDatabases()
	s.scrub(s.secrets())
	return s.run
}
