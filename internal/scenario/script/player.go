package script

import (
	"context"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Sizes is what a Player is made with.
type Sizes struct {
	Loops, Connections int
	HTTP2              h2.Options
	Timeout            time.Duration // of what it must ask the service first
}

// Player is a script on an engine of its own.
type Player struct {
	*load.Engine
	script *Script
}

// PlayOptions says what a plan's flows are. The zero value is the script's usual ones.
type PlayOptions struct {
	// DryRunFlow, from 1, is a flow to play without its pauses or more than a few turns of a loop.
	DryRunFlow int
	// Force, from 1, is a side of a branch that the dry run must take. See Script.DryRuns.
	Force int `json:",omitempty"`
	// Probes is for a script that is held.
	Probes Probes
}

// NewPlayer may ask the service for its gRPC methods. If that fails to answer, the error is an Unreachable.
func (s *Script) NewPlayer(ctx context.Context, sizes Sizes) (*Player, error) {
	engine, err := load.NewEngine(load.Config{
		Loops:       sizes.Loops,
		Connections: sizes.Connections,
		NewPoller:   transport.NewNative,
		NewDrivers:  s.Drivers(ctx, sizes.HTTP2),
	})
	if err != nil {
		return nil, Unreachable{load.Local, err.Error()}
	}
	err = s.Prepare(func(r load.Request) load.Completion {
		_, answer := engine.Ask(ctx, r, sizes.Timeout)
		return answer
	})
	engine.Trim(0)
	if err != nil {
		engine.Close()
		return nil, err
	}
	return &Player{engine, s}, nil
}

// Stage makes plan ready to run. Call end afterwards: it returns the requests of a dry run.
func (p *Player) Stage(plan load.Plan, options PlayOptions) (_ load.Plan, end func() []Exchange) {
	s, stop := p.script, func() {}
	watched := new(dryRunState)
	plan.NewFlow = s.NewFlow
	plan.Share = s.share
	s.users.open = plan.Open()
	s.users.timeout = plan.Timeout
	switch {
	case options.DryRunFlow > 0 && options.DryRunFlow <= len(s.flows):
		if options.Force > 0 && options.Force <= len(s.sides) {
			watched.target = s.sides[options.Force-1]
		}
		plan.NewFlow = func(loop int) load.Flow {
			r := s.newRunner(loop, nil)
			r.only = s.flows[options.DryRunFlow-1]
			r.dryRun = watched
			return r
		}
	case s.hold != nil:
		plan.NewFlow = s.hold.flows(options.Probes)
	case s.Replay != nil:
		plan, stop = s.Replay.Feed(plan)
	}
	return plan, func() []Exchange {
		stop()
		return watched.exchanges
	}
}

// Play is load.Engine.Run with the script's flows.
func (p *Player) Play(
	ctx context.Context, plan load.Plan, options PlayOptions, watch func(*load.Progress) bool,
) (*load.Result, []Exchange) {
	plan, end := p.Stage(plan, options)
	result := p.Run(ctx, plan, watch)
	return result, end()
}

// Forget has every user set up again, as for a service that has restarted.
func (p *Player) Forget() { p.script.users.forget() }
