package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Limits of a proxy.
const (
	// MaxConnections are open at once. More are reset.
	MaxConnections = 10_000
	dialWithin     = 10 * time.Second
)

// Proxy is safe for concurrent use.
type Proxy struct {
	route    Route
	listener *net.TCPListener
	web      *web // nil unless the route is HTTP's
	state    atomic.Pointer[state]
	queued   atomic.Int64 // bytes, in all streams
	running  sync.WaitGroup

	connections, calls, refused, unreachable atomic.Uint64
	struck, chances                          [effects]atomic.Uint64
	dice                                     [effects]randomSource

	mu    sync.Mutex
	links map[*link]struct{} // guarded by mu; nil once it is closed
}

// state is a fault for as long as it is in force.
type state struct {
	Fault
	over   chan struct{}
	pacers [Replies + 1]pacer
}

// Start listens, with no fault. The seed decides all that is left to chance.
func Start(route Route, seed uint64) (*Proxy, error) {
	opened, err := net.Listen("tcp", route.Listen)
	if err != nil {
		return nil, err
	}
	p := &Proxy{route: route, listener: opened.(*net.TCPListener), links: map[*link]struct{}{}}
	if p.ListensAt(route.To) {
		opened.Close()
		return nil, fmt.Errorf("%s would send its traffic to itself", route.Listen)
	}
	for i := range p.dice {
		p.dice[i].random = rand.New(rand.NewPCG(seed, uint64(i)))
	}
	p.state.Store(&state{over: make(chan struct{})})
	if route.HTTP {
		p.web = startWeb(p)
	}
	p.running.Go(p.accept)
	return p, nil
}

// Address is where it listens.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// ListensAt reports whether a connection to that host and port would come to p.
func (p *Proxy) ListensAt(address string) bool {
	own := p.listener.Addr().(*net.TCPAddr)
	if _, port, _ := net.SplitHostPort(address); port != fmt.Sprint(own.Port) {
		return false
	}
	to, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return false
	}
	reachedByLoopback := own.IP.IsUnspecified() && to.IP.IsLoopback()
	return to.IP.Equal(own.IP) || to.IP.IsUnspecified() || reachedByLoopback
}

// Set replaces the fault, on open connections too. What the last one held back is let go, but for its delay.
func (p *Proxy) Set(f Fault) {
	if p.state.Load().Fault == f && !f.Reconnect {
		return
	}
	close(p.state.Swap(&state{Fault: f, over: make(chan struct{})}).over)
	if f.Reconnect {
		p.struck[reconnecting].Add(uint64(p.resetAll(false)))
	}
}

// Close resets every connection.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Set(Fault{})
	p.resetAll(true)
	if p.web != nil {
		p.web.close()
	}
	p.running.Wait()
}

func (p *Proxy) resetAll(forGood bool) int {
	p.mu.Lock()
	links := p.links
	p.links = nil
	if !forGood && links != nil {
		p.links = map[*link]struct{}{}
	}
	p.mu.Unlock()
	for l := range links {
		l.close(true)
	}
	return len(links)
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, as a rule
			p.refused.Add(1)
			time.Sleep(10 * time.Millisecond)
			continue
		}
		l := newLink(p, client)
		p.connections.Add(1)
		if !p.admit(l) {
			p.refused.Add(1)
			l.close(true)
			continue
		}
		p.running.Go(l.requests.pump)
		p.running.Go(l.connect)
	}
}

func (p *Proxy) admit(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil || len(p.links) >= MaxConnections {
		return false
	}
	p.links[l] = struct{}{}
	return true
}

func (p *Proxy) forget(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (p *Proxy) dial(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialWithin}).DialContext(ctx, "tcp", p.route.To)
	if err != nil && ctx.Err() == nil {
		p.unreachable.Add(1)
	}
	return conn, err
}
