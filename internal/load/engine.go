package load

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Config is what stays the same from run to run.
type Config struct {
	Loops       int // lowered to Connections if it is more
	Connections int // the limit on each driver's open connections, over all loops
	NewPoller   func() (transport.Poller, error)
	NewDrivers  []func(Host) Driver // by Request.Via
}

// Engine runs plans one after another, and keeps its connections between them.
// It is not safe for concurrent use.
type Engine struct {
	loops       []*loop
	connections int
	command     atomic.Int32
	mayRelease  atomic.Bool
	posted      chan *StatsDelta
}

// NewEngine returns an engine with no connections yet. Close it after use.
func NewEngine(config Config) (*Engine, error) {
	loops := min(config.Loops, config.Connections)
	e := &Engine{connections: config.Connections, posted: make(chan *StatsDelta, loops)}
	for i := range loops {
		poller, err := config.NewPoller()
		if err != nil {
			e.Close()
			return nil, err
		}
		l := &loop{poller: poller, command: &e.command, mayRelease: &e.mayRelease, outbox: newOutbox(i, e.posted)}
		host := Host{Poller: poller, Loop: i, Connections: int(share(uint64(config.Connections), i, loops)), loop: l}
		for _, newDriver := range config.NewDrivers {
			l.lanes = append(l.lanes, lane{Driver: newDriver(host)})
		}
		l.lanes = append(l.lanes, lane{Driver: exchanges{host}})
		e.loops = append(e.loops, l)
	}
	// With no P to spare, the runtime would take a loop's each time it sleeps.
	if runtime.GOMAXPROCS(0) <= loops {
		runtime.GOMAXPROCS(loops + 1)
	}
	return e, nil
}

// Run carries out plan. It gives watch, if not nil, the progress at each Tick;
// when watch returns false no more flows start, and those under way are
// drained. When ctx ends, they are cut off as unfinished.
func (e *Engine) Run(ctx context.Context, plan Plan, watch func(*Progress) bool) *Result {
	e.command.Store(carryOn)
	e.mayRelease.Store(false)
	plan = plan.forLoop()
	c := newCollector(plan, len(e.loops), e.connections)
	// The head start keeps the loops' own setting up out of the first latency.
	const headStart = time.Millisecond
	if plan.At.IsZero() {
		plan.At = time.Now().Add(headStart)
	}
	c.origin = transport.Now() + time.Until(plan.At) + plan.Warmup
	if plan.Began != nil {
		plan.Began(plan.At.Add(plan.Warmup))
	}
	for _, l := range e.loops {
		go l.run(plan, c.origin, len(e.loops))
	}
	for interrupt := ctx.Done(); c.running > 0; {
		select {
		case <-interrupt:
			interrupt, c.result.Interrupted = nil, true
			e.sendCommand(abandon, c)
		case b := <-e.posted:
			ticked := c.take(b)
			if c.result.Exhausted && e.command.Load() == carryOn {
				e.sendCommand(drain, c)
			}
			b.reset()
			e.loops[b.loop].spare <- b
			if ticked {
				c.relay(c.tick)
				if watch != nil && !watch(c.progress()) && e.command.Load() == carryOn {
					c.result.CutShort = true
					e.sendCommand(drain, c)
				}
				atRisk := int64(c.result.NotOK()) + c.outstanding()
				e.mayRelease.Store(c.result.CutShort || atRisk < int64(plan.ErrorBudget))
				c.recent.Reset()
			}
		}
	}
	c.relay(c.tick + 1)
	c.result.Sample = commonestFailure(e.loops)
	return c.finish()
}

func (e *Engine) sendCommand(o loopCommand, c *collector) {
	c.stoppedAt = min(c.stoppedAt, transport.Now())
	e.command.Store(o)
	for _, l := range e.loops {
		l.poller.Wake()
	}
}

// Ask sends one request, and returns how it ended, with a copy of its response.
func (e *Engine) Ask(ctx context.Context, request Request, timeout time.Duration) (*Result, Completion) {
	request.Capture = WholeResponse
	flow := &probeFlow{request: &request}
	return e.Run(ctx, Plan{Users: 1, Count: 1, Timeout: timeout, NewFlow: func(int) Flow { return flow }},
		nil), flow.answer
}

// Idle is how many connections are being kept for the next plan.
func (e *Engine) Idle() (n int) {
	for _, l := range e.loops {
		for _, lane := range l.lanes {
			n += lane.Idle()
		}
	}
	return n
}

// Trim closes idle connections until at most about keep are left.
func (e *Engine) Trim(keep int) {
	for _, l := range e.loops {
		for _, lane := range l.lanes {
			lane.Trim((keep + len(e.loops) - 1) / len(e.loops))
		}
	}
}

// Close drops all connections. It may be called again.
func (e *Engine) Close() {
	e.Trim(0)
	for _, l := range e.loops {
		l.poller.Close()
	}
	e.loops = nil
}
