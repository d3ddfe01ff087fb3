package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// remoteWorker is the coordinator's view of one worker.
type remoteWorker struct {
	Presence
	fleet  *Fleet
	ctx    context.Context // is cancelled, with the cause, when the worker is lost
	cancel context.CancelCauseFunc
	heard  lastHeard

	// epoch is the coordinator's time at which the worker's clock read zero, to within clockError.
	// synced is when epoch was measured.
	epoch, synced time.Time
	clockError    time.Duration

	// Only the NATS subscription's goroutine uses these fields.
	number uint64 // the sequence number of the last event
	pieces []byte // the start of an event that arrives in several messages
	room   int    // the limit on buffered events, in bytes; maxEvent, except in tests

	mu     sync.Mutex
	unread []event // guarded by mu, as is size
	size   int     // bytes in unread, plus the events that were unmerged at the last read
}

func (f *Fleet) newRemoteWorker(p Presence) *remoteWorker {
	m := &remoteWorker{room: maxEvent, Presence: p, fleet: f}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	m.heard.now()
	f.byID.Store(p.ID, m)
	return m
}

func (m *remoteWorker) lose(why error) {
	if !m.fleet.conn.IsConnected() {
		why = errNoBroker
	}
	if m.ctx.Err() == nil {
		m.releaseLate()
	}
	m.cancel(why)
	m.fleet.notify()
}

// releaseLate releases a worker that is not waited for, in case it can still hear.
func (m *remoteWorker) releaseLate() {
	data, _ := json.Marshal(command{Verb: release, Run: m.fleet.run})
	m.fleet.conn.Publish(commandSubject(m.ID), data)
}

var (
	errGap     = errors.New("some of its statistics never arrived through NATS")
	errTooMuch = errors.New("it sent more than the coordinator could take")
)

func (m *remoteWorker) hear(data []byte) {
	n, ok := decodeEvent(data)
	m.heard.now()
	m.number++
	switch {
	case m.ctx.Err() != nil:
	case ok && n.kind == quitEvent:
		m.lose(errors.New(string(n.body)))
	case !ok || n.number != m.number:
		m.lose(errGap)
	case n.kind == pieceEvent:
		m.pieces = append(m.pieces, n.body...)
		if len(m.pieces) > m.room {
			m.lose(errTooMuch)
		}
	case n.kind != aliveEvent:
		if m.pieces != nil {
			n.body, m.pieces = append(m.pieces, n.body...), nil
		}
		m.mu.Lock()
		m.unread, m.size = append(m.unread, n), m.size+n.size()
		full := m.size > m.room
		m.mu.Unlock()
		if full {
			m.lose(errTooMuch)
		}
		m.fleet.notify()
	}
}

// read appends the events that have come since the last call. What was left unmerged goes on counting towards room.
func (m *remoteWorker) read(unmerged []event) []event {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.size = 0
	for _, n := range unmerged {
		m.size += n.size()
	}
	all := append(unmerged, m.unread...)
	clear(m.unread)
	m.unread = m.unread[:0]
	return all
}

// ask sends a command and waits for its ack, until within has passed, ctx ends or the worker is lost.
func (m *remoteWorker) ask(ctx context.Context, o command, within time.Duration) (ack, error) {
	return m.askIn(ctx, o, within, nil)
}

// askIn is ask with a buffer to encode the command in.
func (m *remoteWorker) askIn(ctx context.Context, o command, within time.Duration, buffer []byte) (r ack, err error) {
	if m.ctx.Err() != nil {
		return r, context.Cause(m.ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	o.Run = m.fleet.run
	data, err := o.append(buffer[:0])
	if err != nil {
		return r, err
	}
	reply, err := m.fleet.conn.RequestWithContext(ctx, commandSubject(m.ID), data)
	switch {
	case err != nil && m.ctx.Err() != nil:
		return r, context.Cause(m.ctx)
	case errors.Is(err, nats.ErrNoResponders):
		return r, errors.New("it is no longer connected to NATS")
	case errors.Is(err, context.DeadlineExceeded):
		return r, fmt.Errorf("it did not answer within %s", within)
	case err == nil:
		err = json.Unmarshal(reply.Data, &r)
	}
	if r.Mistaken {
		return r, InputError{errors.New(r.Refusal)}
	} else if r.Refusal != "" {
		return r, errors.New(r.Refusal)
	}
	return r, err
}

// tell is ask for a command that a worker carries out at once. A worker that fails to is marked as lost.
func (m *remoteWorker) tell(o command) ack {
	r, err := m.ask(context.Background(), o, lostAfter)
	if err != nil {
		m.lose(err)
	}
	return r
}

// sync learns the worker's clock from the quickest of a few round trips, as NTP does.
// The time of day plays no part, so it may be wrong on any machine.
func (m *remoteWorker) sync() {
	const trips, holdsFor = 5, 30 * time.Second // in which clocks drift apart by a few milliseconds at worst
	if time.Since(m.synced) < holdsFor {
		return
	}
	for i := range trips {
		sent := time.Now()
		r := m.tell(command{Verb: clock})
		if half := time.Since(sent) / 2; m.ctx.Err() == nil && (i == 0 || half < m.clockError) {
			m.epoch, m.synced, m.clockError = sent.Add(half-r.Clock), sent, half
		}
	}
}
