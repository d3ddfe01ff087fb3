package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Step is one observation, sorted out.
type Step struct {
	*evidence.Observation
	// Rate is the observation's, but never zero: a service that answers nothing still shows where requests are stuck.
	Rate float64
	// Spans is the time of all goroutines, whatever they work for.
	Spans []*ClassifiedSpan
	// Request divides the mean request's time, which is Seconds in all. Each Amount is in seconds.
	Request []Time
	Seconds float64
	// Tail divides the slowest requests' time, which is TailSeconds for each. Each Amount is a share of it.
	Tail        []Time
	TailSeconds float64
	Calls       []*Call
	Profile     *Profile

	// Inferred says that the server is not one that brunt knows.
	Inferred bool
	// StreamCount is the requests that wait by design, and were left out.
	StreamCount float64

	servers  []golang.Server
	dialling bool // waits for an HTTP connection are mostly for a new one, and so not for a pool
	lineage  *lineage
	helpers  *helpers
	index    *callIndex
	routes   routeIndex
	// slowdown is how many times longer calls take than in the healthy step, on the whole.
	slowdown float64
}

// ClassifiedSpan is a span of the trace, classified.
type ClassifiedSpan struct {
	evidence.Span
	Kind golang.Kind
	// Path is the program's own frames, from the deepest up to the handler. It goes on through the place where the
	// goroutine was started.
	Path evidence.Stack
	// Client is the library that it waits in, if that is a known one.
	Client *golang.Client
	// Pool is the client whose pool it waits for, for a part of that Kind.
	Pool *golang.Client
	// Outbound says that it waits for a dependency. Call is set then, and for a pool's wait, if the call was seen.
	Outbound bool
	Call     *Call
	// Background says that its goroutine works for no request.
	Background bool
	// Queue is what it waits its turn at, if it does.
	Queue *Queue

	stackKey string
	family   string
}

// Time is some of a request's time. A request that waits for other goroutines is charged with what they do.
type Time struct {
	*ClassifiedSpan
	Amount float64
	// Path and Route are the request's, where the part's goroutine has none of its own.
	Path  evidence.Stack
	Route string
}

func sumTime(times []Time, match func(*ClassifiedSpan) bool) float64 {
	var sum float64
	for _, t := range times {
		if match(t.ClassifiedSpan) {
			sum += t.Amount
		}
	}
	return sum
}

func newStep(o *evidence.Observation) *Step {
	s := &Step{Observation: o, Rate: max(o.Rate, thresholds.MinRate)}
	activity := cmp.Or(o.Activity, new(evidence.Activity))
	s.servers, s.Inferred = serversOf(o)
	s.dialling = isDialling(activity)
	s.lineage = newLineage(activity, s.servers)
	for _, span := range activity.Spans {
		if !golang.IsObserver(span.Stack) && !golang.IsObserver(span.Spawn) {
			s.Spans = append(s.Spans, s.Classify(span))
		}
	}
	s.routes = newRouteIndex(s.Spans, activity.Calls)
	s.helpers = newHelpers(s, activity)
	s.divideRequestTime()
	s.markBackground()
	s.gatherCalls(activity)
	s.divideTail(activity.Tail)
	s.Profile = newProfile(s)
	return s
}

func (s *Step) divideRequestTime() {
	for _, p := range s.Spans {
		if !s.serves(p.Span) {
			continue
		}
		times := s.follow(p, p.Goroutines/s.Rate)
		if s.isStream(p, times) {
			s.StreamCount += p.Goroutines
			continue
		}
		s.Request = append(s.Request, times...)
		s.Seconds += p.Goroutines / s.Rate
	}
}

func (s *Step) divideTail(tail *evidence.Tail) {
	if tail == nil {
		return
	}
	type place struct {
		stack string
		state evidence.State
		call  int
	}
	parts := map[place]*ClassifiedSpan{}
	for _, t := range s.Request {
		parts[place{t.stackKey, t.State, t.Span.Call}] = t.ClassifiedSpan
	}
	var total, leftOut float64
	for _, span := range tail.Spans {
		p := parts[place{span.Stack.Key(), span.State, span.Call}]
		if p == nil {
			p = s.Classify(span)
		}
		times := s.follow(p, span.Goroutines)
		if golang.IsObserver(span.Stack) || s.isStream(p, times) {
			leftOut += span.Goroutines
			continue
		}
		s.Tail = append(s.Tail, times...)
		total += span.Goroutines
	}
	s.TailSeconds = tail.Seconds * (1 - leftOut)
	for i := range s.Tail {
		s.Tail[i].Amount /= total
	}
}

// markBackground marks the goroutines that no request started, and that none waits for.
func (s *Step) markBackground() {
	for _, t := range s.Request {
		s.lineage.awaited[t.Root] = true
		if t.Queue != nil {
			for _, work := range t.Queue.Work {
				s.lineage.awaited[work.Root] = true
			}
		}
	}
	for _, p := range s.Spans {
		p.Background = s.isBackground(p.Root, p.Stack, p.Path)
	}
}

func (s *Step) isBackground(root string, stack, path evidence.Stack) bool {
	traced := s.Activity != nil && s.Activity.Traced
	return traced && len(path) > 0 && !s.lineage.worksForRequests(root) && !golang.InHandler(stack)
}

// Classify says what a span's goroutines are doing.
func (s *Step) Classify(span evidence.Span) *ClassifiedSpan {
	if span.Spawn == nil {
		span.Spawn = s.lineage.usualSpawn(span.Root)
	}
	p := &ClassifiedSpan{
		Span:     span,
		Kind:     golang.KindOf(span.State, span.Reason, span.Stack),
		Path:     pathOf(span.Stack, span.Spawn),
		stackKey: span.Stack.Key(),
		family:   familyOf(span.Root, span.Spawn),
	}
	if p.Kind.OnCPU() || p.Kind == golang.Lock || golang.IsInbound(span.Stack) {
		return p
	}
	p.Client = golang.ClientOf(span.Stack)
	if p.Client == nil {
		sends := p.Kind == golang.Syscall && span.Call != 0
		p.Outbound = p.Kind == golang.Network || sends
		return p
	}
	pool := golang.PoolOf(span.Stack)
	if p.Kind == golang.Channel && pool != nil && !(pool == golang.HTTP && s.dialling) {
		p.Kind, p.Pool = golang.Pool, pool
		return p
	}
	p.Outbound = true
	if p.Kind == golang.Channel { // The library's own goroutines are on the network for it.
		p.Kind = golang.Network
	}
	return p
}

// pathOf returns the program's own frames in a stack and in the one that started its goroutine, up to the handler.
func pathOf(stack, spawn evidence.Stack) evidence.Stack {
	whole := golang.CallFrames(stack)
	if len(spawn) > 0 {
		whole = slices.Concat(whole, spawn)
	}
	return golang.OwnFrames(golang.HandlerFrames(whole))
}

// PathOf returns the program's own frames in a stack, from the deepest up to the handler.
func PathOf(stack evidence.Stack) evidence.Stack { return pathOf(stack, nil) }

func isDialling(a *evidence.Activity) bool {
	var waits, dials float64
	for _, span := range a.Spans {
		if span.State == evidence.Waiting && golang.HTTP.PoolWaits.In(span.Stack) {
			waits += span.PerSecond
		}
		if span.State == evidence.InSyscall && golang.Connect.In(span.Stack) {
			dials += span.PerSecond
		}
	}
	return dials > waits/2
}

// InFlight is the mean number of requests inside the service.
func (s *Step) InFlight() float64 { return s.Seconds * s.Rate }

// AtStack sums a part with the others at its stack, such as those of other routes.
func (s *Step) AtStack(p *ClassifiedSpan) (goroutines, perSecond float64) {
	for _, other := range s.Spans {
		if other.State == p.State && other.stackKey == p.stackKey {
			goroutines += other.Goroutines
			perSecond += other.PerSecond
		}
	}
	return goroutines, perSecond
}

// SyscallRate counts the system calls a second whose stacks match.
func (s *Step) SyscallRate(match func(evidence.Stack) bool) float64 {
	return syscallRate(s.Activity, match)
}

func syscallRate(a *evidence.Activity, match func(evidence.Stack) bool) float64 {
	if a == nil {
		return 0
	}
	var perSecond float64
	for _, span := range a.Spans {
		if span.State == evidence.InSyscall && match(span.Stack) && !golang.IsObserver(span.Stack) {
			perSecond += span.PerSecond
		}
	}
	return perSecond
}
