package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// InputError is an error in what the user asked for.
type InputError struct{ error }

var (
	errReleased = errors.New("the coordinator has finished")
	errOrphaned = fmt.Errorf("it heard nothing from the coordinator for %s, and stopped its load",
		abandonAfter)
	errStopped           = errors.New("it was told to stop")
	errUnexpectedCommand = errors.New("unexpected command for this worker's state")
)

// maxJobs is more than the two sides of an ab.
const maxJobs = 8

// lastHeard is safe for concurrent use.
type lastHeard struct{ at atomic.Pointer[time.Time] }

func (h *lastHeard) now()                 { h.at.Store(new(time.Now())) }
func (h *lastHeard) since() time.Duration { return time.Since(*h.at.Load()) }

// lease is a worker's part in one run.
type lease struct {
	*serving
	run     string
	ctx     context.Context // ends when it must send no more load
	quit    context.CancelCauseFunc
	over    chan struct{}
	heard   lastHeard
	playing sync.WaitGroup

	obeying sync.Mutex
	bundle  []byte // guarded by obeying, as are jobs and staged
	jobs    map[int]openJob
	staged  *activePlan // the latest

	telling sync.Mutex
	told    uint64 // guarded by telling
}

type openJob struct {
	Player
	script *script.Script
}

// activePlan is one plan.
type activePlan struct {
	openJob
	plan            load.Plan
	end             func() []script.Exchange
	abandon         context.CancelFunc // nil until it has started
	draining, ended atomic.Bool
}

func newLease(s *serving, run string) *lease {
	e := &lease{serving: s, run: run, over: make(chan struct{}), jobs: map[int]openJob{}}
	e.ctx, e.quit = context.WithCancelCause(context.Background())
	e.heard.now()
	return e
}

// last keeps up the heartbeat until the lease ends, and returns why it did.
func (e *lease) last(process context.Context) error {
	// The load must stop in time even if a send to NATS is stuck.
	go func() {
		for e.ctx.Err() == nil {
			select {
			case <-time.After(abandonAfter - e.heard.since()):
				if e.heard.since() >= abandonAfter {
					e.quit(errOrphaned)
				}
			case <-process.Done():
				e.quit(errStopped)
			case <-e.ctx.Done():
			}
		}
	}()
	for e.ctx.Err() == nil {
		select {
		case <-time.After(heartbeat):
			e.tell(aliveEvent, 0, nil)
		case <-e.ctx.Done():
		}
	}
	e.obeying.Lock()
	defer e.obeying.Unlock()
	e.playing.Wait()
	if e.staged != nil && e.staged.abandon == nil {
		e.staged.end()
	}
	for _, job := range e.jobs {
		job.Close()
	}
	e.tell(quitEvent, 0, []byte(context.Cause(e.ctx).Error()))
	e.jobs, e.staged, e.bundle = nil, nil, nil
	go debug.FreeOSMemory()
	return context.Cause(e.ctx)
}

// tell ignores errors: the gap in the numbers shows them.
func (e *lease) tell(kind eventKind, tick int, body []byte) {
	e.telling.Lock()
	defer e.telling.Unlock()
	send := func(n event) {
		e.told++
		n.number = e.told
		e.conn.Publish(eventSubject(e.run, e.presence.ID), n.encode())
	}
	for maxPiece := max(int(e.conn.MaxPayload())-eventHead, 1); len(body) > maxPiece; body = body[maxPiece:] {
		send(event{kind: pieceEvent, body: body[:maxPiece]})
	}
	send(event{kind: kind, tick: tick, body: body})
}

// obey returns how many connections are idle, after a trim.
func (e *lease) obey(o command) (idle int, err error) {
	e.obeying.Lock()
	defer e.obeying.Unlock()
	job, known := e.jobs[o.Job]
	p := e.staged
	started := p != nil && p.abandon != nil
	switch {
	case e.ctx.Err() != nil:
		return 0, context.Cause(e.ctx)
	case o.Verb == clock:
	case o.Verb == drain && started:
		p.draining.Store(true)
	case o.Verb == abandon && started:
		p.abandon()
	case o.Verb == start && p != nil && !started:
		e.start(p, e.began.Add(o.At))
	case started && !p.ended.Load():
		return 0, errUnexpectedCommand
	case o.Verb == deliver && len(e.bundle)+len(o.Piece) <= o.Whole && o.Whole <= script.MaxBundle:
		if e.bundle == nil {
			// Copying it to grow can't be interrupted, and would hold up the heartbeat.
			e.bundle = make([]byte, 0, o.Whole)
		}
		e.bundle = append(e.bundle, o.Piece...)
	case o.Verb == open && !known && len(e.jobs) < maxJobs:
		err = e.open(o)
		if err != nil {
			e.Say("Refused a run: " + err.Error() + ".")
		}
	case !known:
		return 0, errUnexpectedCommand
	default:
		e.staged = nil
		if p != nil && !started {
			p.end()
		}
		return e.direct(job, o)
	}
	return 0, err
}

func (e *lease) direct(job openJob, o command) (idle int, err error) {
	switch o.Verb {
	case stage:
		if err := o.Plan.Check(); err != nil {
			return 0, err
		}
		e.staged = &activePlan{openJob: job}
		e.staged.plan, e.staged.end = job.Stage(o.Plan, o.Options)
	case trim:
		job.Trim(max(o.Keep, 0))
	case forget:
		job.Forget()
	case shut:
		job.Close()
		delete(e.jobs, o.Job)
		return 0, nil
	default:
		return 0, errUnexpectedCommand
	}
	return job.Idle(), nil
}

func (e *lease) open(o command) error {
	bundle, sizes := e.bundle, o.Sizes
	e.bundle = nil
	if sizes.Loops == 0 {
		sizes.Loops = load.UsualLoops(runtime.NumCPU(), max(o.Plan.Rate, 0))
	}
	hasBadShare := o.Share.Index < 0 || o.Share.Index >= o.Share.Of || o.Share.Of > MaxWorkers
	hasBadLoops := sizes.Loops < 1 || sizes.Loops > load.MaxLoops
	hasBadConnections := sizes.Connections < 1 || sizes.Connections > load.MaxConnections
	if hasBadShare || hasBadLoops || hasBadConnections {
		return errors.New("the job is beyond brunt's limits")
	}
	s, err := script.Unpack(e.ctx, bundle, o.Share)
	if err != nil {
		return InputError{err}
	}
	var places []string
	for _, d := range s.Destinations() {
		place := net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port)))
		if !e.Allow.Allows(d) {
			return fmt.Errorf("%s is not on its allow-list; if it should be, start the worker with --allow %[1]s",
				place)
		} else if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	var player Player
	if e.NewPlayer != nil {
		player, err = e.NewPlayer(e.ctx, s, sizes)
	} else {
		player, err = s.NewPlayer(e.ctx, sizes)
	}
	if _, theirs := errors.AsType[script.Unreachable](err); theirs {
		return err
	} else if err != nil {
		return InputError{err}
	}
	e.jobs[o.Job] = openJob{player, s}
	e.Say(fmt.Sprintf("Serving a run as number %d of %d, with load for %s.",
		o.Share.Index+1, o.Share.Of, strings.Join(places, ", ")))
	return nil
}

func (e *lease) start(p *activePlan, at time.Time) {
	ctx, abandon := context.WithCancel(e.ctx)
	p.abandon, p.plan.At = abandon, at
	var encoded []byte
	p.plan.Relay = func(b *load.StatsDelta) {
		encoded = b.Append(encoded[:0])
		e.tell(deltaEvent, b.Tick(), encoded)
	}
	e.playing.Go(func() {
		defer abandon()
		const toSetUp = 2 * time.Millisecond
		select {
		case <-time.After(time.Until(at) - toSetUp):
		case <-ctx.Done():
		}
		result := p.Run(ctx, p.plan, func(*load.Progress) bool { return !p.draining.Load() })
		exchanges := p.end()
		body, _ := json.Marshal(ending{result.Effort(), p.script.EndState(), exchanges, p.Idle()})
		p.ended.Store(true)
		if e.ctx.Err() == nil { // or it would pass for a whole one
			e.tell(endingEvent, 0, body)
		}
	})
}
