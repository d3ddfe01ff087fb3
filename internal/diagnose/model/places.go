package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// For retries, new connections and the misses of a cache, the line to change is not the one that makes the call.

// RetryPlace returns the line within the loop that retries a call. That loop may well be in a helper.
func (l *Lines) RetryPlace(path evidence.Stack) Place {
	for i, frame := range path {
		if syntax := l.SyntaxOf(frame); syntax != nil && syntax.InLoop {
			return Place{Path: path, Index: i}
		}
	}
	return l.CallPlace(path)
}

// DialPlace returns the deepest line that most of a step's new connections to a call's dependency are made for. When
// many calls dial through one helper, the client that it uses is what must change.
func (l *Lines) DialPlace(s *Step, busiest *Call) Place {
	var all, own float64
	place := l.CallPlace(busiest.Path)
	for _, call := range s.Calls {
		if call.Dependency != busiest.Dependency {
			continue
		}
		all += call.Connecting
		if slices.Contains(call.Path, place.Frame()) {
			own += call.Connecting
		}
	}
	if own < thresholds.SoleShare*all {
		return Deepest(busiest.Path)
	}
	return place
}

// MissPlace returns the line at which a call is made after a cache in Redis has missed. The lookup shows as a more
// frequent command, earlier in the same function. It reports false if the call, which may be nil, has none.
func (m *Model) MissPlace(call *Call) (Place, bool) {
	if call == nil || call.RoundTrips == 0 {
		return Place{}, false
	}
	for i := range call.Path {
		looksUp := func(other *Call) bool {
			isFrequent := call.RoundTrips <= thresholds.MaxMissShare*other.RoundTrips
			return other.Protocol == evidence.ProtocolRedis && isFrequent && precedes(other.Path, call.Path[i:])
		}
		if slices.ContainsFunc(m.Loaded.Calls, looksUp) {
			return Place{Path: call.Path, Index: i}, true
		}
	}
	return Place{}, false
}

// MissShares returns how often a call follows a lookup in Redis, earlier in the same function, in the healthy step and
// in the loaded one. It reports false unless both steps have both. The call may be nil.
func (m *Model) MissShares(call *Call) (healthy, loaded float64, found bool) {
	if call == nil || m.Healthy == nil {
		return 0, 0, false
	}
	for _, lookup := range m.Loaded.Calls {
		if lookup.Protocol != evidence.ProtocolRedis || lookup.RoundTrips == 0 || !precedesAny(lookup.Path, call.Path) {
			continue
		}
		lookups, calls := m.Healthy.roundTripsAt(lookup.Path), m.Healthy.roundTripsAt(call.Path)
		if lookups > 0 && calls > 0 {
			return calls / lookups, m.Loaded.roundTripsAt(call.Path) / m.Loaded.roundTripsAt(lookup.Path), true
		}
	}
	return 0, 0, false
}

func (s *Step) roundTripsAt(path evidence.Stack) (perSecond float64) {
	for _, call := range s.Calls {
		if slices.Equal(call.Path, path) {
			perSecond += call.RoundTrips
		}
	}
	return perSecond
}

// precedesAny is precedes for any of the functions on the later path.
func precedesAny(path, later evidence.Stack) bool {
	for i := range later {
		if precedes(path, later[i:]) {
			return true
		}
	}
	return false
}

// IsMostlySkipped reports whether few of a route's requests make the call, as when a cache in memory mostly hits. The
// call may be nil.
func (m *Model) IsMostlySkipped(call *Call) bool {
	return call != nil && slices.ContainsFunc(m.Loaded.Activity.Routes, func(route evidence.Route) bool {
		return route.Name == call.Routes.Majority() && call.RoundTrips <= thresholds.MaxMissShare*route.PerSecond
	})
}

// precedes reports whether a path passes an earlier line of the function in which another begins, for the same callers.
func precedes(path, later evidence.Stack) bool {
	for i, frame := range path {
		if frame.Func == later[0].Func && frame.Line < later[0].Line {
			return slices.Equal(path[i+1:], later[1:])
		}
	}
	return false
}

// IsRetried reports whether only a retry loop can be what repeats a call.
func (l *Lines) IsRetried(call *Call) bool {
	retried := golang.Retrier.In(call.Stack)
	for _, frame := range call.Path {
		syntax := l.SyntaxOf(frame)
		if syntax == nil || syntax.InLoop && !syntax.InRetryLoop {
			return false
		}
		retried = retried || syntax.InRetryLoop
	}
	return retried
}

// InRetryLoop reports whether a call is made within a retry loop, whatever other loops are around that.
func (l *Lines) InRetryLoop(call *Call) bool {
	return golang.Retrier.In(call.Stack) || slices.ContainsFunc(call.Path, func(frame evidence.Frame) bool {
		syntax := l.SyntaxOf(frame)
		return syntax != nil && syntax.InRetryLoop
	})
}

// WorkerPlace goes up from a worker's call to the line in its loop over jobs, or in the callback that such a loop runs.
// Without the source it stays at the call.
func (l *Lines) WorkerPlace(call Place) Place {
	outermost := l.OutermostPlace(call)
	for i := outermost.Index; i >= call.Index && len(call.Path) > 0; i-- {
		if syntax := l.SyntaxOf(call.Path[i]); syntax != nil && syntax.InLoop {
			return Place{Path: call.Path, Index: i}
		}
	}
	if isCallback := outermost.Index < len(call.Path)-1; isCallback {
		return outermost
	}
	return call
}

// ClientPlace returns the line at which requests build the client that makes a call. It reports false if they are not
// seen to. A pool starts a goroutine when it is opened, and an http.Transport shows only in the source.
func (l *Lines) ClientPlace(s *Step, call *Call) (Place, bool) {
	if call.Client == golang.HTTP {
		return l.TransportPlace(call.Path)
	}
	var paths pathRanking
	for _, p := range s.Spans {
		if !p.Background && golang.SetupOf(golang.LibraryCalls(p.Spawn)) == golang.SetupClient {
			paths.add(p.Path, p.PerSecond)
		}
	}
	return l.CallPlace(paths.top()), paths.top() != nil
}

// TransportPlace returns the line that builds an http.Transport on the way to a call. It reports false if none does.
func (l *Lines) TransportPlace(path evidence.Stack) (Place, bool) {
	for i, frame := range path {
		if syntax := l.SyntaxOf(frame); syntax != nil && syntax.TransportLine > 0 {
			built := slices.Clone(path[i:])
			built[0].Line = syntax.TransportLine
			return Deepest(built), true
		}
	}
	return Place{}, false
}
