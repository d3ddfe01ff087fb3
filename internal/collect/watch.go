package collect

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/probe"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"
	"github.com/brunt-dev/brunt/internal/collect/trace"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Watch profiles the CPU for window, in whole seconds, and traces execution for
// as much of it as the traffic calls for. If the tunnel drops and is back
// before latest, it starts again.
func (r *Recording) Watch(ctx context.Context, window time.Duration, traffic Traffic, latest time.Time) {
	earlier := len(r.warnings)
	for {
		r.dropped = false
		r.warnings = r.warnings[:earlier]
		r.dumps = nil
		r.Between = nil
		r.watch(ctx, window, traffic)
		waiting, stop := context.WithDeadline(ctx, latest)
		again := r.Interrupted(waiting)
		stop()
		if !again {
			return
		}
	}
}

// Interrupted reports whether a tunnel dropped, and is back.
func (r *Recording) Interrupted(ctx context.Context) bool {
	source := r.subject.Pprof
	return r.dropped && source != nil && source.Access.Reconnect > 0 && source.Await(ctx)
}

func (r *Recording) watch(ctx context.Context, window time.Duration, traffic Traffic) {
	r.From = r.poll(ctx)
	fetched := r.subject.fetches()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { r.keepNow(ctx, cpuFile, "profile", window) })
	watching.Go(func() {
		r.keepNow(ctx, goroutineFile, "goroutine", 0)
		r.keepNow(ctx, heapDuringFile, "heap", 0)
	})
	watching.Go(func() {
		before := proc.Process(r.subject.PID).Neighbors()
		r.pollFor(ctx, window)
		r.Neighbors = append(before, proc.Process(r.subject.PID).Neighbors()...)
	})

	watching.Go(func() { r.watchDatabases(ctx, window) })

	counted, start := r.counts(), time.Now()
	from := counted.Answered
	var inWindow atomic.Uint64
	defer time.AfterFunc(window, func() { inWindow.Store(max(r.answered(), from) - from) }).Stop()
	data := r.keepNow(ctx, traceFile, "trace", r.traceLength(window, traffic))
	if err := trace.Check(data); err != nil {
		if len(data) > 0 {
			r.warn(ctx, fileTitles[traceFile], err)
		}
		r.dumpGoroutines(ctx, window-time.Since(start))
	}
	r.Rate = float64(max(r.answered(), from)-from) / time.Since(start).Seconds()
	r.Outstanding = (r.counts().WaitedSeconds - counted.WaitedSeconds) / time.Since(start).Seconds()
	r.BadShare = LoadCounts{Answered: max(r.answered(), from) - from, Bad: r.counts().Bad - counted.Bad}.BadShare()
	if time.Since(start) > window+window/10 { // the trace came late, perhaps after the load
		r.Rate = float64(inWindow.Load()) / window.Seconds()
	}
	r.ScrapeRate = float64(r.subject.fetches()-fetched) / time.Since(start).Seconds()
}

// Traffic is the load on a service as a Watch begins.
type Traffic struct {
	Rate        float64 // responses a second
	Outstanding float64 // requests that have none yet
	// Intermittent says that the trouble comes only now and then, so a short trace may miss it.
	Intermittent bool
}

// traceLength is short at a high rate: some thousands of requests tell all that more would, and each costs the service
// some tens of microseconds, which one core can afford for fewer of them than several can. But a trace outlasts a
// queue, and is longer where the CPU that it costs was idle anyway.
func (r *Recording) traceLength(window time.Duration, t Traffic) time.Duration {
	const shortest, atAnyRate = 100 * time.Millisecond, 2 * time.Second
	const onOneCore, usual, withIdleCPU, forAStall = 2000, 4000, 20_000, 60_000 // requests
	if r.Passive {
		return min(window, atAnyRate)
	}
	requests := float64(usual)
	if r.From.Runtime != nil && r.From.Runtime.Procs == 1 {
		requests = onOneCore
	}
	requests = max(requests, 2*t.Outstanding)
	if t.Intermittent {
		requests = max(requests, forAStall)
	}
	if p := processBetween(r.Before, r.From); p != nil {
		cores := cmp.Or(p.QuotaCores, 1.0)
		if r.From.Runtime != nil && p.QuotaCores == 0 {
			cores = max(r.From.Runtime.Procs, 1)
		}
		// A service that waits for its cores has none to spare.
		if p.Cores+p.RunQueue < cores/2 {
			requests = max(requests, withIdleCPU)
		}
	}
	return max(time.Duration(min(requests/max(t.Rate, 1), window.Seconds())*float64(time.Second)), shortest)
}

// pollFor ends with the last poll that saw the process, in case it dies. The number of connections in use changes from
// moment to moment, so pools are polled more often than the rest.
func (r *Recording) pollFor(ctx context.Context, window time.Duration) {
	const forAll, forPools = time.Second, 200 * time.Millisecond
	every := forAll
	if len(r.From.Pools) > 0 {
		every = forPools
	}
	r.To = r.From
	end, polledAll := time.Now().Add(window), time.Now()
	isOver := func() bool { return time.Until(end) <= every/10 }
	for ctx.Err() == nil && !isOver() {
		pages.Pause(ctx, min(every, time.Until(end)))
		needsAll := time.Since(polledAll) >= forAll || isOver()
		// A slow poll of the pools may outlast the window, and the last poll must be of everything.
		if !needsAll && r.pollPools(ctx) && !isOver() {
			continue
		}
		polledAll = time.Now()
		now := r.poll(ctx)
		if ctx.Err() == nil && (now.Process != nil || r.From.Process == nil) {
			r.Between, r.To = append(r.Between, r.To), now
		}
	}
}

// pollPools reports false unless the subject has a probe with pools.
func (r *Recording) pollPools(ctx context.Context) bool {
	pools := probe.Behind(r.subject.Pprof).Pools(ctx)
	if len(pools) == 0 {
		return false
	}
	r.Between = append(r.Between, snapshot.Snapshot{Pools: pools})
	return true
}

func (r *Recording) dumpGoroutines(ctx context.Context, window time.Duration) {
	const every, maxDumps = 200 * time.Millisecond, 25
	source := r.subject.Pprof
	for left := max(window/every, 1); left > 0; left-- {
		if source != nil && len(r.dumps) < maxDumps && r.canFetch(ctx) {
			dump, err := source.Fetch(ctx, "goroutine", nil, pages.Patience, pprof.MaxDownload/16)
			if err != nil {
				source = nil
			}
			r.dumps = append(r.dumps, dump)
		}
		pages.Pause(ctx, every)
	}
}

// keepNow is for a page that is of use only while the load lasts. It keeps
// whatever arrived: the start of a trace is a shorter trace.
func (r *Recording) keepNow(ctx context.Context, file, page string, takes time.Duration) []byte {
	if !r.canFetch(ctx) {
		return nil
	}
	data, err := r.subject.Pprof.Fetch(ctx, page, pages.Seconds(takes), takes+pages.Patience, pprof.MaxDownload)
	if err != nil {
		r.warn(ctx, fileTitles[file], err)
	}
	r.store(file, data)
	return data
}

// Peek is the least look that shows what a service spends its CPU on, and where
// its goroutines are. It also returns the raw profiles, by file name.
func Peek(
	ctx context.Context, s *pprof.Client, window time.Duration,
) (*evidence.Observation, map[string][]byte, error) {
	r := Subject{Pprof: s}.newRecording()
	for _, wanted := range []struct {
		file, page string
		takes      time.Duration
	}{{goroutineFile, "goroutine", 0}, {cpuFile, "profile", window}} {
		data, err := s.Fetch(ctx, wanted.page, pages.Seconds(wanted.takes),
			wanted.takes+pages.Patience, pprof.MaxDownload)
		if err != nil && (err != pages.ErrBusy || wanted.file != cpuFile) {
			return nil, nil, err
		}
		r.store(wanted.file, data)
	}
	o, _ := r.Observation(ctx)
	return o, r.files, nil
}
