package main

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/cache"
	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/scoring"
	"github.com/brunt-dev/brunt/examples/match/store"
	"github.com/brunt-dev/brunt/kit/governor"
	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/limiter"
	"github.com/brunt-dev/brunt/kit/pool"
)

// app is the service's parts. The presets differ in how this file puts them together; a part that is nil is left out.
type app struct {
	store    *store.Store
	keys     keyspace
	caches   []cache.Cache
	regions  map[string]cache.Cache
	scorer   scoring.Client
	sessions sessions
	hub      *hub.Hub[user]
	now      func() time.Time

	contexts *sync.Pool
	loads    *singleflight.Group
	limiter  *limiter.Limiter

	closers []func()
}

func openApp(ctx context.Context, c config) (*app, error) {
	a := &app{now: time.Now}
	for _, open := range []func(context.Context, config) error{a.openStore, a.openCaches, a.openScorer} {
		if err := open(ctx, c); err != nil {
			a.close()
			return nil, err
		}
	}
	if c.poolContexts {
		a.contexts = new(sync.Pool)
	}
	if c.hotCache {
		a.loads = new(singleflight.Group)
	}
	var pressure func() bool
	if c.governor {
		g := governor.Start(governor.Options{})
		pressure, a.closers = g.Pressure, append(a.closers, g.Stop)
	}
	if c.shed {
		a.limiter = limiter.New(limiter.Options{Name: "api", Pressure: pressure})
		a.closers = append(a.closers, a.limiter.Close)
	}
	a.hub = a.newHub()
	a.closers = append(a.closers, func() {
		ctx, cancel := context.WithTimeout(context.Background(), service.Patience)
		defer cancel()
		a.hub.Shutdown(ctx, 0)
	})
	return a, nil
}

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

func (a *app) openStore(ctx context.Context, c config) (err error) {
	a.store, err = store.Open(ctx, c.store)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, a.store.Close)
	secret, err := a.store.Setting(ctx, "session secret", rand.Text()+rand.Text())
	a.sessions = newSessions(secret)
	if err != nil {
		return err
	}
	name, err := a.store.Setting(ctx, "name", rand.Text()[:8])
	a.keys = keyspaceOf(name)
	if err != nil {
		return err
	}
	_, err = generate(ctx, a.store, c.generate)
	return err
}

func (a *app) openCaches(ctx context.Context, c config) (err error) {
	a.regions = map[string]cache.Cache{}
	byURL := map[string]cache.Cache{}
	for _, region := range people.Regions {
		url := c.redis[region]
		if byURL[url] == nil {
			if len(c.redis) == 0 {
				byURL[url] = cache.Local()
			} else {
				byURL[url], err = cache.Redis(ctx, cache.RedisOptions{
					Name:    "redis-" + region,
					URL:     url,
					Guarded: c.store.Pool != store.Default,
					Hot:     c.hotCache,
				})
				if err != nil {
					return err
				}
			}
			a.caches = append(a.caches, byURL[url])
			a.closers = append(a.closers, byURL[url].Close)
		}
		a.regions[region] = byURL[url]
	}
	return nil
}

func (a *app) openScorer(_ context.Context, c config) error {
	a.scorer = scoring.Client{
		Origin:   c.scorer,
		HTTP:     http.DefaultClient,
		Encoding: map[string]*scoring.Encoding{"json": scoring.JSON, "binary": scoring.Binary}[c.scoring],
	}
	if c.scorer == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(context.Background())
		go service.Serve(ctx, listener, scoring.Handler())
		a.scorer.Origin, a.closers = "http://"+listener.Addr().String(), append(a.closers, stop)
	}
	if c.transport == "reused" {
		transport := pool.NewTransport(pool.TransportOptions{Name: "scorer"})
		a.scorer.HTTP, a.closers = &http.Client{Transport: transport}, append(a.closers, transport.Close)
	}
	return nil
}

// optional marks work that a nearly full pool may refuse.
func (a *app) optional(ctx context.Context) context.Context {
	if a.limiter == nil {
		return ctx
	}
	return pool.LowPriority(ctx)
}
