package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// Worker is one member of a fleet.
type Worker struct {
	Name, Region string // with no Name, the machine's and the process's id
	Allow        AllowList
	// Say is given a line for each thing worth logging, from any goroutine.
	Say func(string)
	// NewPlayer, if not nil, stands in for the script's own.
	NewPlayer func(context.Context, *script.Script, script.Sizes) (Player, error)
}

// Player is as a script.Player.
type Player interface {
	Stage(load.Plan, script.PlayOptions) (load.Plan, func() []script.Exchange)
	Run(context.Context, load.Plan, func(*load.Progress) bool) *load.Result
	Forget()
	Trim(keep int)
	Idle() int
	Close()
}

// serving is a Worker on NATS.
type serving struct {
	Worker
	presence Presence
	conn     *nats.Conn
	began    time.Time
	watching sync.WaitGroup

	mu     sync.Mutex
	leased *lease // guarded by mu; nil while it is free
}

// Serve takes one run after another until ctx ends, or NATS will have no more of it.
func (w Worker) Serve(ctx context.Context, broker Broker) (err error) {
	machine, _ := os.Hostname()
	s := &serving{Worker: w, began: time.Now(), presence: Presence{
		Protocol: protocol, ID: rand.Text(), Name: cmp.Or(w.Name,
			fmt.Sprint(machine, "-", os.Getpid())), Region: w.Region, Machine: machine,
		Room: load.DescriptorRoom(load.UsualLoops(runtime.NumCPU(), 0)),
	}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// NATS refuses a subject that the worker may not use only after the fact, and again for each message.
	var lastError string
	sayOnce := func(err error) {
		if err.Error() != lastError {
			lastError = err.Error()
			w.Say("NATS reported an error: " + strings.TrimPrefix(lastError, "nats: "))
		}
	}
	s.conn, err = broker.connect("brunt worker "+s.presence.Name,
		nats.NoCallbacksAfterClientClose(), nats.ClosedHandler(func(*nats.Conn) { stop() }),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { w.Say("The connection to NATS was lost.") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { sayOnce(err) }),
		nats.ReconnectHandler(func(*nats.Conn) { w.Say("Connected to NATS again.") }))
	if err != nil {
		return err
	}
	defer s.conn.Close()
	_, callErr := s.conn.Subscribe(rollCallSubject, s.answerCall)
	_, orderErr := s.conn.Subscribe(commandSubject(s.presence.ID), func(m *nats.Msg) { s.takeCommand(ctx, m) })
	if err := cmp.Or(callErr, orderErr, s.conn.Flush(), s.conn.LastError()); err != nil {
		return err
	}
	w.Say(fmt.Sprintf("The worker %s is waiting for a run at %s.", s.presence.Name, broker))
	<-ctx.Done()
	s.current() // so that no reservation is under way
	s.watching.Wait()
	if s.conn.IsClosed() {
		return fmt.Errorf("NATS closed the connection: %w", s.conn.LastError())
	}
	s.conn.FlushTimeout(time.Second)
	return nil
}

func (s *serving) current() *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.leased
}

func (s *serving) answerCall(m *nats.Msg) {
	p := s.presence
	p.Busy = s.current() != nil
	answer, _ := json.Marshal(p)
	m.Respond(answer)
}

// takeCommand is called for one command at a time.
func (s *serving) takeCommand(ctx context.Context, m *nats.Msg) {
	var r ack
	o, err := decodeCommand(m.Data)
	switch e := s.current(); {
	case err != nil:
	case o.Verb == reserve:
		err = s.reserve(ctx, o.Run)
	case e == nil || e.run != o.Run:
		err = errors.New("it has given this run up")
	case o.Verb == release:
		e.quit(errReleased)
		<-e.over
	default:
		r.Idle, err = e.obey(o)
	}
	if err != nil {
		_, r.Mistaken = errors.AsType[InputError](err)
		r.Refusal = err.Error()
	}
	r.Clock = time.Since(s.began)
	answer, _ := json.Marshal(r)
	m.Respond(answer)
}

var runName = regexp.MustCompile(`^\w{1,64}$`)

func (s *serving) reserve(ctx context.Context, run string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leased != nil || ctx.Err() != nil || !runName.MatchString(run) {
		return errors.New("it is serving another run")
	}
	e := newLease(s, run)
	beats, err := s.conn.Subscribe(beatSubject(run), func(*nats.Msg) { e.heard.now() })
	if err != nil {
		return err
	}
	s.leased = e
	s.watching.Go(func() {
		defer close(e.over)
		why := e.last(ctx)
		beats.Unsubscribe()
		s.mu.Lock()
		s.leased = nil
		s.mu.Unlock()
		s.Say("The run is over: " + why.Error() + ".")
	})
	return nil
}
