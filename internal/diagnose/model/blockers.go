package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Calls also wait inside a dependency, where a trace can't see who holds it. There the slow call may be a victim. This
// file tells holders from waiters by what the calls are: Redis runs one command at a time, and SQL statements lock
// the tables that they name.

// redisScales returns what to multiply each Redis call's time by, so that the wait for a slow command is charged to
// that command. Every call waits about as long for its turn, so the quickest frequent one shows how long that is. A
// server with no slow command has no entries.
func (m *Model) redisScales() map[*Call]callScale {
	byServer := map[Dependency][]*Call{}
	for _, call := range m.Loaded.Calls {
		counted := call.RoundTrips > 0 && call.Statement != ""
		if call.Protocol == evidence.ProtocolRedis && counted && !golang.WaitsByDesign(call.Statement) {
			byServer[call.Dependency] = append(byServer[call.Dependency], call)
		}
	}
	scales := map[*Call]callScale{}
	for _, calls := range byServer {
		own := m.ownTimes(calls)
		if own.Top().Amount < thresholds.SlowCommandShare || !m.redisCouldUse(own.Total) {
			continue
		}
		var busy, expected float64
		for _, call := range calls {
			busy += call.Busy
			expected += m.expected(call)
		}
		for _, call := range calls {
			share := own.Of(call) / own.Total
			scales[call] = callScale{
				busy:     Ratio(share*busy, call.Busy),
				expected: Ratio(share*expected, m.expected(call)),
			}
		}
	}
	return scales
}

// redisCouldUse reports whether Redis may have been busy for that share of the time, by its CPU if that is known. A
// busy client makes some calls look slow too.
func (m *Model) redisCouldUse(share float64) bool {
	cores := 1.0
	if machine := m.Loaded.Machine; machine != nil && machine.Servers[evidence.ProtocolRedis] > 0 {
		cores = machine.Servers[evidence.ProtocolRedis]
	}
	return cores >= thresholds.SlowCommandShare && share <= thresholds.SameQueueRatio*cores
}

type callScale struct{ busy, expected float64 }

// ownTimes is the share of one server's time that each call takes, once the wait that all have in common is taken off.
// It is empty unless one call is plainly slower than that wait.
func (m *Model) ownTimes(calls []*Call) (own Ranking[*Call]) {
	var frequent []float64
	var slowest float64
	for _, call := range calls {
		slowest = max(slowest, call.UnloadedEach())
		if call.RoundTrips*m.Loaded.Activity.Seconds >= thresholds.FrequentCalls {
			frequent = append(frequent, call.UnloadedEach())
		}
	}
	if len(frequent) == 0 {
		return own
	}
	common := slices.Min(frequent)
	if slowest < max(thresholds.Slowdown*common, common+thresholds.ContendedSeconds) {
		return own
	}
	for _, call := range calls {
		each := thresholds.QuickCommandSeconds
		// Smaller differences are chance, since the wait itself varies.
		if extra := call.UnloadedEach() - common; extra >= (slowest-common)/2 {
			each = extra
		}
		own.Add(call, each*call.RoundTrips)
	}
	return own
}

// Blocker is a call that keeps others waiting inside a dependency.
type Blocker struct {
	Call *Call
	// Seconds is how long it does each time, until its transaction ends.
	Seconds float64
	// Idle is what its transaction does meanwhile outside the database, if that is most of the time.
	Idle *Demand
}

// BlockerOf returns another call that explains why one is slow, or nil. It must be able to block that call, and take
// much longer than it does. Two calls that take equally long may both be waiting for something else.
func (m *Model) BlockerOf(waiter *Call) *Blocker {
	var longest *Blocker
	for _, call := range m.Loaded.Calls {
		if call == waiter || call.RoundTrips == 0 || !mayBlock(call, waiter) {
			continue
		}
		b := m.blocker(call)
		long := b.Seconds >= max(thresholds.BlockingSeconds, thresholds.Slowdown*waiter.Each())
		// A call that comes at random meets it for this share of the time, and then waits for half of it on average.
		duty := min(b.Seconds*call.RoundTrips, 1)
		explainsHalf := duty*b.Seconds >= waiter.Each()
		isLongest := longest == nil || b.Seconds > longest.Seconds
		if long && explainsHalf && isLongest {
			longest = b
		}
	}
	return longest
}

// LongestBlockerOf is for a call that is known to wait for locks. It returns the other call that holds locks on the
// same table for the longest, if that is longer than the call itself takes, or else nil.
func (m *Model) LongestBlockerOf(waiter *Call) *Blocker {
	var longest *Blocker
	minSeconds := max(thresholds.BlockingSeconds, thresholds.Slowdown*m.blocker(waiter).Seconds)
	for _, call := range m.Loaded.Calls {
		if call == waiter || call.RoundTrips == 0 || !mayBlock(call, waiter) {
			continue
		}
		if b := m.blocker(call); b.Seconds >= minSeconds {
			longest, minSeconds = b, b.Seconds
		}
	}
	return longest
}

func mayBlock(holder, waiter *Call) bool {
	if holder.Protocol != waiter.Protocol || holder.Address != waiter.Address || holder.Statement == "" {
		return false
	}
	if holder.Protocol == evidence.ProtocolRedis {
		return !golang.WaitsByDesign(holder.Statement)
	}
	return golang.IsDatabase(holder.Protocol) && golang.MayBlock(holder.Statement, waiter.Statement)
}

// IdleInTransactionOf returns what a call's transaction does outside the database, if that is most of its time when
// there is no queue for its locks. Otherwise it returns nil.
func (m *Model) IdleInTransactionOf(call *Call) *Demand {
	for _, pool := range m.OfResourceKind(ConnectionPool) {
		i := slices.IndexFunc(pool.Demands, func(d *Demand) bool {
			return d.Call == call && !d.Idle() && d.Section != nil
		})
		if i < 0 {
			continue
		}
		together := inSameTransaction(pool.Demands[i])
		isIdle := func(d *Demand) bool { return together(d) && d.Idle() && d.Span != nil && !d.Span.Kind.OnCPU() }
		others := pool.Share(func(d *Demand) bool { return together(d) && d.Call != call })
		if idle := pool.Share(isIdle); idle > 0 && idle >= thresholds.HolderShare*others {
			return pool.TopHolder(isIdle)[0]
		}
	}
	return nil
}

func inSameTransaction(statement *Demand) func(*Demand) bool {
	return func(d *Demand) bool {
		sameSection := d.Section != nil && *d.Section == *statement.Section
		return sameSection && d.Background == statement.Background && d.Route == statement.Route
	}
}

// blocker adds the rest of a call's transaction to its time.
func (m *Model) blocker(call *Call) *Blocker {
	b := &Blocker{Call: call, Seconds: call.Each()}
	for _, pool := range m.OfResourceKind(ConnectionPool) {
		i := slices.IndexFunc(pool.Demands, func(d *Demand) bool {
			return d.Call == call && !d.Idle() && d.Section != nil
		})
		if i < 0 {
			continue
		}
		together := inSameTransaction(pool.Demands[i])
		var all, idle, transactions float64
		for _, d := range pool.Select(together) {
			all += d.Busy
			if d.Idle() {
				idle += d.Busy
			} else if !d.Connects && (transactions == 0 || d.Call.RoundTrips < transactions) {
				transactions = d.Call.RoundTrips
			}
		}
		b.Seconds = max(b.Seconds, Ratio(all, transactions))
		if idle > thresholds.Majority*all {
			b.Idle = pool.TopHolder(func(d *Demand) bool { return together(d) && d.Idle() })[0]
		}
	}
	return b
}
