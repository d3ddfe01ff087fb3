package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Fleet is the workers of one run, as their coordinator sees them. It is not safe for concurrent use.
type Fleet struct {
	broker  Broker
	conn    *nats.Conn
	run     string
	workers []*remoteWorker
	jobs    int
	byID    sync.Map      // maps a worker's id to its *remoteWorker
	changed chan struct{} // some worker has events, or is lost
	closed  chan struct{}
}

// Reserve takes n free workers, from as many regions as it can. Close the fleet to let them go.
func Reserve(ctx context.Context, broker Broker, n int) (_ *Fleet, err error) {
	f := &Fleet{broker: broker, run: rand.Text(), changed: make(chan struct{}, 1), closed: make(chan struct{})}
	f.conn, err = broker.connect("brunt coordinator")
	if err != nil {
		return nil, err
	}
	go f.beat()
	_, err = f.conn.Subscribe(eventSubject(f.run, "*"), f.hear)
	if err == nil {
		err = f.reserve(ctx, n)
	}
	if err != nil {
		if refusal := f.conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
			err = fmt.Errorf("%w; NATS reported an error: %s", err, strings.TrimPrefix(refusal.Error(), "nats: "))
		}
		f.Close()
		return nil, err
	}
	return f, nil
}

// Workers is those that were reserved.
func (f *Fleet) Workers() (all []Presence) {
	for _, m := range f.workers {
		all = append(all, m.Presence)
	}
	return all
}

// Close frees the workers. One that doesn't hear of it frees itself soon after.
func (f *Fleet) Close() {
	close(f.closed)
	each(f.workers, func(_ int, m *remoteWorker) {
		if _, err := m.ask(context.Background(), command{Verb: release}, time.Second); err != nil {
			m.releaseLate()
		}
	})
	f.conn.Close()
}

func (f *Fleet) hear(message *nats.Msg) {
	if m, known := f.byID.Load(message.Subject[strings.LastIndexByte(message.Subject, '.')+1:]); known {
		m.(*remoteWorker).hear(message.Data)
	}
}

func (f *Fleet) notify() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

var (
	errSilent   = fmt.Errorf("no word came for %s; see its log", lostAfter)
	errNoBroker = errors.New("the connection to NATS was lost")
)

func (f *Fleet) beat() {
	for {
		select {
		case <-f.closed:
			return
		case <-time.After(heartbeat):
		}
		f.conn.Publish(beatSubject(f.run), nil)
		for _, value := range f.byID.Range {
			if m := value.(*remoteWorker); m.heard.since() > lostAfter {
				m.lose(errSilent)
			}
		}
	}
}

// each does something for all the workers at once.
func each(workers []*remoteWorker, do func(int, *remoteWorker)) {
	var doing sync.WaitGroup
	for i, m := range workers {
		doing.Go(func() { do(i, m) })
	}
	doing.Wait()
}
