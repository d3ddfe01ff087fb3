package trace

import (
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// The hooks of --build log these events, with fields that are separated by tabs.
const (
	requestEvent  = "brunt.request"  // route
	responseEvent = "brunt.response" // status, a better name for the route
	callEvent     = "brunt.call"     // protocol, address, pool, connection, count, statement
	returnEvent   = "brunt.return"   // an HTTP status, or "error"
	acquireEvent  = "brunt.acquire"  // pool, connection
	releaseEvent  = "brunt.release"  // pool, connection
	dialEvent     = "brunt.dial"     // address
)

// A service that builds its SQL from parts may have any number of statements. Past the limit, they lose their text.
const (
	maxCalls     = 5000
	maxAddresses = 1000
)

// channel is a kind of call of which a goroutine makes one at a time. A loop over rows may call Redis between two
// reads, and each wait belongs to the latest call of its own kind.
type channel uint8

const (
	noChannel channel = iota
	databaseChannel
	redisChannel
	httpChannel
	otherChannel
	channels
)

func channelOfProtocol(protocol string) channel {
	switch {
	case golang.IsDatabase(protocol):
		return databaseChannel
	case protocol == evidence.ProtocolRedis:
		return redisChannel
	case protocol == evidence.ProtocolHTTP:
		return httpChannel
	}
	return otherChannel
}

// channelOfStack gives no channel to what comes before a call is logged, such as a wait for a pool.
func channelOfStack(stack evidence.Stack) channel {
	client := golang.ClientOf(stack)
	switch {
	case client == golang.HTTP:
		return httpChannel
	case client == nil && golang.SocketIO.In(stack) && !golang.IsInbound(stack):
		return otherChannel
	case client == nil || golang.PoolOf(stack) != nil || golang.IsConnecting(stack) || golang.IsDisconnecting(stack):
		return noChannel
	case golang.PreparesBeforeCall(client, stack):
		return noChannel
	}
	return channelOfProtocol(client.Protocol)
}

type hookTotals struct {
	seen       bool
	calls      map[callKey]*callTotal
	borrowed   map[string]*borrowing // by pool and connection
	borrowings map[borrowingKey]*borrowingTotal
	dials      map[string]int
}

func newHookTotals() hookTotals {
	return hookTotals{
		calls:      map[callKey]*callTotal{},
		borrowed:   map[string]*borrowing{},
		borrowings: map[borrowingKey]*borrowingTotal{},
		dials:      map[string]int{},
	}
}

type callKey struct {
	protocol, address, pool, statement string
	stack, spawn                       stackID
	route                              *routeTotal
}

type callTotal struct {
	// number is its place in the order of first appearance, from one.
	number int
	// call has counts in the place of rates.
	call  evidence.Call
	route *routeTotal
}

// borrowing is one connection that is out of its pool.
type borrowing struct {
	key         borrowingKey
	borrower    *goroutine
	since       trace.Time
	abandonedAt trace.Time // when its request ended
}

type borrowingKey struct {
	pool                  string
	stack, spawn, release stackID
}

type borrowingTotal struct {
	count           int
	held, abandoned trace.Time
}

func (t *totals) takeLog(g *goroutine, event trace.Event) {
	log := event.Log()
	stack := t.intern(event.Stack())
	t.learnRoot(g, stack)
	if !strings.HasPrefix(log.Category, "brunt.") {
		t.takeMiddlewareLog(g, log)
		return
	}
	t.hooks.seen = true
	switch log.Category {
	case requestEvent:
		t.beginLabelled(g, log.Message)
		g.request.hooked = true
	case responseEvent:
		t.takeResponse(g, log.Message)
	case callEvent:
		t.inferRequest(g, stack)
		t.takeCall(g, stack, log.Message)
	case returnEvent:
		g.takeReturn(log.Message)
	case acquireEvent:
		t.inferRequest(g, stack)
		t.takeAcquire(g, stack, log.Message)
	case releaseEvent:
		t.takeRelease(g, stack, log.Message)
	case dialEvent:
		if t.hooks.dials[log.Message] > 0 || len(t.hooks.dials) < maxAddresses {
			t.hooks.dials[log.Message]++
		}
	}
}

func (t *totals) takeResponse(g *goroutine, message string) {
	_, name, _ := strings.Cut(message, "\t")
	if r := g.request; r != nil && r.hooked && name != "" {
		r.route.rename(name)
	}
	t.endLabelled(g)
	g.labelled = true
}

func (t *totals) takeCall(g *goroutine, stack stackID, message string) {
	const fieldCount = 6
	fields := strings.SplitN(message, "\t", fieldCount)
	if len(fields) < fieldCount {
		return
	}
	key := callKey{protocol: fields[0], address: fields[1], pool: fields[2], statement: fields[5], stack: stack}
	if key.protocol != evidence.ProtocolSQL && golang.ClientOf(t.frames(stack)) == golang.SQL {
		// database/sql has logged this call already, but only the write knows where it goes.
		if outer := g.calls[databaseChannel]; outer != nil && golang.IsDatabase(key.protocol) {
			outer.call.Protocol, outer.call.Address = key.protocol, key.address
		}
		return
	}
	key.spawn = g.spawn
	if g.request != nil {
		key.route = g.request.route
	}
	total := t.callTotal(g, key)
	count, _ := strconv.Atoi(fields[4])
	total.call.RoundTrips++
	total.call.Commands += float64(max(count, 1))
	g.calls[channelOfProtocol(key.protocol)] = total
	g.latestCall = total
	if g.request != nil {
		g.request.noteCall(total)
	}
}

func (t *totals) callTotal(g *goroutine, key callKey) *callTotal {
	if t.hooks.calls[key] == nil && len(t.hooks.calls) >= maxCalls {
		key.statement, key.address = "", ""
	}
	if t.hooks.calls[key] == nil {
		t.hooks.calls[key] = &callTotal{
			number: len(t.hooks.calls) + 1,
			route:  key.route,
			call: evidence.Call{
				Protocol: key.protocol, Address: key.address, Pool: key.pool, Statement: key.statement,
				Stack: t.frames(key.stack), Spawn: t.frames(key.spawn), Root: g.root,
			},
		}
	}
	return t.hooks.calls[key]
}

func (r *request) noteCall(total *callTotal) {
	failed, madeBefore := r.failed[total]
	if !madeBefore {
		total.call.Requests++
	}
	if failed {
		total.call.Retries++
	}
	if r.failed == nil {
		r.failed = map[*callTotal]bool{}
	}
	r.failed[total] = false
}

func (g *goroutine) takeReturn(message string) {
	status, _ := strconv.Atoi(message)
	// Any other status is an answer: a loop that goes on after a 404 is asking for its next item.
	failed := message == "error" || status >= 500 || status == http.StatusRequestTimeout ||
		status == http.StatusTooManyRequests
	if !failed || g.latestCall == nil {
		return
	}
	g.latestCall.call.Failures++
	if g.request != nil && g.request.failed != nil {
		g.request.failed[g.latestCall] = true
	}
}

func (t *totals) takeAcquire(g *goroutine, stack stackID, connection string) {
	pool, _, _ := strings.Cut(connection, "\t")
	b := &borrowing{key: borrowingKey{pool: pool, stack: stack, spawn: g.spawn}, borrower: g, since: t.now}
	t.hooks.borrowed[connection] = b
	if r := g.request; r != nil && !r.ended && r.owner == g {
		r.borrowed = append(r.borrowed, b)
	}
}

func (t *totals) takeRelease(g *goroutine, stack stackID, connection string) {
	b := t.hooks.borrowed[connection]
	if b == nil {
		return
	}
	delete(t.hooks.borrowed, connection)
	if b.borrower == g {
		b.key.release = stack
	}
	t.endBorrowing(b)
}

func (t *totals) endBorrowing(b *borrowing) {
	total := t.hooks.borrowings[b.key]
	if total == nil {
		total = new(borrowingTotal)
		t.hooks.borrowings[b.key] = total
	}
	total.count++
	total.held += t.now - b.since
	if b.abandonedAt != 0 {
		total.abandoned += t.now - b.abandonedAt
	}
}
