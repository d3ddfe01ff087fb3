package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Dependency is something that the service calls.
type Dependency struct {
	// Client is nil for a library that brunt doesn't know.
	Client   *golang.Client
	Protocol string
	// Address needs the hooks.
	Address string
}

// Name is "PostgreSQL", or the like.
func (d Dependency) Name() string { return golang.DependencyName(d.Client, d.Protocol) }

// String adds the address, if that is known.
func (d Dependency) String() string {
	if d.Address == "" {
		return d.Name()
	}
	return d.Name() + " at " + d.Address
}

// Call is the calls that go to one dependency along one path, with one statement.
type Call struct {
	Dependency
	// Pool names the *sql.DB, and Statement is what was sent. Both need the hooks.
	Pool, Statement string
	Path            evidence.Stack
	// Stack is one of the whole stacks that it was seen at.
	Stack      evidence.Stack
	Routes     Ranking[string]
	Background bool

	// These are rates, a second, as in evidence.Call. All but RoundTrips and Commands may be unknown.
	RoundTrips, Commands, Requests, Failures, Retries float64
	// Busy is the mean number under way, and Connecting the mean number that wait for a new connection to be made.
	Busy, Connecting float64

	// Healthy is the same call in the healthy step, or nil.
	Healthy *Call
	// Query is its statement as the server saw it, or nil.
	Query *Query

	key   string
	sends Ranking[string] // for a call that the hooks didn't log: a rate for each way to count it
	asked Ranking[string] // for such a call, the requests that made it
}

// Each is the mean time of one round trip, or zero if they were not counted.
func (c *Call) Each() float64 { return Ratio(c.Busy, c.RoundTrips) }

// callIndex finds the call that some work belongs to.
type callIndex struct {
	byKey map[string]*Call
	// byContext has the calls that are made from within each function, when that is reached by a given path.
	byContext map[callContext][]callAt
}

type callContext struct {
	client            *golang.Client
	function, callers string
}

type callAt struct {
	line int
	call *Call
}

func (s *Step) addCall(call *Call) *Call {
	call.key = call.Name() + "\n" + call.Statement + "\n" + call.Address + "\n" + call.Path.Key()
	if known := s.index.byKey[call.key]; known != nil {
		return known
	}
	s.index.byKey[call.key] = call
	s.Calls = append(s.Calls, call)
	for i, frame := range call.Path {
		context := callContext{call.Client, frame.Func, call.Path[i+1:].Key()}
		s.index.byContext[context] = append(s.index.byContext[context], callAt{frame.Line, call})
	}
	return call
}

// CallNear returns the call that work in a client library belongs to, or nil. Rows are read, and a body closed, some
// lines after the call, or in the caller of the helper that made it.
func (s *Step) CallNear(client *golang.Client, path evidence.Stack) *Call {
	for i, frame := range path[:min(len(path), thresholds.MaxHelperDepth)] {
		var best callAt
		for _, candidate := range s.index.byContext[callContext{client, frame.Func, path[i+1:].Key()}] {
			later := candidate.line > best.line
			busier := candidate.line == best.line && best.call != nil && candidate.call.Busy > best.call.Busy
			if candidate.line <= frame.Line && (later || busier) {
				best = candidate
			}
		}
		if best.call != nil {
			return best.call
		}
	}
	return nil
}

func (s *Step) gatherCalls(a *evidence.Activity) {
	s.index = &callIndex{byKey: map[string]*Call{}, byContext: map[callContext][]callAt{}}
	logged := s.addLoggedCalls(a.Calls)
	outbound := slices.DeleteFunc(slices.Clone(s.Spans), func(p *ClassifiedSpan) bool { return !s.makesCall(p) })
	for _, p := range outbound {
		if p.Span.Call > 0 && p.Span.Call <= len(logged) {
			p.Call = logged[p.Span.Call-1]
		}
		if p.Call == nil {
			s.countInferredCall(p)
		}
	}
	s.countRoundTripsOfHTTP(a.Handoffs)
	for _, p := range outbound {
		if p.Outbound {
			s.chargeCall(p)
		}
	}
	for _, p := range s.Spans {
		if p.Kind == golang.Pool {
			p.Call = s.CallNear(p.Client, p.Path)
		}
	}
	for _, call := range s.Calls {
		if call.RoundTrips == 0 {
			call.RoundTrips, call.Requests = call.sends.Top().Amount, call.asked.Top().Amount
			call.Commands = call.RoundTrips
		}
	}
	s.chargePoolsConnecting()
}

// chargePoolsConnecting divides the connections that a pool opens on a goroutine of its own, as it does for callers in
// its queue, among the calls that use that library.
func (s *Step) chargePoolsConnecting() {
	for _, p := range s.Spans {
		if p.Call != nil || p.Spawn != nil || !p.Connects() {
			continue
		}
		client := golang.PoolOpening(p.Stack)
		var calls Ranking[*Call]
		for _, call := range s.Calls {
			if client != nil && call.Client == client {
				calls.Add(call, call.RoundTrips)
			}
		}
		for _, entry := range calls.Entries {
			entry.Key.Connecting += p.Goroutines * Ratio(entry.Amount, calls.Total)
		}
	}
}

// makesCall reports whether the part is the program calling out. A listener, or a reader on a shared connection, waits
// on the network too.
func (s *Step) makesCall(p *ClassifiedSpan) bool {
	if len(p.Path) == 0 || golang.OwnIndex(p.Stack) < 0 {
		return false
	}
	if p.Client != nil {
		return p.Outbound
	}
	sends := p.Kind == golang.Syscall && golang.IsSocketWrite(p.Stack) && !golang.IsInbound(p.Stack)
	forRequest := s.serves(p.Span) || !p.Background && !s.IsServer(p.Root)
	return (p.Outbound || sends) && forRequest && !golang.Accept.In(p.Stack)
}

// addLoggedCalls returns the Call for each entry, or nil for one that is not the program's.
func (s *Step) addLoggedCalls(entries []evidence.Call) []*Call {
	calls := make([]*Call, len(entries))
	for i, entry := range entries {
		if golang.OwnIndex(entry.Stack) < 0 || golang.IsConnecting(entry.Stack) {
			continue
		}
		if entry.Spawn == nil {
			entry.Spawn = s.lineage.usualSpawn(entry.Root)
		}
		path := pathOf(entry.Stack, entry.Spawn)
		call := s.addCall(&Call{
			Dependency: Dependency{
				Client:   golang.ClientOf(entry.Stack),
				Protocol: entry.Protocol,
				Address:  entry.Address,
			},
			Pool: entry.Pool, Statement: entry.Statement, Path: path, Stack: entry.Stack,
			Background: s.isBackground(entry.Root, entry.Stack, path),
		})
		call.RoundTrips += entry.RoundTrips
		call.Commands += entry.Commands
		call.Requests += entry.Requests
		call.Failures += entry.Failures
		call.Retries += entry.Retries
		call.Routes.Add(s.routeOf(entry.Route, entry.Stack, entry.Spawn, path), entry.RoundTrips)
		calls[i] = call
	}
	return calls
}

// countInferredCall counts a call by what the trace shows of it. One call may write several times, as a driver does
// that prepares each statement, but never twice from one stack. So the busiest stack has the count.
func (s *Step) countInferredCall(p *ClassifiedSpan) {
	perCall := 1.0
	switch {
	case golang.IsOverhead(p.Stack):
		return
	case p.Kind == golang.Syscall && golang.IsSocketWrite(p.Stack):
	case p.Kind != golang.Syscall && golang.WaitsOncePerCall(p.Stack):
	case p.Kind != golang.Syscall && golang.RoundTrip.In(p.Stack):
		perCall = 2 // at most; countRoundTripsOfHTTP does better
	default:
		return
	}
	p.Call = s.callAt(p)
	p.Call.sends.Add(p.stackKey, p.PerSecond/perCall)
	p.Call.asked.Add(p.stackKey, p.Requests)
}

// callAt returns a call with the part's own path, and adds one if there is none.
func (s *Step) callAt(p *ClassifiedSpan) *Call {
	if near := s.CallNear(p.Client, p.Path); near != nil && slices.Equal(near.Path, p.Path) {
		return near
	}
	return s.addCall(&Call{
		Dependency: Dependency{Client: p.Client, Protocol: golang.ProtocolOf(p.Client, p.Stack)},
		Path:       p.Path, Stack: p.Stack, Background: p.Background,
	})
}

// countRoundTripsOfHTTP counts HTTP/1.1 calls, which park once or twice each. Each wakes its connection's writer once,
// and is woken once by its reader, unless that one had not yet parked.
func (s *Step) countRoundTripsOfHTTP(handoffs []evidence.Handoff) {
	for _, handoff := range handoffs {
		way, stack, spawn := "sent", handoff.Waker, handoff.WakerSpawn
		if golang.ReadLoop.In(handoff.Waker) {
			way, stack, spawn = "received", handoff.Waiter, handoff.WaiterSpawn
		} else if !golang.WriteLoop.In(handoff.Waiter) {
			continue
		}
		if !golang.RoundTrip.In(stack) {
			continue
		}
		if call := s.CallNear(golang.ClientOf(stack), pathOf(stack, spawn)); call != nil {
			call.sends.Add(way, handoff.PerSecond)
		}
	}
}

func (s *Step) chargeCall(p *ClassifiedSpan) {
	if p.Call == nil {
		p.Call = s.CallNear(p.Client, p.Path)
	}
	if p.Call == nil {
		p.Call = s.callAt(p)
	}
	if p.Connects() {
		p.Call.Connecting += p.Goroutines
	} else {
		p.Call.Busy += p.Goroutines
	}
	if p.Call.RoundTrips == 0 {
		p.Call.Routes.Add(s.routeOf(p.Route, p.Stack, p.Spawn, p.Path), p.Goroutines)
	}
}

// Connects reports whether the part waits for a connection to be opened or closed.
func (p *ClassifiedSpan) Connects() bool {
	return p.Outbound &&
		(golang.IsConnecting(p.Stack) || golang.IsDisconnecting(p.Stack) || golang.PoolOf(p.Stack) != nil)
}

// pairCalls links each call under load to the same one in the healthy step.
func (m *Model) pairCalls() {
	if m.Healthy == nil {
		return
	}
	for _, call := range m.Loaded.Calls {
		call.Healthy = m.Healthy.index.byKey[call.key]
	}
}

// PerRequest is how many commands the call sends for each request to the service. It prefers the healthy step, since
// in an overload calls run ahead of the requests that finish.
func (m *Model) PerRequest(call *Call) float64 {
	if healthy := call.Healthy; healthy != nil && healthy.Commands > 0 && !call.Background && call.Retries == 0 {
		return healthy.Commands / m.Healthy.Rate
	}
	// In a collapse the service still answers many whose clients have given up.
	if answered, known := OwnRate(m.Loaded.Observation); known && answered > 2*m.Loaded.Rate {
		return call.Commands / answered
	}
	return call.Commands / m.Loaded.Rate
}

// Repeats is how many round trips a request makes along the call's path, if it makes any.
func (m *Model) Repeats(call *Call) float64 {
	counted := cmp.Or(call.Healthy, call)
	if counted.Requests == 0 {
		return m.PerRequest(call) * Ratio(call.RoundTrips, call.Commands)
	}
	return counted.RoundTrips / counted.Requests
}

// expected is how many of the calls would be under way at the loaded rate, if each took as long as when healthy.
func (m *Model) expected(call *Call) float64 {
	healthy := call.Healthy
	switch {
	case healthy == nil || healthy.Busy == 0:
		return call.Busy / m.Loaded.slowdown
	case healthy.RoundTrips > 0 && call.RoundTrips > 0 && !call.Background:
		return healthy.Each() * call.RoundTrips
	case call.Background:
		return healthy.Busy
	}
	return healthy.Busy * m.Loaded.Rate / m.Healthy.Rate
}

// UnloadedEach is Each in the healthy step, if the call was made there.
func (c *Call) UnloadedEach() float64 {
	if c.Healthy != nil && c.Healthy.RoundTrips > 0 {
		return c.Healthy.Each()
	}
	return c.Each()
}

// is reports whether a call of either step, which may be nil, is the loaded step's call.
func (c *Call) is(loaded *Call) bool { return c != nil && (c == loaded || c == loaded.Healthy) }

// MedianEach is the unloaded time of a dependency's median call, among those that match.
func (m *Model) MedianEach(dependency Dependency, match func(*Call) bool) float64 {
	var times []float64
	for _, call := range m.Loaded.Calls {
		if call.Dependency == dependency && call.RoundTrips > 0 && match(call) {
			times = append(times, call.UnloadedEach())
		}
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// shortfall is how many times more often a call would be made if its route kept up with the others. In an overload the
// costliest route falls the furthest behind, and a background job waits in the same queues as requests. The call may be
// nil.
func (m *Model) shortfall(call *Call) float64 {
	if call == nil || call.Healthy == nil || call.RoundTrips == 0 {
		return 1
	}
	if call.Healthy.RoundTrips*m.Healthy.Activity.Seconds < thresholds.FrequentCalls {
		return 1
	}
	if call.Background {
		return min(max(call.Healthy.RoundTrips/call.RoundTrips, 1), thresholds.MaxJobShortfall)
	}
	usual := call.Healthy.RoundTrips / m.Healthy.Rate
	return min(max(usual*m.Loaded.Rate/call.RoundTrips, 1), 1/thresholds.MinSustainedShare)
}
