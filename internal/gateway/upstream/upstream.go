// Package upstream is the servers behind the gateway: whether a request may go to them, which one takes it, and the
// call itself.
//
// An Upstream has a limiter, perhaps a breaker, and a Server for each address of its host names. A Call has one form
// for HTTP/1.1 and one for HTTP/2. Each processor has its own idle connections, so that by default the limiter's is the
// only lock that all requests share.
//
// Ejection must tell a broken server from a request that would fail anywhere. After a failure, the next similar request
// for that server goes to another one. Only if it succeeds there does the first server get a strike.
//
// NTLM, Negotiate and Kerberos authenticate a connection, so Pins keeps such a connection for one client connection.
// Since that may be a proxy's, only requests with the cookie that the sign-in set may use it again.
package upstream

import (
	"context"
	"log/slog"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	resolveEvery  = 10 * time.Second
	resolveWithin = 2 * time.Second
)

// Deps is what all upstreams have in common.
type Deps struct {
	Network  socket.Network
	Log      *slog.Logger
	Pressure func() bool
	Memory   int64 // bytes that the process may use, or zero if there is no limit
	Resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// Tick is how often pools are tidied and names that are due are looked up.
	Tick time.Duration
}

// Upstream is safe for concurrent use.
type Upstream struct {
	config.Upstream
	*guards
	deps    Deps
	servers atomic.Pointer[[]*Server]
	turn    atomic.Uint32
	stop    context.CancelFunc
	failing map[string]bool // names whose last lookup failed
	reserve retryReserve
}

// New takes over the health of previous's servers, and what its guards have learned.
// previous may be nil.
func New(c config.Upstream, deps Deps, previous *Upstream) *Upstream {
	ctx, stop := context.WithCancel(context.Background())
	u := &Upstream{Upstream: c, deps: deps, stop: stop, failing: map[string]bool{}}
	var inherited []*Server
	if previous != nil {
		inherited, u.guards = previous.Servers(), previous.guards
	}
	if settings := guardSettingsOf(c); u.guards == nil || u.settings != settings {
		u.guards = newGuards(c.Name, settings, deps)
	}
	u.resolve(ctx, inherited)
	go u.maintain(ctx)
	return u
}

// Fits reports whether New would make the same.
func (u *Upstream) Fits(c config.Upstream) bool { return reflect.DeepEqual(u.Upstream, c) }

// Retire ends the work in the background. Calls may still be made. successor may be nil.
func (u *Upstream) Retire(successor *Upstream) {
	u.stop()
	if successor == nil || successor.guards != u.guards {
		u.guards.close()
	}
}

// Servers has one for each address of each configured name.
func (u *Upstream) Servers() []*Server { return *u.servers.Load() }

func (u *Upstream) maintain(ctx context.Context) {
	ticker := time.NewTicker(u.deps.Tick)
	defer ticker.Stop()
	for ticks := 1; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if len(u.failing) > 0 || ticks%int(resolveEvery/time.Second) == 0 {
			u.resolve(ctx, u.Servers())
		}
		for _, s := range u.Servers() {
			s.trim(idleFor)
		}
	}
}

// resolve keeps a name's addresses if it can't be looked up.
func (u *Upstream) resolve(ctx context.Context, before []*Server) {
	found, errs := make([][]netip.Addr, len(u.Upstream.Servers)), make([]error, len(u.Upstream.Servers))
	within, cancel := context.WithTimeout(ctx, resolveWithin)
	defer cancel()
	var lookups sync.WaitGroup
	for i, origin := range u.Upstream.Servers {
		lookups.Go(func() { found[i], errs[i] = u.deps.Resolve(within, "ip", origin.Host) })
	}
	lookups.Wait()
	if ctx.Err() != nil {
		return
	}
	var servers []*Server
	for i, origin := range u.Upstream.Servers {
		known := map[netip.Addr]*Server{}
		for _, s := range before {
			if s.origin == origin {
				known[s.address.Addr()] = s
				if errs[i] != nil {
					found[i] = append(found[i], s.address.Addr())
				}
			}
		}
		u.noteLookup(origin.Host, errs[i])
		for j, ip := range found[i] {
			found[i][j] = ip.Unmap()
		}
		slices.SortFunc(found[i], netip.Addr.Compare)
		for _, ip := range slices.Compact(found[i]) {
			s := known[ip]
			if s == nil || s.upstream != u {
				s = u.newServer(ctx, origin, ip, s, len(before) > 0)
			}
			servers = append(servers, s)
		}
	}
	u.servers.Store(&servers)
	for _, s := range before {
		if s.upstream == u && !slices.Contains(servers, s) {
			s.stop()
		}
	}
}

func (u *Upstream) noteLookup(host string, err error) {
	if err == nil {
		delete(u.failing, host)
	} else if !u.failing[host] {
		u.failing[host] = true
		u.deps.Log.Warn("a server's name can't be looked up; any addresses from before stay in use",
			"upstream", u.Name, "error", err)
	}
}
