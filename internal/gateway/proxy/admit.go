package proxy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/ratelimit"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// admit finds the route, applies its guards, and makes the request what the upstream is to get.
func (x *exchange) admit() *problem {
	if refused := x.findRoute(); refused != nil {
		return refused
	}
	r, h := x.route, &x.request
	if x.table.parts.Tracer != nil {
		x.startSpan()
	}
	if h.Length > r.MaxBody {
		return tooLarge
	}
	// Limits that can go first do, so that they also bound the checking of signatures.
	if refused := x.limit(false); refused != nil {
		return refused
	} else if refused := x.authenticate(); refused != nil {
		return refused
	} else if refused := x.limit(true); refused != nil {
		return refused
	}
	// Any other protocol, such as h2c, would carry requests past the routes.
	if !message.Equal(h.Upgrade, "websocket") || h.Method != "GET" || h.HasBody() {
		h.Upgrade = ""
	}
	if r.Degrade.Stale > 0 && (h.Method == "GET" || h.Method == "HEAD") && !h.HasBody() && h.Upgrade == "" {
		x.question = lastgood.Ask(r.Route, h)
	}
	apply(r.Request, &h.Header)
	h.Target, h.Host = router.Strip(h.Target, r.Strip), cmp.Or(r.upstream.Host, h.Host)
	return nil
}

func apply(rules []config.Rule, h *message.Header) {
	for _, rule := range rules {
		if rule.Remove {
			*h = slices.DeleteFunc(*h, func(f message.Field) bool { return alike(f.Name, rule.Name) })
		}
		if rule.Add {
			*h = append(*h, rule.Field)
		}
	}
}

func (x *exchange) findRoute() *problem {
	t, method, path := x.table, x.request.Method, x.request.Path()
	index := t.Router.Match(method, x.host, path)
	if index != router.None {
		// Letter case and a final slash matter only where there are guards to get past.
		if !router.IsPlain(path) || t.guarded && (method != strings.ToUpper(method) || len(path) > 1 && path[len(path)-1] == '/') {
			if refused := x.checkReadings(&t.routes[index], path); refused != nil {
				return refused
			}
		}
		x.route = &t.routes[index]
		return nil
	} else if allowed := t.Router.Allowed(x.host, path); len(allowed) > 0 {
		x.advice = message.Field{Name: "Allow", Value: strings.Join(allowed, ", ")}
		return wrongMethod
	}
	return noRoute
}

// checkReadings refuses a path that some server would take for that of a route with other guards.
func (x *exchange) checkReadings(chosen *route, path string) *problem {
	readings, dotted := router.AppendReadings(make([]string, 0, router.MaxReadings), path)
	if dotted {
		return dotSegments
	} else if !x.table.guarded {
		return nil
	}
	for _, reading := range readings {
		variants := append(make([]string, 0, 2), reading)
		// Many servers take /a/ for /a. But the config may tell the two apart.
		if len(reading) > 1 && strings.HasSuffix(reading, "/") && strings.Count(reading, "/") != strings.Count(chosen.Match, "/") {
			variants = append(variants, reading[:len(reading)-1])
		}
		for _, variant := range variants {
			if other := x.table.Router.Match(strings.ToUpper(x.request.Method), x.host, variant); other != router.None && !chosen.guardsAsWellAs(&x.table.routes[other]) {
				return ambiguous
			}
		}
	}
	return nil
}

func (r *route) guardsAsWellAs(other *route) bool {
	return (other.checker == nil || other.checker == r.checker) && !slices.ContainsFunc(other.limits, func(l *ratelimit.Limit) bool { return !slices.Contains(r.limits, l) })
}

func (x *exchange) limit(byClaim bool) *problem {
	for _, l := range x.route.limits {
		if (l.By.Source == config.Claim) != byClaim {
			continue
		}
		key, alone := x.key(l.By)
		if !alone {
			return repeatedKey
		} else if wait := l.Take(key); wait > 0 {
			x.advice = message.Field{Name: "Retry-After", Value: strconv.Itoa(int((wait + time.Second - 1) / time.Second))}
			return rateLimited
		}
	}
	return nil
}
