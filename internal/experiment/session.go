package experiment

import (
	"context"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// session sends loads to one service, and keeps what every kind of experiment needs to know between them.
type session struct {
	service   Service
	generator Generator
	observer  Observer
	log       *Log

	setup    Setup
	endpoint transport.Endpoint
	// maxRate is the highest that may be asked for, or zero for the closed model, which has so many users.
	maxRate float64
	users   int
	// steady says that its loads are steps, which measure a flow with pauses in its steady state.
	steady bool

	diagnoser *diagnoser
	failures  failureSampler
	abort     abortMonitor
	// closingChecks warn of what happened to the service or the machine during the session.
	closingChecks  []func()
	nextCheckpoint time.Time

	// unloaded is the target's response to one request at a time. It is nil before the preflight.
	unloaded *load.Result
	// stalledBy is the first load under which the service stopped answering, since this was last set to nil.
	stalledBy *load.Plan
	// readings has the service's timeline for each load, while it is not nil.
	readings map[*load.Result][]evidence.Reading
	// setups has how many users began the scenario's setup in each load, while it is not nil.
	setups map[*load.Result]uint64
	// answered counts the responses to all loads so far, and baselines has what each subject held after the warm-up.
	answered  uint64
	baselines []*collect.Baseline
}

// newSession has no generator yet, and a service that is neither started nor seen.
func newSession(log *Log, setup Setup, maxRate float64) *session {
	if len(setup.SLO) == 0 {
		setup.SLO = setup.Script.SLO
	}
	log.run.Unit, log.run.Seed, log.run.PauseSeconds = setup.Script.Unit, setup.Script.Seed, setup.Script.Span.Seconds()
	return &session{
		service: externalService{}, observer: blindObserver{}, log: log,
		setup: setup, maxRate: maxRate, steady: true,
		diagnoser: newDiagnoser(log, setup.Observe.Src), abort: abortMonitor{conditions: setup.AbortOn},
	}
}

// openSession begins a command's run. It fails only if no load can be sent at all.
func openSession(ctx context.Context, command string, setup Setup, maxRate float64) (*session, error) {
	s := newSession(newLog(command, targetOf(setup.Script), setup.Reporter), setup, maxRate)
	s.keepDetails()
	return s, s.open(ctx)
}

// keepDetails has the session remember what a run stores of a load besides its result.
func (s *session) keepDetails() {
	s.readings, s.setups = map[*load.Result][]evidence.Reading{}, map[*load.Result]uint64{}
}

// open connects the session to the real service, and starts that if it is ours.
func (s *session) open(ctx context.Context) error {
	scenario := s.setup.Script
	direct := scenario.Request
	// The service's own pages are not asked for as a proxy would want, and one that we start is reached without any.
	direct.Dialing.AlwaysTunnel = true
	if s.setup.Launch.isSet() {
		direct.Dialing.Proxy = nil
	}
	s.endpoint = scenario.Endpoint(ctx, direct)
	s.closingChecks = append(s.closingChecks, watchForSteal(s.log))
	if others := scenario.OtherHosts(); others != nil {
		const text = "Besides %s, the scenario sends to %s."
		s.log.say(text, scenario.Request.URL.Host, strings.Join(others, ", "))
		s.log.note(text, scenario.Request.URL.Host, strings.Join(others, ", "))
	}
	if scenario.Unlisted {
		s.log.note("Only the first %d steps and flows have results of their own; the rest count in the whole.",
			load.MaxGroups)
	}
	if err := s.openCollaborators(ctx); err != nil {
		s.service.Close()
		s.setup.Observe.closeDatabases()
		return err
	}
	s.log.run.Provenance = provenanceOf(ctx, &s.setup, s.process(), s.isObserved())
	if s.process() == nil {
		s.closingChecks = append(s.closingChecks, watchForRestarts(ctx, s.observer.Subjects(), s.log))
	}
	if sendsFromHere(&s.setup, s.log) && s.endpoint.Local() && !proc.PinnedApart(scenario.Request.Port()) {
		s.log.warn(store.Routine, "brunt shares this machine's cores with the target, so each slows the other. "+
			"For results to plan by, use two machines, or pin the two apart with taskset")
	}
	return nil
}

func (s *session) openCollaborators(ctx context.Context) (err error) {
	if err := s.setup.shareEvenly(s.log); err != nil {
		return err
	}
	// The databases come first, so that a mistake in an address costs no build and no load.
	if !s.setup.NoObserve {
		if err := s.setup.Observe.openDatabases(ctx, s.log); err != nil {
			return err
		}
	}
	var serviceCores []int
	if s.setup.Launch.isSet() {
		started, err := newProcess(ctx, &s.setup, s.endpoint, s.log)
		if err != nil {
			return err
		}
		s.service = started
		if started.built != nil {
			s.diagnoser.addRoot(started.built.ModuleDir)
		}
		if err := started.Start(ctx); err != nil {
			return err
		}
		serviceCores = started.running.Cores
	}
	if !s.setup.NoObserve {
		s.observer = &liveObserver{setup: &s.setup, endpoint: s.endpoint, process: s.process(), log: s.log}
	}
	if err := s.observer.Attach(ctx); err != nil {
		return err
	}
	s.setup.chooseThreads(s.maxRate, s.endpoint.Local(), serviceCores)
	s.users = s.setup.chooseConnections(s.maxRate, s.log)
	s.generator, err = openGenerator(ctx, &s.setup, s.maxRate)
	return err
}

// process is nil unless brunt started the service as one.
func (s *session) process() *process {
	started, _ := s.service.(*process)
	return started
}

func (s *session) isObserved() bool { return len(s.observer.Subjects()) > 0 }

func (s *session) objective() objective {
	return objective{whole: s.setup.SLO, groups: s.setup.Script.Groups}
}

// secrets returns a new set of those that the user gave to the load and to the service.
func (s *session) secrets() *redact.Secrets {
	if started := s.process(); started != nil {
		return started.secrets()
	}
	return s.setup.secrets()
}

// load plays plan with the script's usual flows.
func (s *session) load(
	ctx context.Context, title string, plan load.Plan, watch func(*load.Progress) bool,
) *load.Result {
	asked, scenario := plan, s.setup.Script
	plan.Poisson, plan.Seed = scenario.Poisson, scenario.Seed
	if s.steady && scenario.Span > 0 {
		plan.SkipPauses, plan.Steady = !plan.Open(), plan.Open()
	}
	if plan.Steady {
		plan.Warmup += s.rampTime()
	}
	stall := stallMonitor{timeout: s.setup.Timeout}
	result, _ := s.play(ctx, title, plan, script.PlayOptions{}, func(p *load.Progress) bool {
		if stall.check(p) && s.stalledBy == nil {
			s.stalledBy = &asked
		}
		return watch == nil || watch(p)
	})
	return result
}

// rampTime is how long a step runs before all of a flow's steps have their rate.
func (s *session) rampTime() time.Duration {
	return wholeTicks(min(s.setup.Script.Span, maxStepLength))
}

// play runs plan with the session's timeout and abort conditions. watch, if not nil, may cut it short.
func (s *session) play(
	ctx context.Context, title string, plan load.Plan, playOptions script.PlayOptions, watch func(*load.Progress) bool,
) (*load.Result, []script.Exchange) {
	plan.Timeout, plan.AllowDegraded = s.setup.Timeout, s.setup.AllowDegraded
	isMonitored := s.readings != nil && s.isObserved() && plan.Count != 1
	setupsBefore := s.setup.Script.Setups()
	var stopMonitor func() []evidence.Reading
	result, exchanges := s.generator.Play(ctx, plan, playOptions, func(p *load.Progress) bool {
		if p.Elapsed <= 0 {
			setupsBefore = s.setup.Script.Setups()
		} else if isMonitored && stopMonitor == nil {
			stopMonitor = s.observer.Subjects()[0].Monitor(ctx, p.Elapsed)
		}
		s.tick(ctx, title, p)
		return (watch == nil || watch(p)) && s.log.stop == ""
	})
	if stopMonitor != nil {
		s.readings[result] = stopMonitor()
	}
	if s.setups != nil && plan.Count != 1 {
		s.setups[result] = s.setup.Script.Setups() - setupsBefore
	}
	blameTightestWorker(&s.setup, result)
	s.checkGenerator(ctx, result)
	return result, exchanges
}

func (s *session) tick(ctx context.Context, title string, p *load.Progress) {
	s.log.reporter.Progress(title, p)
	s.checkpointLoad(p)
	s.answered += p.Recent.Responses()
	s.log.run.Succeeded = s.log.run.Succeeded || p.Recent.OK > 0
	if s.stopped(ctx) {
		return
	}
	if alarm := s.abort.check(p.Recent); alarm != "" {
		s.log.halt(store.Aborted, "stopped early by --abort-on: %s", alarm)
	}
}

// checkGenerator stops the session if a load lost a worker, or used up a feed that later loads would need.
func (s *session) checkGenerator(ctx context.Context, result *load.Result) {
	if s.stopped(ctx) {
		return
	}
	if lost := result.Lost(); lost != "" {
		s.log.run.LimitedBy = load.ByGenerator
		s.log.halt(store.LostWorker, "%s", lost)
		return
	}
	feed := s.setup.Script.RanOut()
	if feed == "" {
		return
	}
	whose := ""
	if s.setup.Fleet != nil {
		whose = "a worker's share of "
	}
	s.log.warn(store.EarlyStop, "%sthe feed %s ran out, which ended the load", whose, feed)
	if s.steady {
		s.log.stop = store.Failed
	}
}

// stopped reports whether the experiment must send nothing more.
func (s *session) stopped(ctx context.Context) bool {
	if ctx.Err() != nil {
		s.log.stop = store.Interrupted
	} else if s.service.Death() != "" {
		s.log.stop = store.Crashed
	}
	return s.log.stop != ""
}

// checkpointLoad keeps what workers have measured. It takes little of a long run's time.
func (s *session) checkpointLoad(p *load.Progress) {
	const every = 2 * time.Second
	if s.setup.Checkpoint == nil || p.SoFar == nil || p.Elapsed < time.Second || time.Now().Before(s.nextCheckpoint) {
		return
	}
	began, partial := time.Now(), *s.log.run
	partial.SetLoad(p.SoFar())
	saveCheckpoint(partial, store.Unfinished, s)
	s.nextCheckpoint = time.Now().Add(max(every, 50*time.Since(began)))
}

// saveCheckpoint stores a run as it stands, without its files or the secrets of any of its sessions.
func saveCheckpoint(run store.Run, stopped store.StopReason, sessions ...*session) {
	save := sessions[0].setup.Checkpoint
	if save == nil {
		return
	}
	run.Stopped, run.Files = stopped, nil
	for _, s := range sessions {
		s.secrets().Scrub(&run)
	}
	save(&run)
}

// finish releases the session and returns its run.
func (s *session) finish(ctx context.Context) *store.Run {
	s.generator.Close()
	s.stopped(ctx)
	for _, check := range s.closingChecks {
		check()
	}
	s.recordReplay()
	run := s.log.run
	if len(s.setup.Script.Chaos.Windows) > 0 && run.Faults == nil && run.BreakingPoints == nil {
		s.log.note("The scenario's proxies ran with no fault: those are for `brunt run` and `brunt find --by faults`.")
	}
	s.service.Close()
	s.observer.Disconnect()
	return s.log.finish(s.secrets())
}

func wholeTicks(d time.Duration) time.Duration { return (d + load.Tick - 1).Truncate(load.Tick) }
