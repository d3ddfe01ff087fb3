package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Trials is the settings that ab and tune share. A zero field takes its default.
type Trials struct {
	Goal    store.Metric
	Rate    float64       // of the figures other than capacity
	MaxRate float64       // never gone above
	Length  time.Duration // of each part of a trial
	// Before resets the service's state for a trial of A, and of B.
	Before [2]shell.Command
}

// DefaultLength is short, since the closer two trials are, the more of the machine's noise they share.
const DefaultLength = 500 * time.Millisecond

// resetWithin bounds --before-trial.
const resetWithin = 5 * time.Minute

// SideVariable tells --before-trial which side's trial is next.
const SideVariable = "BRUNT_SIDE"

var sideNames = [2]string{"A", "B"}

func (t Trials) withDefaults() Trials {
	if t.Goal == "" && t.Rate > 0 {
		t.Goal = store.MetricP99
	}
	t.Goal = cmp.Or(t.Goal, store.MetricCapacity)
	t.Length = cmp.Or(t.Length, DefaultLength)
	t.MaxRate = cmp.Or(t.MaxRate, DefaultMaxRate)
	return t
}

// trialPlan says what a trial measures.
type trialPlan struct {
	capacity bool
	rate     float64 // for the other figures; at zero, they are those at its capacity
	// brief says that those figures decide nothing, so their step is not stretched to gather samples.
	brief bool
}

// trialResult is a trial with all that it showed.
type trialResult struct {
	store.Trial
	result      *load.Result // the last
	limit       load.Limit   // of ours, that kept it from its capacity
	why         string
	atCeiling   bool
	missed      string  // of the SLO, at the fixed rate
	collections float64 // while it was measured
	usage       collect.Usage
	// stalledBy, unless it is nil, is a load under which the service stopped answering.
	stalledBy *load.Plan
	// outOfTime says that its side's deadline ended it, so its capacity is not known.
	outOfTime bool
}

// side is a service that is tried again and again. One that we start has a new process for each trial, so that no trial
// inherits another's heap or luck.
type side struct {
	session *session
	trials  Trials
	// deadline, unless it is zero, is when a trial gives up on finding a rate that holds.
	deadline time.Time
	lastLoad
}

// lastLoad is what a trial learns for the next one of the same service and settings to start from.
type lastLoad struct {
	// busyUsers is how many users kept the service busy.
	busyUsers int
	// lastPeak is what the service got through under a ceiling.
	lastPeak float64
}

// openSide leaves a service that it starts running. name is one of sideNames.
func openSide(ctx context.Context, log *Log, setup Setup, trials Trials, name string) (*side, error) {
	s := &side{session: newSession(log, setup, trials.MaxRate), trials: trials}
	if err := s.reset(ctx, name); err != nil {
		return nil, err
	}
	return s, s.session.open(ctx)
}

// errReset marks a failure of --before-trial, which is no variant's fault.
var errReset = errors.New("--before-trial failed")

func (s *side) reset(ctx context.Context, name string) error {
	const maxShown = 1000
	before := s.trials.Before[slices.Index(sideNames[:], name)]
	if len(before.Args) == 0 {
		return nil
	}
	command := target.Command{Args: before.Args, Env: append([]string{SideVariable + "=" + name}, before.Env...)}
	output, err := target.Run(ctx, command, resetWithin)
	if err == nil {
		return nil
	}
	secrets := s.session.secrets()
	secrets.AddArguments(before.Args)
	secrets.AddEnvironment(before.Env)
	output = strings.TrimSpace(secrets.Text(output))
	return fmt.Errorf("%w: %w\n%s", errReset, err, output[max(len(output)-maxShown, 0):])
}

// prepare resets the state, and starts the service if it is ours. Call rest afterwards.
func (s *side) prepare(ctx context.Context, name string) error {
	service := s.session.service
	s.rest()
	if service.IsManaged() || len(s.trials.Before[0].Args) > 0 {
		s.session.generator.Forget()
	}
	if err := s.reset(ctx, name); err != nil || !service.IsManaged() {
		return err
	}
	if err := service.Start(ctx); err != nil {
		return err
	}
	return s.session.observer.Attach(ctx)
}

// rest leaves the machine to the other side.
func (s *side) rest() {
	s.session.generator.Trim(0)
	s.session.service.Stop()
	// A database can't be dropped or copied while brunt is connected to it.
	if len(s.trials.Before[0].Args) > 0 {
		s.session.observer.Disconnect()
	}
}

// fail ends the experiment. Only the error's first line is stored, since the rest is a program's output.
func (s *side) fail(ctx context.Context, err error) {
	if s.session.stopped(ctx) {
		return
	}
	cause, output, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	if output != "" {
		s.session.log.say("%s", err)
	}
	s.session.log.halt(store.Failed, "the trials ended early: %s", cause)
}

// trial prepares the service and measures it. It returns nil if the experiment must end.
func (s *side) trial(ctx context.Context, name, title string, plan trialPlan) *trialResult {
	defer s.rest()
	if err := s.prepare(ctx, name); err != nil {
		s.fail(ctx, err)
		return nil
	}
	t := s.measure(ctx, title, plan)
	if s.session.stopped(ctx) {
		return nil
	}
	return t
}

// checkMeasurable keeps a verdict from resting on a figure that will be missing.
func (s *side) checkMeasurable(ctx context.Context, needs func(store.Metric) bool) error {
	usage := s.session.observer.Usage(ctx, true)
	switch {
	case (needs(store.MetricCPU) || needs(store.MetricMemory)) && usage.RSSBytes == 0:
		return errors.New("the service's CPU and memory can't be seen; they need kit/probe, --metrics, or a service that brunt starts on Linux")
	case needs(store.MetricAlloc) && usage.AllocatedBytes == 0:
		return errors.New("the service's allocation can't be seen; it needs --build, net/http/pprof or kit/probe")
	}
	return nil
}
