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

// Cue says what a plan's flows are. The zero value is the script's usual ones.
type Cue struct {
	// Rehearsal, from 1, is a flow to play without its pauses or more than a few turns of a loop.
	Rehearsal int
	// Probes is for a script that is held.
	Probes Probes
}

// NewPlayer may ask the service for its gRPC methods. If that fails to answer, the error is an Unreachable.
func (s *Script) NewPlayer(ctx context.Context, sizes Sizes) (*Player, error) {
	engine, err := load.NewEngine(load.Config{Loops: sizes.Loops, Connections: sizes.Connections, NewPoller: transport.NewNative, NewDrivers: s.Drivers(ctx, sizes.HTTP2)})
	if err != nil {
		return nil, Unreachable{load.Local, err.Error()}
	}
	err = s.Prepare(func(r load.Request) load.Completion {
		_, answer := engine.Ask(ctx, r, sizes.Timeout)
		return answer
	})
	if engine.Trim(0); err != nil {
		engine.Close()
		return nil, err
	}
	return &Player{engine, s}, nil
}

// Stage makes plan ready to run. Call end afterwards: it returns the requests of a rehearsal.
func (p *Player) Stage(plan load.Plan, cue Cue) (_ load.Plan, end func() []Exchange) {
	var exchanges []Exchange
	s, stop := p.script, func() {}
	switch plan.NewFlow, plan.Share = s.NewFlow, s.share; {
	case cue.Rehearsal > 0 && cue.Rehearsal <= len(s.flows):
		plan.NewFlow = func(loop int) load.Flow {
			r := s.newRunner(&s.seats[loop], nil)
			r.only, r.watch = s.flows[cue.Rehearsal-1], func(e Exchange) { exchanges = append(exchanges, e) }
			return r
		}
	case s.holding != nil:
		plan.NewFlow = s.holding.flows(cue.Probes)
	case s.Replay != nil:
		plan, stop = s.Replay.Feed(plan)
	}
	return plan, func() []Exchange {
		stop()
		return exchanges
	}
}

// Play is load.Engine.Run with the script's flows.
func (p *Player) Play(ctx context.Context, plan load.Plan, cue Cue, watch func(*load.Progress) bool) (*load.Result, []Exchange) {
	plan, end := p.Stage(plan, cue)
	result := p.Run(ctx, plan, watch)
	return result, end()
}

// Forget has every user set up again, as for a service that has restarted.
func (p *Player) Forget() {
	for i := range p.script.seats {
		for _, m := range p.script.seats[i].idle {
			m.ready, m.jar = false, nil
		}
	}
}
