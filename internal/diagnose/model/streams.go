package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A long poll, an event stream or a WebSocket is a request that waits by design. Beside requests that end, a few of
// those would be all of the time budget.

// isStream is given the times that the part's wait was followed to.
func (s *Step) isStream(p *ClassifiedSpan, followed []Time) bool {
	waits := p.Kind == golang.Channel || p.Kind == golang.Network || p.Kind == golang.Sleep
	if !s.Activity.Traced || !waits || p.Client != nil || p.Reason == "chan send" {
		return false
	}
	readsMessage := p.Kind == golang.Network && golang.NextMessage.In(p.Stack) && !golang.IsSocketWrite(p.Stack)
	if readsMessage || s.Streams && golang.StreamReceive.In(p.Stack) {
		return true
	}
	if s.Streams && p.Kind != golang.Network {
		return s.pushes(p, golang.Flush) || p.Kind == golang.Channel && s.waitsForEvent(p, followed)
	}
	// Under brunt's load, only what was there before it is not brunt's.
	if !s.Passive && (s.Observation.Rate < 1 || waitingAt(p.Path, s.Before) < p.Goroutines/2) {
		return false
	}
	if golang.WebSocket.In(p.Stack) || s.waitsForEvent(p, followed) {
		return true
	}
	return p.Kind != golang.Network && s.pushes(p, golang.Union(golang.Flush, golang.WebSocket))
}

// pushes reports whether the function that the part waits in also sends through one of the frames.
func (s *Step) pushes(p *ClassifiedSpan, sends golang.Set) bool {
	if len(p.Path) == 0 {
		return false
	}
	function := golang.ExactRoot(p.Path[0].Func)
	return slices.ContainsFunc(s.Spans, func(other *ClassifiedSpan) bool {
		return other.State >= evidence.InSyscall && sends.In(other.Stack) && function.In(other.Stack)
	})
}

// waitsForEvent reports whether the part is a long wait for something to happen, and not for its turn.
func (s *Step) waitsForEvent(p *ClassifiedSpan, followed []Time) bool {
	// The ends of the trace cut a wait short.
	each, traced := p.Goroutines/p.PerSecond, s.Activity.Seconds
	if p.Kind != golang.Channel {
		return each >= thresholds.OutlastsTrace*traced
	}
	if each < min(thresholds.LongPollSeconds, thresholds.LongPollTraceShare*traced) {
		return false
	}
	total := sumTime(followed, func(*ClassifiedSpan) bool { return true })
	return !slices.ContainsFunc(followed, func(t Time) bool {
		if t.Queue != nil {
			return t.Queue.Workers > 0 || s.takesTurns(t.ClassifiedSpan)
		}
		return t.Kind != golang.Channel && t.Kind != golang.Sleep && t.Amount > thresholds.StreamWorkShare*total
	})
}

func waitingAt(path evidence.Stack, goroutines []evidence.Sample) float64 {
	var count float64
	for _, sample := range goroutines {
		if own := PathOf(sample.Stack); len(own) > 0 && len(path) > 0 && own[0] == path[0] {
			count += sample.Value
		}
	}
	return count
}

// takesTurns tells a limit, which a handler's requests pass to each other, from an event that another handler brings.
func (s *Step) takesTurns(p *ClassifiedSpan) bool {
	handler := golang.HandlerName(p.Stack)
	sameHandler := func(handoff evidence.Handoff) bool { return golang.HandlerName(handoff.Waker) == handler }
	return golang.RateLimiter.In(p.Stack) || slices.ContainsFunc(s.helpers.handoffs[p.stackKey], sameHandler)
}
