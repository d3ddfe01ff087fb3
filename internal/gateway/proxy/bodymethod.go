package proxy

import (
	"io"
	"slices"

	"github.com/brunt-dev/brunt/internal/gateway/auth"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/methodfield"
	"github.com/brunt-dev/brunt/internal/gateway/ratelimit"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// A POST can name another method in its body, and must then pass the guards of that method's route as well as its own.
// The field may come after a large upload, when the head has long been sent. So the token is checked and the keys of
// the rate limits are taken beforehand, and the results count only if the body turns out to name the method.
// Each piece of the body is scanned before it is sent, so the upstream never gets the whole of a request that fails.

// maxHeld bounds the part of a body that is held back because it ends inside a _method field. The first 64 KiB and one
// more piece fit, so only a run of such fields can exceed it.
const maxHeld = 256 << 10

var unclearMethod = &problem{400, "bad_request", "the body's _method can be read as that of a route with other guards"}

// methodRoute is a route that a request would reach if it had that method.
type methodRoute struct {
	method string
	*route
}

// refusal is a problem, with the header for its response.
type refusal struct {
	problem *problem
	advice  message.Field
}

// bodyCheck is the state of a POST whose body is scanned. Once the upload has begun, only its goroutine may use this.
type bodyCheck struct {
	scanner *methodfield.Scanner
	routes  []methodRoute
	tokens  map[*auth.Checker]refusal     // zero for the one that accepted the request
	limits  map[*ratelimit.Limit]limitKey // the rate limits that have not counted the request yet
	length  int64                         // the length of the body, or message.Unknown
	held    []byte
}

// checkBody applies the guards of the methods that are named in as much of the body as gather reads. If there is more,
// it leaves the rest to screen. It takes a request that has passed its own guards and has not been rewritten.
func (x *exchange) checkBody() *problem {
	routes := x.routesWithOtherGuards()
	if routes == nil {
		return nil
	}
	scanner := methodfield.NewScanner(x.contentTypes())
	if scanner == nil {
		return nil
	}
	if refused := x.gather(); refused != nil {
		return refused
	}
	c := &bodyCheck{scanner: scanner, routes: routes, length: x.request.Length}
	methods := scanner.Scan(x.body.Start, x.body.Whole || x.bytesIn == c.length)
	// The routes that are named already come first, so that the claims come from their token.
	expected := c.routesOf(x.table, methods)
	if !x.body.Whole {
		expected = append(expected, routes...)
	}
	x.prepareGuards(c, expected)
	if refused := x.passGuardsOf(c, methods); refused != nil {
		return refused
	}
	if scanner.Pending() {
		c.held = slices.Clone(x.body.Start)
		x.body.Start = nil
	}
	x.bodyCheck = c
	return nil
}

// routesWithOtherGuards returns the routes that a POST's body could lead to, and that have a guard which it has not
// passed. It allocates nothing if there are none.
func (x *exchange) routesWithOtherGuards() (routes []methodRoute) {
	t, h := x.table, &x.request
	if t.methods == nil || !message.Equal(h.Method, "POST") || !h.HasBody() {
		return nil
	}
	readings := append(make([]string, 0, router.MaxReadings), h.Path())
	if !router.IsPlain(h.Path()) {
		readings, _ = router.AppendReadings(readings[:0], h.Path())
	}
	for _, method := range t.methods {
		for _, reading := range readings {
			for _, index := range x.matchLoosely(x.guards, method, reading) {
				if index != router.None && !x.guards.guardsAsWellAs(&t.routes[index]) {
					routes = append(routes, methodRoute{method, &t.routes[index]})
				}
			}
		}
	}
	return routes
}

// contentTypes returns those that the upstream will get.
func (x *exchange) contentTypes() (types []string) {
	header := slices.Clone(x.request.Header)
	apply(x.route.Request, &header)
	for _, f := range header {
		if alike(f.Name, "Content-Type") {
			types = append(types, f.Value)
		}
	}
	// A server that does not take Content_Type for Content-Type sees none.
	if header.Get("Content-Type") == "" {
		types = append(types, "")
	}
	return types
}

// routesOf returns the routes of methods as the scanner reports them.
func (c *bodyCheck) routesOf(t *table, methods []string) (routes []methodRoute) {
	for _, r := range c.routes {
		leadsThere := func(method string) bool {
			isUnnamed := method != "POST" && !t.namesMethod(method)
			return method == methodfield.Any || method == r.method || isUnnamed && r.method == unnamedMethod
		}
		if slices.ContainsFunc(methods, leadsThere) {
			routes = append(routes, r)
		}
	}
	return routes
}

// prepareGuards does the part of those routes' guards that needs the request's head. It refuses nothing.
func (x *exchange) prepareGuards(c *bodyCheck, routes []methodRoute) {
	c.tokens = map[*auth.Checker]refusal{nil: {}, x.guards.checker: {}}
	for _, r := range routes {
		if _, known := c.tokens[r.checker]; known {
			continue
		}
		if x.caller != nil { // The upstream can be told the claims of only one token.
			c.tokens[r.checker] = refusal{problem: unclearMethod}
			continue
		}
		refused := x.authenticate(r.checker)
		c.tokens[r.checker] = refusal{refused, x.advice}
		x.advice = message.Field{}
	}
	c.limits = map[*ratelimit.Limit]limitKey{}
	for _, r := range routes {
		for _, l := range r.limits {
			if !slices.Contains(x.guards.limits, l) {
				c.limits[l] = x.limitKey(l)
			}
		}
	}
}

// passGuardsOf applies the prepared guards of those methods, in the same order as admit.
func (x *exchange) passGuardsOf(c *bodyCheck, methods []string) *problem {
	for _, r := range c.routesOf(x.table, methods) {
		if refused := x.takePrepared(c, r.limits, false); refused != nil {
			return refused
		}
		if token := c.tokens[r.checker]; token.problem != nil {
			x.advice = token.advice
			return token.problem
		}
		if refused := x.takePrepared(c, r.limits, true); refused != nil {
			return refused
		}
	}
	return nil
}

func (x *exchange) takePrepared(c *bodyCheck, limits []*ratelimit.Limit, byClaim bool) *problem {
	for _, l := range limits {
		key, uncounted := c.limits[l]
		if !uncounted || (l.By.Source == config.Claim) != byClaim {
			continue
		}
		delete(c.limits, l)
		if refused := x.take(l, key); refused != nil {
			return refused
		}
	}
	return nil
}

// screen takes what readBody returned, once bytesIn includes it, and returns what may be sent to the upstream.
func (x *exchange) screen(piece []byte, err error) ([]byte, *problem) {
	c := x.bodyCheck
	if c == nil {
		return piece, nil
	}
	// To the upstream a body of known length is whole with its last byte, which may come before io.EOF.
	last := err == io.EOF || x.bytesIn == c.length
	if refused := x.passGuardsOf(c, c.scanner.Scan(piece, last)); refused != nil {
		return nil, refused
	}
	// Some servers act on a body that was cut off, so a field is sent only once it has been checked.
	if c.scanner.Pending() {
		if len(c.held) > maxHeld {
			return nil, unclearMethod
		}
		c.held = append(c.held, piece...)
		return nil, nil
	}
	if c.held != nil {
		piece = append(c.held, piece...)
		c.held = nil
	}
	return piece, nil
}

// overridableMethods returns the methods other than POST that the routes tell apart. It returns nil if no route is for
// one method, since all are then routed alike.
func overridableMethods(routes []route) (methods []string) {
	for _, r := range routes {
		if r.Method != "" {
			methods = append(methods, r.Method, unnamedMethod)
		}
		if r.Method == "GET" {
			methods = append(methods, "HEAD")
		}
	}
	slices.Sort(methods)
	return slices.DeleteFunc(slices.Compact(methods), func(method string) bool { return method == "POST" })
}
