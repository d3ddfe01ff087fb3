package gateway

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/brunt-dev/brunt/internal/gateway/accesslog"
	"github.com/brunt-dev/brunt/internal/gateway/auth"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/proxy"
	"github.com/brunt-dev/brunt/internal/gateway/ratelimit"
	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
	"github.com/brunt-dev/brunt/internal/gateway/tlsserver"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// generation is all that one config brings to life. Whatever a reload leaves as it was
// is shared with the generation before, and so keeps its state. Any part may be nil.
type generation struct {
	config *config.Config
	loaded time.Time
	proxy.Components
	store        *redisstore.Store
	keyring      *tlsserver.Keyring
	traces       *sdktrace.TracerProvider
	listeners    []*listener             // one for each listener
	terminators  []*tlsserver.Terminator // one for each listener
	admin, probe *adminListener
}

// build changes nothing that old is using until it can no longer fail.
func (g *Gateway) build(next, old *generation) error {
	for _, step := range []func(next, old *generation) error{
		g.buildShared, g.buildGuards, g.buildTracing, g.buildListeners, g.buildAccessLog,
	} {
		if err := step(next, old); err != nil {
			return err
		}
	}
	g.buildUpstreams(next, old)
	return nil
}

func (g *Gateway) buildShared(next, old *generation) (err error) {
	c, was := next.config, old.config
	if c.Redis == was.Redis {
		next.store = old.store
	} else if c.Redis.URL != "" {
		next.store, err = redisstore.Open(c.Redis, g.options.Log)
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.Listen, func(l config.Listener) bool { return l.TLS != nil }) {
		next.keyring = old.keyring
		if old.keyring == nil || c.Tickets != was.Tickets || next.store != old.store {
			next.keyring = tlsserver.NewKeyring(c.Tickets, next.store)
		}
	}
	if slices.ContainsFunc(c.Routes, func(r config.Route) bool { return r.Degrade.Stale > 0 }) {
		next.Cache = old.Cache
		if old.Cache == nil || c.Limits.StaleMemory != was.Limits.StaleMemory || next.store != old.store {
			next.Cache = lastgood.New(cmp.Or(c.Limits.StaleMemory, staleMemory(g.options.Memory)), next.store)
		}
	}
	return nil
}

// staleMemory is the default, within a memory budget that may be zero for none.
func staleMemory(budget int64) int64 {
	const usual = 64 << 20
	return min(usual, cmp.Or(budget/8, usual))
}

func (g *Gateway) buildGuards(next, old *generation) (err error) {
	next.RateLimits, next.Checkers = map[string]*ratelimit.Limit{}, map[string]*auth.Checker{}
	for _, c := range next.config.RateLimits {
		l := old.RateLimits[c.Name]
		if l == nil || l.RateLimit != c || next.store != old.store {
			l = ratelimit.New(c, next.store)
		}
		next.RateLimits[c.Name] = l
	}
	for _, c := range next.config.JWT {
		checker := old.Checkers[c.Name]
		if checker == nil || !reflect.DeepEqual(checker.JWT, c) {
			checker, err = auth.New(c, old.Checkers, g.options.Log)
			if err != nil {
				return fmt.Errorf("jwt %s: %w", c.Name, err)
			}
		}
		next.Checkers[c.Name] = checker
	}
	return nil
}

type unclosed struct{ io.Writer }

func (*unclosed) Close() error { return nil }

// buildAccessLog opens the file again, for one that has been rotated. So it is the last step that can fail.
func (g *Gateway) buildAccessLog(next, old *generation) (err error) {
	var to io.WriteCloser = &unclosed{g.options.Stdout}
	if path := next.config.AccessLog; path == "" {
		return nil
	} else if path != config.Stdout {
		to, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
		if err != nil {
			return fmt.Errorf("access_log: %w", err)
		}
	}
	next.AccessLog = old.AccessLog
	if old.AccessLog == nil {
		next.AccessLog = accesslog.New(to, socket.Shards(), &g.meter.LogDrops, g.options.Log)
	} else {
		next.AccessLog.Redirect(to)
	}
	return nil
}

func (g *Gateway) buildUpstreams(next, old *generation) {
	next.Upstreams = map[string]*upstream.Upstream{}
	for _, c := range next.config.Upstreams {
		u := old.Upstreams[c.Name]
		if u == nil || !u.Fits(c) {
			u = upstream.New(c, g.options.Deps, u)
		}
		next.Upstreams[c.Name] = u
	}
}

// retire ends what the generation that stays does not share. Requests that still use those parts can finish.
func (gone *generation) retire(stays *generation) {
	for _, d := range gone.listeners {
		if !slices.Contains(stays.listeners, d) {
			d.close()
		}
	}
	for name, u := range gone.Upstreams {
		if stays.Upstreams[name] != u {
			u.Retire(stays.Upstreams[name])
		}
	}
	for name, checker := range gone.Checkers {
		closeUnless(checker, stays.Checkers[name], (*auth.Checker).Close)
	}
	closeUnless(gone.Cache, stays.Cache, (*lastgood.Cache).Close)
	closeUnless(gone.store, stays.store, (*redisstore.Store).Close)
	closeUnless(gone.AccessLog, stays.AccessLog, (*accesslog.Log).Close)
	closeUnless(gone.traces, stays.traces, flushTraces)
	closeUnless(gone.admin, stays.admin, (*adminListener).close)
	closeUnless(gone.probe, stays.probe, (*adminListener).close)
}

func closeUnless[T any](part, stays *T, close func(*T)) {
	if part != nil && part != stays {
		close(part)
	}
}
