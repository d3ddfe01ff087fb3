package natsrelay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// This file keeps a relay subscribed. NATS reports a refusal only as the connection's last error, some time after
// the call that caused it has returned.

// confirmTimeout bounds the wait for the server to accept or refuse something.
const confirmTimeout = 5 * time.Second

// join subscribes and sends a beat, and records what the server refused of that. It returns the first refusal.
// After Start it needs r.linking.
func (r *Relay) join() error {
	conn := r.conn.Load()
	subscribeErr := r.subscribe(conn)
	r.subscriptionRefused = subscribeErr != nil
	if conn.IsConnected() {
		r.send(envelope{kind: beat})
	}
	publishErr := r.confirm(conn)
	if publishErr == nil {
		r.refusal.Store(nil)
	} else {
		r.refusal.Store(&publishErr)
	}
	switch {
	case subscribeErr != nil:
		return fmt.Errorf("subscribing to %q: %w", r.options.Subject, subscribeErr)
	case publishErr != nil:
		return fmt.Errorf("publishing to %q: %w", r.options.Subject, publishErr)
	}
	return nil
}

// subscribe makes a subscription in place of any earlier one, which the server may have dropped.
func (r *Relay) subscribe(conn *nats.Conn) (err error) {
	if r.subscription != nil {
		r.subscription.Unsubscribe()
	}
	r.lastError = conn.LastError()
	r.subscription, err = conn.Subscribe(r.options.Subject, r.receive)
	if err != nil {
		return err
	}
	if err := r.confirm(conn); err != nil {
		return err
	}
	// This error is always the same value, so a new one can't be told from an old one.
	if errors.Is(r.lastError, nats.ErrMaxSubscriptionsExceeded) {
		return r.lastError
	}
	return nil
}

// confirm waits for the server's answer to what was sent, and returns any denial. If no answer comes, a later beat
// sees the denial, and lost messages show as a gap.
func (r *Relay) confirm(conn *nats.Conn) error {
	if conn.IsConnected() {
		conn.FlushTimeout(confirmTimeout)
	}
	return r.newDenial(conn)
}

// newDenial returns the connection's last error if it is new, and denies us the subject.
func (r *Relay) newDenial(conn *nats.Conn) error {
	before, err := r.lastError, conn.LastError()
	r.lastError = err
	isNew := errors.Is(err, nats.ErrPermissionViolation) && err != before
	if isNew && strings.Contains(err.Error(), strconv.Quote(r.options.Subject)) {
		return err
	}
	return nil
}

// stayJoined joins again if the server has refused anything, or if the connection has given up on it.
// It reports whether a refusal has just begun.
func (r *Relay) stayJoined() (newlyRefused bool) {
	r.linking.Lock()
	defer r.linking.Unlock()
	conn := r.conn.Load()
	switch {
	case r.stopped:
	case hasGivenUp(conn):
		r.replace(conn)
	case !conn.IsConnected():
	case r.subscriptionRefused || r.refusal.Load() != nil:
		r.join()
	case r.newDenial(conn) != nil:
		r.join()
		return true
	}
	return false
}

// hasGivenUp reports whether conn has closed itself because of one of the NATS client's defaults.
func hasGivenUp(conn *nats.Conn) bool {
	if !conn.IsClosed() || !conn.Opts.AllowReconnect {
		return false
	}
	err := conn.LastError()
	if errors.Is(err, nats.ErrNoServers) {
		return conn.Opts.MaxReconnect == nats.DefaultMaxReconnect
	}
	authErrors := []error{nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired}
	return slices.ContainsFunc(authErrors, func(target error) bool { return errors.Is(err, target) })
}

// replace makes a connection like the closed one, except that it never gives up. The next beat repeats a failed try.
func (r *Relay) replace(closed *nats.Conn) {
	options := closed.Opts
	options.MaxReconnect = -1
	options.IgnoreAuthErrorAbort = true
	options.RetryOnFailedConnect = true
	options.NoCallbacksAfterClientClose = true
	conn, err := options.Connect()
	if err != nil {
		return
	}
	r.conn.Store(conn)
	r.ownsConn = true
	r.join()
}

// leaveInTime waits for leave until confirmTimeout, after which that goes on in the background.
func (r *Relay) leaveInTime() {
	left := make(chan struct{})
	go func() {
		r.leave()
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(confirmTimeout):
	}
}

// leave is the end of a relay. It returns when the connection has taken the farewell, unless the outbox is full.
func (r *Relay) leave() {
	r.linking.Lock()
	defer r.linking.Unlock()
	r.stopped = true
	if r.subscription != nil {
		r.subscription.Unsubscribe()
	}
	if last, _ := r.enqueue(envelope{kind: farewell}); last != nil {
		<-last.result
	}
	if r.ownsConn {
		r.conn.Load().Close()
	}
}
