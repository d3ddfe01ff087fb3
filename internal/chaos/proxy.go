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

	connections, calls, struck, refused, unreachable atomic.Uint64
	dice                                             [rolls]dice

	mu    sync.Mutex
	links map[*link]struct{} // guarded by mu; nil once it is closed
}

// Counts is what has passed through a proxy.
type Counts struct {
	Connections uint64 `json:"connections"`
	// Calls is the times that a client spoke first or after a reply, or in HTTP mode, requests.
	Calls uint64 `json:"calls"`
	// Struck is the times that a fault acted on something.
	Struck uint64 `json:"struck"`
	// Refused is what was turned away for a limit of the proxy's own.
	Refused uint64 `json:"refused,omitempty"`
	// Unreachable is the times that the far side could not be connected to.
	Unreachable uint64 `json:"unreachable,omitempty"`
}

// Since is what c has beyond earlier.
func (c Counts) Since(earlier Counts) Counts {
	return Counts{c.Connections - earlier.Connections, c.Calls - earlier.Calls, c.Struck - earlier.Struck, c.Refused - earlier.Refused, c.Unreachable - earlier.Unreachable}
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
	if p.state.Store(&state{over: make(chan struct{})}); route.HTTP {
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
	return err == nil && (to.IP.Equal(own.IP) || to.IP.IsUnspecified() || own.IP.IsUnspecified() && to.IP.IsLoopback())
}

// Set replaces the fault, on open connections too. What the last one held back is let go, but for its delay.
func (p *Proxy) Set(f Fault) {
	if p.state.Load().Fault == f && !f.Reconnect {
		return
	}
	close(p.state.Swap(&state{Fault: f, over: make(chan struct{})}).over)
	if f.Reconnect {
		p.struck.Add(uint64(p.resetAll(false)))
	}
}

// Counts is since the start.
func (p *Proxy) Counts() Counts {
	return Counts{p.connections.Load(), p.calls.Load(), p.struck.Load(), p.refused.Load(), p.unreachable.Load()}
}

// Close resets every connection.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Set(Fault{})
	if p.resetAll(true); p.web != nil {
		p.web.close()
	}
	p.running.Wait()
}

func (p *Proxy) resetAll(forGood bool) int {
	p.mu.Lock()
	links := p.links
	if p.links = nil; !forGood && links != nil {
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
		if p.connections.Add(1); !p.admit(l) {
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

// Each kind of choice has dice of its own, so that one's sequence doesn't depend on how the others interleave.
const (
	jitterRoll = iota
	resetRoll
	tlsFailureRoll
	tlsStallRoll
	errorRoll
	truncationRoll
	rolls
)

type dice struct {
	mu     sync.Mutex
	random *rand.Rand // guarded by mu
}

func (d *dice) roll() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.Float64()
}

// strikes is true that share of times.
func (p *Proxy) strikes(kind int, share float64) bool {
	if share == 0 || p.dice[kind].roll() >= share {
		return false
	}
	p.struck.Add(1)
	return true
}
