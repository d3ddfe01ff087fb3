package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// play is one plan under way on the workers.
type play struct {
	*Job
	workers   []*remoteWorker
	progress  []workerProgress
	results   []load.WorkerResult
	merger    *load.Merger
	origin    time.Time
	delta     load.StatsDelta
	exchanges []script.Exchange
	ordering  sync.WaitGroup

	draining, exhausted bool
}

// workerProgress is how far a worker has got.
type workerProgress struct {
	unmerged []event
	reached  int // the last tick that it has reported
	over     bool
}

// Play is script.Player's. If a worker is lost, the others are drained, and the result names it.
func (j *Job) Play(
	ctx context.Context, plan load.Plan, options script.PlayOptions, watch func(*load.Progress) bool,
) (*load.Result, []script.Exchange) {
	p := j.stage(ctx, plan, options)
	defer p.ordering.Wait()
	cutShort, interrupt := false, ctx.Done()
	if ctx.Err() != nil || p.someLost() {
		for i := range p.progress {
			p.progress[i].over, p.results[i].StoppedAfter = true, new(time.Nanosecond)
		}
		p.merger.Stop(0)
	} else {
		p.start(plan)
	}
	for going := true; going; {
		going = p.gather()
		for p.tickIsWhole() {
			p.mergeUpTo(p.merger.Tick() + 1)
			if progress := p.merger.EndTick(); watch != nil && !watch(progress) && !p.draining {
				cutShort = true
				p.drain()
			}
		}
		// Once any has ended, the load is not what was asked.
		if p.someLost() || p.exhausted {
			p.drain()
		}
		if going {
			select {
			case <-j.fleet.changed:
				time.Sleep(time.Millisecond) // the others' events are close behind
			case <-interrupt:
				interrupt = nil
				p.command(abandon)
			}
		}
	}
	p.mergeUpTo(math.MaxInt)
	p.someLost()
	result := p.merger.Finish()
	result.CutShort, result.Interrupted = cutShort, ctx.Err() != nil
	return result, p.exchanges
}

func (j *Job) stage(ctx context.Context, plan load.Plan, options script.PlayOptions) *play {
	p, whole := &play{Job: j, workers: j.fleet.workers}, plan
	if replay := j.script.Replay; replay != nil && options.DryRunFlow == 0 {
		whole = replay.Shape(plan)
	}
	if !whole.Open() { // those with no user have no part
		n := uint64(min(len(p.workers), plan.Users))
		if plan.Count > 0 {
			n = min(n, plan.Count)
		}
		p.workers = p.workers[:n]
	}
	each(p.workers, func(_ int, m *remoteWorker) {
		if _, err := m.ask(ctx, command{Verb: stage, Job: j.number, Plan: plan, Options: options},
			readyWithin); err != nil && ctx.Err() == nil {
			m.lose(err)
		} else if err == nil {
			m.sync()
		}
	})
	for _, m := range p.workers {
		p.results = append(p.results, load.WorkerResult{Name: m.Name, Region: m.Region, ClockError: m.clockError})
	}
	p.merger = load.NewMerger(whole, p.results)
	p.progress = slices.Repeat([]workerProgress{{reached: p.merger.Tick()}}, len(p.workers))
	return p
}

// start names a moment that is far enough off for the command to reach all.
func (p *play) start(plan load.Plan) {
	lead := 10 * time.Millisecond
	for _, m := range p.workers {
		lead = max(lead, 10*time.Millisecond+4*m.clockError)
	}
	at := time.Now().Add(lead + time.Duration(len(p.workers))*200*time.Microsecond)
	p.origin = at.Add(plan.Warmup)
	if plan.Began != nil {
		plan.Began(p.origin)
	}
	each(p.workers, func(_ int, m *remoteWorker) { m.tell(command{Verb: start, At: at.Sub(m.epoch)}) })
}

func (p *play) drain() {
	if !p.draining {
		p.draining = true
		p.command(drain)
	}
}

func (p *play) command(v verb) {
	for i, m := range p.workers {
		if !p.progress[i].over {
			p.ordering.Go(func() { m.tell(command{Verb: v}) })
		}
	}
}

// someLost counts only those whose part was not yet whole.
func (p *play) someLost() (some bool) {
	for i, m := range p.workers {
		isNotRunning := p.progress[i].over || p.origin.IsZero()
		if r := &p.results[i]; m.ctx.Err() != nil && r.Loops == 0 && isNotRunning {
			r.Lost, some = context.Cause(m.ctx).Error(), true
		}
	}
	return some
}

var errDamaged = errors.New("its statistics arrived corrupt")

// gather reports whether any worker has more to tell.
func (p *play) gather() (going bool) {
	for i, m := range p.workers {
		worker := &p.progress[i]
		if worker.over {
			continue
		}
		worker.over = m.ctx.Err() != nil // before the reading, so that nothing is left behind
		worker.unmerged = m.read(worker.unmerged)
		if n := len(worker.unmerged); n > 0 && worker.unmerged[n-1].kind == endingEvent {
			p.end(i, worker.unmerged[n-1].body)
			worker.unmerged, worker.over = worker.unmerged[:n-1], true
		}
		if n := len(worker.unmerged); n > 0 &&
			worker.unmerged[n-1].tick > int((time.Since(p.origin)+time.Minute)/load.Tick) {
			m.lose(errDamaged)
			worker.unmerged = nil
		} else if n > 0 {
			worker.reached = worker.unmerged[n-1].tick
		}
		going = going || !worker.over
	}
	return going
}

func (p *play) end(i int, body []byte) {
	var e ending
	if json.Unmarshal(body, &e) != nil {
		p.workers[i].lose(errDamaged)
		return
	}
	p.results[i].Effort, p.idle[i], p.exchanges = e.Effort, e.Idle, append(p.exchanges, e.Exchanges...)
	p.script.Absorb(e.EndState)
}

// tickIsWhole reports whether all have told of the next tick, and some went on past its end.
func (p *play) tickIsWhole() (passed bool) {
	next := p.merger.Tick() + 1
	for _, worker := range p.progress {
		if !worker.over && worker.reached < next {
			return false
		}
		passed = passed || !worker.over || worker.reached > next
	}
	return passed
}

func (p *play) mergeUpTo(tick int) {
	for i := range p.progress {
		worker := &p.progress[i]
		for ; len(worker.unmerged) > 0 && worker.unmerged[0].tick <= tick; worker.unmerged = worker.unmerged[1:] {
			if p.delta.Decode(worker.unmerged[0].body) != nil {
				p.workers[i].lose(errDamaged)
				p.results[i].Effort = load.Effort{}
				continue
			}
			p.exhausted = p.exhausted || p.delta.Exhausted()
			p.merger.Add(i, &p.delta)
		}
	}
}
