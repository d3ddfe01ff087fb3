package proxy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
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
	}
	if refused := x.authenticate(x.guards.checker); refused != nil {
		return refused
	}
	if refused := x.limit(true); refused != nil {
		return refused
	}
	if refused := x.checkBody(); refused != nil {
		return refused
	}
	// Any other protocol, such as h2c, would carry requests past the routes.
	if !message.Equal(h.Upgrade, "websocket") || h.Method != "GET" || h.HasBody() {
		h.Upgrade = ""
	}
	x.prepareLookup()
	x.stripPrefix()
	x.addVia()
	apply(r.Request, &h.Header)
	h.Host = cmp.Or(r.upstream.Host, h.Host)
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
	t, path := x.table, x.request.Path()
	index := t.Router.Match(x.request.Method, x.host, path)
	if index == router.None {
		allowed := t.Router.Allowed(x.host, path)
		if len(allowed) == 0 {
			return noRoute
		}
		x.advice = message.Field{Name: "Allow", Value: strings.Join(allowed, ", ")}
		return wrongMethod
	}
	chosen := &t.routes[index]
	x.guards = chosen
	if refused := x.checkReadings(path); refused != nil {
		return refused
	}
	x.route = chosen
	return nil
}

// checkReadings refuses a request that some server would take for that of a route with other guards.
func (x *exchange) checkReadings(path string) *problem {
	t, plain := x.table, router.IsPlain(path)
	if plain && !t.guarded {
		return nil
	}
	methods := x.appendMethods(make([]string, 0, 2))
	oneMethod := len(methods) == 1 && methods[0] == x.request.Method
	finalSlash := len(path) > 1 && strings.HasSuffix(path, "/")
	if plain && oneMethod && !finalSlash && !t.Router.CaseMatters(path) {
		return nil
	}
	readings, dotted := append(make([]string, 0, router.MaxReadings), path), false
	if !plain {
		readings, dotted = router.AppendReadings(readings[:0], path)
	}
	if dotted {
		return dotSegments
	}
	if !t.guarded {
		return nil
	}
	x.adoptGuards(methods[1:], path)
	for _, method := range methods {
		for _, reading := range readings {
			if x.bypassesGuards(x.guards, method, reading) {
				return ambiguous
			}
		}
	}
	return nil
}

// bypassesGuards reports whether a reading of the request, in any letter case, has guards that the chosen route lacks.
func (x *exchange) bypassesGuards(chosen *route, method, path string) bool {
	for _, other := range x.matchLoosely(chosen, method, path) {
		if other != router.None && !chosen.guardsAsWellAs(&x.table.routes[other]) {
			return true
		}
	}
	return false
}

// matchLoosely returns the routes of a path as it is and in any letter case, with and without a final slash.
// Any of them may be router.None.
func (x *exchange) matchLoosely(chosen *route, method, path string) [4]int {
	r := x.table.Router
	matches := [4]int{r.Match(method, x.host, path), r.MatchFolded(method, x.host, path), router.None, router.None}
	// Many servers take /a/ for /a. But the config may tell the two apart.
	finalSlash := len(path) > 1 && strings.HasSuffix(path, "/")
	if finalSlash && strings.Count(path, "/") != strings.Count(chosen.Match, "/") {
		path = path[:len(path)-1]
		matches[2] = r.Match(method, x.host, path)
		matches[3] = r.MatchFolded(method, x.host, path)
	}
	return matches
}

func (r *route) guardsAsWellAs(other *route) bool {
	checksToken := other.checker == nil || other.checker == r.checker
	isMissing := func(l *ratelimit.Limit) bool { return !slices.Contains(r.limits, l) }
	return checksToken && !slices.ContainsFunc(other.limits, isMissing)
}

func (x *exchange) limit(byClaim bool) *problem {
	for _, l := range x.guards.limits {
		if (l.By.Source == config.Claim) != byClaim {
			continue
		}
		if refused := x.take(l, x.limitKey(l)); refused != nil {
			return refused
		}
	}
	return nil
}

// limitKey is what a rate limit counts a request by.
type limitKey struct {
	key   string
	alone bool // false if the request has several
}

func (x *exchange) limitKey(l *ratelimit.Limit) limitKey {
	key, alone := x.key(l.By)
	if l.By.Source == config.Path { // Many servers take /A/ for /a.
		key = strings.TrimSuffix(router.Fold(key), "/")
	}
	return limitKey{key, alone}
}

// take counts the request against one limit.
func (x *exchange) take(l *ratelimit.Limit, k limitKey) *problem {
	if !k.alone {
		return repeatedKey
	}
	wait := l.Take(k.key)
	if wait <= 0 {
		return nil
	}
	seconds := int((wait + time.Second - 1) / time.Second)
	x.advice = message.Field{Name: "Retry-After", Value: strconv.Itoa(seconds)}
	return rateLimited
}
