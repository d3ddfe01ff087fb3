// Package experiment decides which load to run next, and turns what happened
// into a stored run.
package experiment

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h1"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Setup is what every experiment needs.
type Setup struct {
	Request     scenario.Request
	Connections int // zero for the default
	Threads     int // zero for the default
	Timeout     time.Duration
	Warmup      time.Duration
	SLO         stats.SLO
	AbortOn     stats.SLO // from stats.ParseTripwire
	Sight       Sight     // with no Pprof, the target's own origin is tried
	NoObserve   bool
	Launch      Launch
	Audience    Audience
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
	Step(store.Step)
}

// Defaults for Setup.Connections.
const (
	ClosedConnections = 10
	OpenConnections   = 10_000
)

// session is one experiment's engine, target and record.
type session struct {
	Setup
	examination
	engine        *load.Engine
	endpoint      transport.Endpoint
	request       *load.Request
	launched      *launched // nil unless we started the service
	tripwire      tripwire
	checkRestarts func()
	// readings has the service's timeline for each load while it is not nil.
	readings timelines
}

type timelines map[*load.Result][]observe.Reading

// newSession fails only if no load can be sent at all. rate is the highest that
// will be asked for, or zero for the closed model.
func newSession(ctx context.Context, command string, setup Setup, rate float64) (*session, error) {
	s, err := joinSession(ctx, newExamination(command, targetOf(setup.Request), setup.Sight), setup, rate)
	if err == nil {
		s.readings = timelines{}
	}
	return s, err
}

func targetOf(r scenario.Request) store.Target {
	return store.Target{Method: r.EffectiveMethod(), URL: scenario.RedactURL(r.URL), Headers: r.RedactedHeaders(), BodyBytes: len(r.Body)}
}

// joinSession is newSession for a run that may have other sessions.
func joinSession(ctx context.Context, e examination, setup Setup, rate float64) (*session, error) {
	r := setup.Request
	request, err := r.Render()
	if err != nil {
		return nil, err
	}
	s := &session{Setup: setup, examination: e, request: request, tripwire: tripwire{conditions: setup.AbortOn}, checkRestarts: func() {}}
	s.endpoint = transport.Resolve(ctx, r.URL.Hostname(), r.Port(), r.TLS())
	local := s.endpoint.Local()
	if err = s.launch(ctx, local); err == nil {
		err = s.findSubjects(ctx)
	}
	if err == nil {
		s.size(rate, local)
		s.engine, err = load.NewEngine(load.Config{Loops: s.Threads, Connections: s.Connections, NewPoller: transport.NewNative, NewDriver: h1.Drivers(s.endpoint)})
	}
	if err != nil {
		s.releaseService()
		return nil, err
	}
	if s.run.Provenance = s.provenance(ctx); s.launched == nil {
		s.checkRestarts = s.watchForRestarts(ctx)
	}
	if local && !observe.PinnedApart(r.Port()) {
		s.warn("brunt shares this machine's cores with the target, so each slows the other. For figures to plan by, use two machines, or pin the two apart with taskset")
	}
	return s, nil
}

// size fills in the default threads and connections.
func (s *session) size(rate float64, local bool) {
	if s.Threads == 0 {
		const easyRate, mostThreads = 20_000, 8 // a second, for one thread
		cores := runtime.NumCPU()
		if local {
			cores /= 2
		}
		if s.launched != nil && s.launched.Cores != nil {
			cores = runtime.NumCPU() - len(s.launched.Cores)
		}
		s.Threads = min(max(cores, 1), mostThreads)
		if rate > 0 {
			s.Threads = min(s.Threads, int(math.Ceil(rate/easyRate)))
		}
	}
	limit := load.DescriptorLimit()
	room := max(limit-min(32, limit/2)-3*s.Threads, 1)
	switch {
	case s.Connections > room:
		s.warn(fmt.Sprintf("-c %d needs more file descriptors than this process may open (%d); raise `ulimit -n`", s.Connections, limit))
	case s.Connections > 0:
	case rate > 0:
		if s.Connections = min(OpenConnections, room); room < OpenConnections/20 {
			s.warn(fmt.Sprintf("this process may open only %d files, which caps connections at %d; raise `ulimit -n` before -c", limit, room))
		}
	default:
		s.Connections = ClosedConnections
	}
	s.Threads = min(s.Threads, s.Connections)
}

// load runs plan with the session's request unless it has a flow of its own,
// and with its timeout and tripwire. watch, if not nil, may cut it short.
func (s *session) load(ctx context.Context, title string, plan load.Plan, watch func(*load.Progress) bool) *load.Result {
	if plan.NewFlow == nil {
		flow := &load.Single{Request: s.request}
		plan.NewFlow = func() load.Flow { return flow }
	}
	plan.Timeout = s.Timeout
	var stopMonitor func() []observe.Reading
	result := s.engine.Run(ctx, plan, func(p *load.Progress) bool {
		if stopMonitor == nil && p.Elapsed > 0 && len(s.subjects) > 0 && s.readings != nil && plan.Count != 1 {
			stopMonitor = s.subjects[0].Monitor(ctx, p.Elapsed)
		}
		s.Audience.Progress(title, p)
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
	s.stopped(ctx)
	return result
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

// record makes result the run's figures, judged by the SLO.
func (s *session) record(result *load.Result) {
	s.run.SetLoad(result)
	s.run.ServiceTimeline = s.readings[result]
	if len(s.SLO) > 0 {
		outcomes := result.Outcomes()
		missed := s.SLO.Missed(outcomes)
		s.run.SLO = &store.SLO{Met: len(missed) == 0 && result.OK > 0, Objective: s.SLO.String(), Missed: missed.Describe(outcomes)}
	}
	for _, warning := range warningsFor(result, s.Request.Expect, s.SLO) {
		s.warn(warning)
	}
}

// finish releases the session and returns its run.
func (s *session) finish(ctx context.Context) *store.Run {
	s.engine.Close()
	s.stopped(ctx)
	s.checkRestarts()
	s.releaseService()
	return s.run
}
