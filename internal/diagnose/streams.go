package diagnose

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
)

// A long poll, an event stream or a WebSocket is a request that waits by design.
// Beside requests that end, a few of those would be all of the budget.

// isStream is given the parts that p's wait was followed to.
func (h helpers) isStream(p part, followed []part, o *observe.Observation) bool {
	a := o.Activity
	if !a.Traced || p.kind != Channel && p.kind != Network && p.kind != Sleep || p.client != nil || p.Reason == "chan send" {
		return false
	}
	if p.kind == Network && has(p.Stack, nextMessage...) && !isSocketWrite(p.Stack) || has(p.Stack, "grpc.(*serverStream).RecvMsg") && o.Streams {
		return true
	}
	if o.Streams && p.kind != Network {
		return pushes(a, p.site, "(*response).Flush", "responseWriter).Flush", "grpc.(*serverStream).SendMsg") || p.kind == Channel && h.outlasts(p, followed, a)
	}
	// Under our load, only what was there before it is not ours.
	if !o.Passive && (o.Rate < 1 || waitingAt(p.site, o.Before) < p.Goroutines/2) {
		return false
	}
	return has(p.Stack, "websocket.", "gobwas/ws") || p.kind != Network && pushes(a, p.site, "(*response).Flush", "websocket.") || h.outlasts(p, followed, a)
}

// nextMessage is where a WebSocket's goroutine waits for its client to say something.
var nextMessage = []string{"websocket.(*Conn).advanceFrame", "websocket.(*Conn).readFrameHeader", "gobwas/ws.ReadHeader", "wsutil.(*Reader).NextFrame", "websocket.hybiFrameReaderFactory"}

// pushes reports whether the function at site sends through one of the frames.
func pushes(a *observe.Activity, site Site, frames ...string) bool {
	return site.Function != "" && slices.ContainsFunc(a.Spans, func(s observe.Span) bool {
		return s.State >= observe.InSyscall && has(s.Stack, frames...) && has(s.Stack, site.Function)
	})
}

// outlasts reports whether p is a long wait for news, and not for its turn.
func (h helpers) outlasts(p part, followed []part, a *observe.Activity) bool {
	// The trace's ends cut a wait short.
	switch each := p.Goroutines / p.PerSecond; {
	case p.kind != Channel:
		return each >= 0.9*a.Seconds
	case each < min(0.25, 0.4*a.Seconds):
		return false
	}
	return !slices.ContainsFunc(followed, func(f part) bool {
		if f.queue != nil {
			return f.queue.workers > 0 || h.takesTurns(f)
		}
		return f.kind != Channel && f.kind != Sleep && f.seconds > p.seconds/10
	})
}

func waitingAt(site Site, goroutines []observe.Sample) (n float64) {
	for _, s := range goroutines {
		if siteOf(s.Stack) == site && site != (Site{}) {
			n += s.Value
		}
	}
	return n
}

// takesTurns tells a limit, which a handler's requests pass to each other, from
// news that another handler brings.
func (h helpers) takesTurns(p part) bool {
	return has(p.Stack, limiters...) || slices.ContainsFunc(h.handoffs, func(o observe.Handoff) bool {
		return slices.Equal(o.Waiter, p.Stack) && handlerOf(o.Waker) == handlerOf(p.Stack)
	})
}
