package model

import (
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// serves reports whether a span is a request's own goroutine at work.
func (s *Step) serves(span evidence.Span) bool {
	server := golang.ServerOf(s.servers, span.Root)
	if server == nil {
		return len(span.Stack) >= thresholds.TruncatedStack && golang.InHandler(span.Stack)
	}
	if span.State < evidence.InSyscall {
		return true
	}
	return !golang.IsPolling(span.Stack) && (span.State == evidence.InSyscall || !server.Idle(span.Stack))
}

// IsServer reports whether goroutines that begin in root handle requests.
func (s *Step) IsServer(root string) bool { return golang.ServerOf(s.servers, root) != nil }

// ServedByHub reports whether kit/hub was at work. A trace doesn't show its system calls.
func ServedByHub(a *evidence.Activity) bool {
	return slices.ContainsFunc(a.Spans, func(span evidence.Span) bool { return golang.HubWorker.Has(span.Root) })
}

// KnownRate counts the requests a second that known servers answered, brunt's own included.
func KnownRate(a *evidence.Activity) float64 {
	var backgroundReads, streams float64
	for _, root := range slices.Sorted(maps.Keys(a.Ends)) {
		switch {
		case golang.BackgroundRead.Has(root):
			backgroundReads += a.Ends[root]
		case golang.StreamRoots.Has(root):
			streams += a.Ends[root]
		}
	}
	// net/http doesn't read in the background behind a body that was left unread.
	finished := syscallRate(a, func(stack evidence.Stack) bool {
		return golang.IsSocketWrite(stack) && golang.FinishRequest.In(stack)
	})
	flushed := syscallRate(a, func(stack evidence.Stack) bool {
		return golang.IsSocketWrite(stack) && golang.ConnectionLoop.In(stack) && golang.OwnIndex(stack) < 0
	})
	return max(backgroundReads, finished) + streams + flushed
}

// OwnRate is the requests a second that a process answered, by its trace alone.
func OwnRate(o *evidence.Observation) (rate float64, known bool) {
	if o.Activity == nil || !o.Activity.Traced {
		return 0, false
	}
	rate = KnownRate(o.Activity) - o.ScrapeRate
	if rate < thresholds.MinCountedRate {
		_, writes := socketUse(o.Activity)
		rate = max(rate, writes.Top().Amount)
	}
	return max(rate, 0), true
}

// SocketWrites counts a process's writes to sockets, a second.
func SocketWrites(a *evidence.Activity) float64 { return syscallRate(a, golang.IsSocketWrite) }

// socketUse is how often goroutines of each root read and write sockets, other than through a known server or client.
func socketUse(a *evidence.Activity) (reads, writes Ranking[string]) {
	for _, span := range a.Spans {
		if span.State != evidence.InSyscall || golang.ServerOf(golang.Servers, span.Root) != nil {
			continue
		}
		known := golang.IsObserver(span.Stack) || golang.ClientOf(span.Stack) != nil || golang.IsInbound(span.Stack)
		switch {
		case known:
		case golang.IsSocketWrite(span.Stack):
			writes.Add(span.Root, span.PerSecond)
		case golang.IsSocketRead(span.Stack):
			reads.Add(span.Root, span.PerSecond)
		}
	}
	return reads, writes
}

// serversOf infers the server if no known one answered the load. It is the goroutines that both read and write sockets
// about as often as requests come. Failing that, it is those that do either, and those that come and go that often.
func serversOf(o *evidence.Observation) (servers []golang.Server, inferred bool) {
	a := o.Activity
	if a == nil || !a.Traced || o.Rate < thresholds.MinCountedRate || ServedByHub(a) {
		return golang.Servers, false
	}
	if KnownRate(a)-o.ScrapeRate >= thresholds.KnownServerShare*o.Rate {
		return golang.Servers, false
	}
	often := thresholds.InferredServerShare * o.Rate
	reads, writes := socketUse(a)
	var both, either []string
	for _, entry := range slices.Concat(reads.Entries, writes.Entries) {
		if min(reads.Of(entry.Key), writes.Of(entry.Key)) >= often {
			both = append(both, entry.Key)
		} else if entry.Amount >= often {
			either = append(either, entry.Key)
		}
	}
	servers = slices.Clone(golang.Servers)
	roots := both
	if len(both) == 0 && len(either) > 0 {
		roots = either
		neverIdle := func(evidence.Stack) bool { return false }
		for _, root := range slices.Sorted(maps.Keys(a.Ends)) {
			if a.Ends[root] >= often && root != "" {
				servers = append(servers, golang.Server{Roots: golang.ExactRoot(root), Idle: neverIdle})
			}
		}
	}
	for _, root := range roots {
		servers = append(servers, golang.Server{Roots: golang.ExactRoot(root), Idle: inferIdle(a, root)})
	}
	return servers, len(roots) > 0
}

// inferIdle takes the outermost wait of a root's goroutines for their wait for the next request: whatever a handler
// waits for is further in. A goroutine that is handed connections has two such waits, one of each kind.
func inferIdle(a *evidence.Activity, root string) func(evidence.Stack) bool {
	kindOf := func(stack evidence.Stack) golang.Kind {
		if golang.IsDescriptorIO(stack) {
			return golang.Network
		}
		return golang.KindOf(evidence.Waiting, "", stack)
	}
	outermost := map[golang.Kind]int{}
	for _, span := range a.Spans {
		if span.Root != root || span.State < evidence.InSyscall {
			continue
		}
		kind := kindOf(span.Stack)
		waits := kind == golang.Network || kind == golang.Channel && span.State == evidence.Waiting
		if !waits || golang.ClientOf(span.Stack) != nil || golang.IsSocketWrite(span.Stack) {
			continue
		}
		depth := golang.NonStandardDepth(span.Stack)
		if minDepth, seen := outermost[kind]; !seen || depth < minDepth {
			outermost[kind] = depth
		}
	}
	if reading, reads := outermost[golang.Network]; reads && outermost[golang.Channel] >= reading {
		delete(outermost, golang.Channel)
	}
	return func(stack evidence.Stack) bool {
		minDepth, idles := outermost[kindOf(stack)]
		return idles && golang.NonStandardDepth(stack) <= minDepth && golang.ClientOf(stack) == nil
	}
}
