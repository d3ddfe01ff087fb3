package load

import (
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Counts accounts for requests. Once a run has ended,
// Scheduled = Sent + Unsent and Sent = OK + Failed + Unfinished.
type Counts struct {
	Scheduled  uint64 `json:"scheduled"`
	Sent       uint64 `json:"sent"`
	OK         uint64 `json:"ok"`
	Failed     uint64 `json:"failed"`
	Unfinished uint64 `json:"unfinished"`
	Unsent     uint64 `json:"unsent"`
}

// NotOK is the number of requests that count as errors for an SLO.
func (c Counts) NotOK() uint64 { return c.Failed + c.Unfinished + c.Unsent }

// Ended is the number of requests whose outcome is known.
func (c Counts) Ended() uint64 { return c.OK + c.NotOK() }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	*c = Counts{
		c.Scheduled + other.Scheduled, c.Sent + other.Sent, c.OK + other.OK, c.Failed + other.Failed,
		c.Unfinished + other.Unfinished, c.Unsent + other.Unsent,
	}
}

// Tally is everything counted over some stretch of a run.
type Tally struct {
	counters
	OKLatency    stats.Histogram // from when a request was due
	NotOKLatency stats.Histogram
	Service      stats.Histogram // from the first byte written
	Lag          stats.Histogram // how late the loop started flows that nothing else held up
	Connect      stats.Histogram // the time to open each connection
	Handshake    stats.Histogram
	Delivery     stats.Histogram // the latency of stamped messages, from sender to each receiver
	// Groups has the statistics of numbered steps and flows, indexed by number. It may be short, and hold nils.
	Groups []*StepStats
	// Phases and Ticks are filled only if the plan has phases. They are indexed by the number of the phase or tick.
	Phases []*StepStats
	Ticks  map[int]TickStats
}

// StepStats is the requests of one step, or the runs of one flow.
type StepStats struct {
	OK, NotOK, TimedOut uint64
	Latency             stats.Histogram
}

// Outcomes is what an SLO judges the group on.
func (p *StepStats) Outcomes() stats.Outcomes {
	return stats.Outcomes{Latency: &p.Latency, Errors: p.NotOK, TimedOut: p.TimedOut}
}

// Group returns the statistics of the step or flow with that number, and creates them if need be.
func (t *Tally) Group(number int) *StepStats { return groupAt(&t.Groups, number) }

// Phase does for one of the plan's phases what Group does for a step.
func (t *Tally) Phase(number int) *StepStats { return groupAt(&t.Phases, number) }

func groupAt(all *[]*StepStats, number int) *StepStats {
	for len(*all) <= number {
		*all = append(*all, nil)
	}
	if (*all)[number] == nil {
		(*all)[number] = new(StepStats)
	}
	return (*all)[number]
}

func (t *Tally) recordGroup(number int, took time.Duration, ok, timedOut bool) {
	if number != 0 {
		t.Group(number).record(took, 1, ok, timedOut)
	}
}

func (p *StepStats) record(took time.Duration, n uint64, ok, timedOut bool) {
	p.Latency.RecordN(took, n)
	if ok {
		p.OK += n
		return
	}
	p.NotOK += n
	if timedOut {
		p.TimedOut += n
	}
}

// Merge adds other to p.
func (p *StepStats) Merge(other *StepStats) {
	p.OK, p.NotOK, p.TimedOut = p.OK+other.OK, p.NotOK+other.NotOK, p.TimedOut+other.TimedOut
	p.Latency.Merge(&other.Latency)
}

func mergeGroups(into *[]*StepStats, others []*StepStats) {
	for number, theirs := range others {
		if theirs != nil && theirs.Latency.Count() > 0 {
			groupAt(into, number).Merge(theirs)
		}
	}
}

func resetGroups(all []*StepStats) {
	for _, p := range all {
		if p != nil {
			p.OK, p.NotOK, p.TimedOut = 0, 0, 0
			p.Latency.Reset()
		}
	}
}

// Flows accounts for flows. Those that are none of OK, Failed and Cut are under way.
type Flows struct {
	Started uint64 `json:"started"`
	OK      uint64 `json:"ok"`
	Failed  uint64 `json:"failed"`
	Cut     uint64 `json:"cut"`    // short, by the end of the run
	Unsent  uint64 `json:"unsent"` // due, and never started
}

// Streams accounts for WebSockets, event streams and gRPC streams.
type Streams struct {
	Opened       uint64 `json:"opened"`
	ClosedByPeer uint64 `json:"closed_by_peer"` // as the protocol says to
	Dropped      uint64 `json:"dropped"`
	MessagesIn   uint64 `json:"messages_in"`
	MessagesOut  uint64 `json:"messages_out"`
}

type counters struct {
	Counts
	BodyBytes uint64
	Degraded  uint64 // successes that said they were substitutes
	Flows     Flows
	Streams   Streams
	Opened    uint64
	Resumed   uint64 // TLS sessions
	// StreamLimit is a server's bound on a connection's streams, if requests had to wait for that.
	StreamLimit uint32
	Exhausted   bool          // a flow said that no more can start
	FlowsFull   bool          // a start waited because MaxFlows were under way
	LastStart   time.Duration // in the measured part; zero unless the schedule ran out
	GRPC        [grpcCodes]uint64
	Resent      uint64
	Expired     uint64 // unsent requests whose time ran out
	Queued      uint64 // requests that had to wait for a connection
	// Occupancy is the time integral, in request-seconds, of the number of
	// requests due and not ended. It is kept apart from the histograms so that
	// Little's law can check one against the other.
	Occupancy float64
	Errors    [causeCount]uint64
	Details   [causeCount]string // the first Completion.Detail of each cause
	Status    [statusLimit]uint64
}

// RequestsPerFlow is the mean so far, and 1 until that is known.
func (t *Tally) RequestsPerFlow() float64 {
	if t.Flows.Started == 0 {
		return 1
	}
	return max(float64(t.Scheduled-t.Flows.Unsent)/float64(t.Flows.Started), 1)
}

// Responses is the number of requests that were answered in full, with any status.
func (t *Tally) Responses() uint64 {
	return t.OK + t.Errors[BadStatus] + t.Errors[Check] + t.Errors[Degraded]
}

func (t *Tally) record(c *Completion, group int) {
	t.recordGroup(group, c.Done-c.Due, c.Cause == NoError, c.Cause == Timeout)
	t.BodyBytes += uint64(c.BodyBytes)
	t.Status[c.Status]++
	if c.Written != 0 {
		t.Service.Record(c.Done - c.Written)
	}
	if c.Cause == NoError {
		t.OK++
		if c.Degraded {
			t.Degraded++
		}
		t.OKLatency.Record(c.Done - c.Due)
		return
	}
	t.Failed++
	t.NotOKLatency.Record(c.Done - c.Due)
	t.Errors[c.Cause]++
	if t.Details[c.Cause] == "" {
		t.Details[c.Cause] = c.Detail
	}
}

func (t *Tally) recordUnsent(waited time.Duration, n uint64) {
	t.Unsent += n
	t.NotOKLatency.RecordN(waited, n)
}

// Merge adds other to t.
func (t *Tally) Merge(other *Tally) {
	t.Counts.Add(other.Counts)
	t.Degraded += other.Degraded
	t.BodyBytes += other.BodyBytes
	t.Opened += other.Opened
	t.Resumed += other.Resumed
	t.StreamLimit, t.Exhausted = max(t.StreamLimit, other.StreamLimit), t.Exhausted || other.Exhausted
	t.LastStart, t.FlowsFull = max(t.LastStart, other.LastStart), t.FlowsFull || other.FlowsFull
	f, s := other.Flows, other.Streams
	t.Flows = Flows{
		t.Flows.Started + f.Started, t.Flows.OK + f.OK, t.Flows.Failed + f.Failed, t.Flows.Cut + f.Cut,
		t.Flows.Unsent + f.Unsent,
	}
	t.Streams = Streams{
		t.Streams.Opened + s.Opened, t.Streams.ClosedByPeer + s.ClosedByPeer, t.Streams.Dropped + s.Dropped,
		t.Streams.MessagesIn + s.MessagesIn, t.Streams.MessagesOut + s.MessagesOut,
	}
	for code, n := range other.GRPC {
		t.GRPC[code] += n
	}
	t.Resent += other.Resent
	t.Queued += other.Queued
	t.Expired += other.Expired
	t.Occupancy += other.Occupancy
	for cause, n := range other.Errors {
		t.Errors[cause] += n
		if t.Details[cause] == "" {
			t.Details[cause] = other.Details[cause]
		}
	}
	for status, n := range &other.Status {
		t.Status[status] += n
	}
	t.OKLatency.Merge(&other.OKLatency)
	t.NotOKLatency.Merge(&other.NotOKLatency)
	t.Service.Merge(&other.Service)
	t.Lag.Merge(&other.Lag)
	t.Connect.Merge(&other.Connect)
	t.Handshake.Merge(&other.Handshake)
	t.Delivery.Merge(&other.Delivery)
	mergeGroups(&t.Groups, other.Groups)
	mergeGroups(&t.Phases, other.Phases)
	for tick, m := range other.Ticks {
		t.addTickStats(tick, m)
	}
}

// Reset empties t.
func (t *Tally) Reset() {
	t.counters = counters{}
	t.OKLatency.Reset()
	t.NotOKLatency.Reset()
	t.Service.Reset()
	t.Lag.Reset()
	t.Connect.Reset()
	t.Handshake.Reset()
	t.Delivery.Reset()
	resetGroups(t.Groups)
	resetGroups(t.Phases)
	clear(t.Ticks)
}

// Outcomes returns the latency of every ended request, written into scratch,
// and how many of them did not succeed.
func (t *Tally) Outcomes(scratch *stats.Histogram) stats.Outcomes {
	scratch.Reset()
	scratch.Merge(&t.OKLatency)
	scratch.Merge(&t.NotOKLatency)
	return stats.Outcomes{Latency: scratch, Errors: t.NotOK(), TimedOut: t.Errors[Timeout] + t.Expired}
}
