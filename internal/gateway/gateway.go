// Package gateway is brunt-gateway: its command line, its listeners, and its start, reload and drain.
//
// A config becomes a generation, which holds the upstreams, token checkers, rate limits and other components that the
// file names. A reload builds a new generation that shares with the old one whatever has not changed, so learned limits
// and counts survive. Requests that have begun finish on the generation that they began with. The package proxy does
// the work of each request.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/internal/gateway/admin"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/gateway/proxy"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

// Options is what a Gateway takes from the process that it is in. Log and Stdout must be set.
type Options struct {
	upstream.Deps
	Stdout io.Writer // for an access log
}

// Gateway is safe for concurrent use.
type Gateway struct {
	options      Options
	meter        meter.Meter
	proxy        *proxy.Proxy
	started      time.Time
	current      atomic.Pointer[generation]
	reloadFailed atomic.Bool
	stop         chan struct{}

	mu      sync.Mutex // is held while current is replaced or maintained
	syncErr error      // the error from the last sync of the ticket keys
}

// Start serves in the background, until Drain.
func Start(c *config.Config, o Options) (*Gateway, error) {
	o.Tick = cmp.Or(o.Tick, time.Second)
	if o.Resolve == nil {
		o.Resolve = net.DefaultResolver.LookupNetIP
	}
	g := &Gateway{options: o, started: time.Now(), stop: make(chan struct{})}
	g.proxy = proxy.New(&g.meter, o.Log)
	g.current.Store(&generation{config: new(config.Config)})
	g.mark()
	if err := g.use(c); err != nil {
		return nil, err
	}
	go g.maintain()
	return g, nil
}

// Reload drops no connection. If load or anything after it fails, all stays as it was.
func (g *Gateway) Reload(load func() (*config.Config, error)) error {
	c, err := load()
	if err == nil {
		err = g.use(c)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; to move a port that the gateway has itself, restart it", err)
	}
	g.reloadFailed.Store(err != nil)
	if err != nil {
		g.meter.BadReloads.Add(1)
	} else {
		g.meter.Reloads.Add(1)
	}
	return err
}

func (g *Gateway) use(c *config.Config) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	old, next := g.current.Load(), &generation{config: c, loaded: time.Now()}
	if err := g.build(next, old); err != nil {
		next.retire(old)
		return err
	}
	g.proxy.Use(c, next.Components)
	g.current.Store(next)
	g.syncKeys(next)
	g.open(next, old)
	old.retire(next)
	return nil
}

// Addresses is where it listens, in the config's order, with any port that the system chose.
func (g *Gateway) Addresses() (listeners []netip.AddrPort, admin string) {
	now := g.current.Load()
	for _, d := range now.listeners {
		listeners = append(listeners, d.sockets[0].Address)
	}
	if now.admin != nil {
		admin = now.admin.listener.Addr().String()
	}
	return listeners, admin
}

// Drain stops listening, and lets requests end for as long as the config allows or until
// ctx ends. It returns how many connections it then had to cut. Call it once, and nothing after it.
func (g *Gateway) Drain(ctx context.Context) (cut int) {
	now := g.current.Load()
	for _, d := range now.listeners {
		d.close()
	}
	ctx, cancel := context.WithTimeout(ctx, now.config.Limits.Drain)
	defer cancel()
	cut = g.proxy.Drain(ctx)
	g.stop <- struct{}{}
	now.retire(new(generation))
	return cut
}

func (g *Gateway) maintain() {
	ticker := time.NewTicker(g.options.Tick)
	defer ticker.Stop()
	var refused map[string]uint64
	seldom := rate.Sometimes{Interval: time.Minute}
	for {
		select {
		case <-g.stop:
			return
		case <-ticker.C:
		}
		g.mark()
		g.proxy.Tidy()
		refused = g.noteShedding(refused, &seldom)
		g.mu.Lock()
		g.refreshCertificates(g.current.Load())
		g.syncKeys(g.current.Load())
		g.mu.Unlock()
	}
}

// noteShedding takes and returns how many requests each upstream's limiter has refused.
func (g *Gateway) noteShedding(before map[string]uint64, seldom *rate.Sometimes) map[string]uint64 {
	now := map[string]uint64{}
	for name, u := range g.current.Load().Upstreams {
		l, _ := u.Guards()
		now[name] = l.Refused
		if l.Refused > before[name] {
			seldom.Do(func() {
				g.options.Log.Warn("shedding load", "upstream", name, "limit", l.Limit, "refused_so_far", l.Refused)
			})
		}
	}
	return now
}

func (g *Gateway) mark() {
	for i := range g.meter.Tiers {
		g.meter.Tiers[i].Mark(time.Now())
	}
}

func (g *Gateway) refreshCertificates(now *generation) {
	for i, t := range now.terminators {
		if t == nil {
			continue
		}
		if changed, err := t.Refresh(); err != nil {
			g.options.Log.Warn("the changed certificate can't be used, so the earlier one stays",
				"listener", now.config.Listen[i].Address, "error", err)
		} else if changed {
			g.options.Log.Info("certificates reloaded", "listener", now.config.Listen[i].Address)
		}
	}
}

func (g *Gateway) syncKeys(now *generation) {
	if now.keyring == nil {
		return
	}
	err := now.keyring.Sync(time.Now())
	if err != nil && g.syncErr == nil {
		g.options.Log.Warn("ticket keys can't be shared, so new sessions may resume on this replica only", "error", err)
	}
	g.syncErr = err
}

func (g *Gateway) view() admin.View {
	now := g.current.Load()
	v := admin.View{
		Config:       now.config,
		Meter:        &g.meter,
		Upstreams:    now.Upstreams,
		Started:      g.started,
		Loaded:       now.loaded,
		ReloadFailed: g.reloadFailed.Load(),
		Draining:     g.proxy.Draining(),
	}
	if now.store != nil {
		v.RedisFailures = now.store.Failures.Load()
	}
	return v
}
