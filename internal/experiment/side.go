package experiment

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// resetWithin bounds --before-trial.
const resetWithin = 5 * time.Minute

// side is a service that is tried again and again. One that we start has a new
// process for each trial, so that no trial inherits another's heap or luck.
type side struct {
	*finder
	trials Trials
}

// openSide leaves a service that it starts running.
func openSide(ctx context.Context, e examination, setup Setup, trials Trials) (*side, error) {
	s := &side{&finder{session: &session{Setup: setup}, Search: Search{MaxRate: trials.MaxRate}}, trials}
	err := s.reset(ctx)
	if err == nil {
		s.session, err = joinSession(ctx, e, setup, trials.MaxRate)
	}
	return s, err
}

// errReset marks a failure of --before-trial, which is no variant's fault.
var errReset = errors.New("--before-trial failed")

func (s *side) reset(ctx context.Context) error {
	before := s.trials.Before
	if len(before.Args) == 0 {
		return nil
	}
	output, err := target.Run(ctx, target.Command{Args: before.Args, Env: before.Env}, resetWithin)
	if err == nil {
		return nil
	}
	secrets := s.secrets()
	secrets.AddArguments(before.Args)
	secrets.AddEnvironment(before.Env)
	output = strings.TrimSpace(secrets.Text(output))
	return fmt.Errorf("%w: %w\n%s", errReset, err, output[max(len(output)-1000, 0):])
}

// ready resets the state, and starts the service if it is ours. Call rest afterwards.
func (s *side) ready(ctx context.Context) error {
	if s.rest(); s.launched != nil || len(s.trials.Before.Args) > 0 {
		s.engine.Forget()
	}
	if err := s.reset(ctx); err != nil || s.launched == nil {
		return err
	}
	if err := s.startService(ctx); err != nil {
		return err
	}
	return s.findSubjects(ctx)
}

func (s *side) rest() {
	s.engine.Trim(0)
	s.stopService()
	// A database can't be dropped or copied while brunt is connected to it.
	if len(s.trials.Before.Args) > 0 {
		s.Sight.closeDatabases()
	}
}

// fail ends the experiment. Only the error's first line is kept, since the rest
// is a program's output.
func (s *side) fail(ctx context.Context, err error) {
	if !s.stopped(ctx) {
		cause, output, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
		if s.run.Stopped = store.Failed; output != "" {
			s.Audience.Say(err.Error())
		}
		s.warn("the trials ended early: " + cause)
	}
}

// trial returns nil if the experiment must end.
func (s *side) trial(ctx context.Context, title string, p parts) *trialled {
	defer s.rest()
	if err := s.ready(ctx); err != nil {
		s.fail(ctx, err)
		return nil
	}
	if t := s.measure(ctx, title, p); !s.stopped(ctx) {
		return t
	}
	return nil
}
