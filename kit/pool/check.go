package pool

import (
	"context"
	"errors"
	"time"
)

const (
	// maxCheck bounds a check of a server that answers neither it nor a new connection.
	maxCheck = 30 * time.Second
	// maxTimeouts is how many times CheckTimeout a check may wait because the server has lately been slow.
	maxTimeouts = 5
)

var errSilent = errors.New("pool: the connection did not answer a ping")

// FoundDead counts a connection, and casts doubt on all others: servers seldom drop just one.
func (g *Guard) FoundDead() {
	g.dead.Add(1)
	g.suspectUpTo.Store(int64(g.Now()))
}

// NeedsCheck reports whether a connection that last worked at that moment must be checked before it is lent.
func (g *Guard) NeedsCheck(worked Moment) bool {
	return int64(worked) <= g.suspectUpTo.Load() || time.Duration(g.Now()-worked) > g.Options.CheckAfter
}

// Check calls ping, which must return soon after its context ends, and returns its error.
//
// A ping always has CheckTimeout, or a caller that gives up would cost the pool a connection. After that its
// connection may be dead, or the server slow. If the Adapter has PingNew, the ping goes on until a new connection
// has overtaken it, or ctx ends, or 30 s have passed. If it was ctx that ended it, the error is ctx's own, and says
// nothing about the connection.
func (g *Guard) Check(ctx context.Context, ping func(context.Context) error) error {
	pinging, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	timer := time.AfterFunc(g.Options.CheckTimeout, func() { stop(g.watchLatePing(ctx, pinging.Done())) })
	defer timer.Stop()

	began := time.Now()
	err := ping(pinging)
	if err == nil {
		g.lastTook.Store(int64(time.Since(began)))
	} else if pinging.Err() != nil {
		return context.Cause(pinging)
	}
	return err
}

// watchLatePing waits until there is a reason to give up on a ping that has had CheckTimeout, and returns it.
// It also returns once pingEnded is closed.
func (g *Guard) watchLatePing(caller context.Context, pingEnded <-chan struct{}) error {
	if g.adapter.PingNew == nil {
		return errSilent
	}
	timeout := g.Options.CheckTimeout
	expected := min(2*time.Duration(g.lastTook.Load()), maxTimeouts*timeout)
	compare := time.After(expected - timeout)
	giveUp := time.After(maxCheck - timeout)
	var overtaken <-chan time.Time
	var compared <-chan struct{}
	var other *comparison
	for {
		select {
		case <-compare:
			other = g.compareWithNew()
			compared = other.done
		case <-compared:
			compared = nil
			if other.err != nil {
				// Dropping this connection would gain nothing while no other can be had.
				compare = time.After(timeout)
			} else {
				// A slow server doesn't answer in strict order.
				overtaken = time.After(2 * other.took)
			}
		case <-overtaken:
			return errSilent
		case <-giveUp:
			return errSilent
		case <-caller.Done():
			return caller.Err()
		case <-pingEnded:
			return nil
		}
	}
}

// comparison is a ping on a new connection. Its other fields may be read once done is closed.
type comparison struct {
	done chan struct{}
	took time.Duration
	err  error
}

// compareWithNew starts a comparison or joins the one under way, so that a slow server gets one extra connection.
func (g *Guard) compareWithNew() *comparison {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.comparing != nil {
		return g.comparing
	}
	c := &comparison{done: make(chan struct{})}
	g.comparing = c
	go func() {
		defer close(c.done)
		ctx, cancel := context.WithTimeout(g.watching, maxCheck)
		defer cancel()
		began := time.Now()
		c.err = g.adapter.PingNew(ctx)
		c.took = time.Since(began)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.comparing = nil
	}()
	return c
}
