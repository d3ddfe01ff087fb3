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

// Tally is everything counted over some stretch of a run.
type Tally struct {
	counters
	OKLatency    stats.Histogram // from when a request was due
	NotOKLatency stats.Histogram
	Service      stats.Histogram // from the first byte written
	Lag          stats.Histogram // how late the loop started flows that nothing else held up
}

type counters struct {
	Counts
	BodyBytes uint64
	Opened    uint64
	Resent    uint64
	Expired   uint64 // unsent requests whose time ran out
	Queued    uint64 // requests that had to wait for a connection
	// Occupancy is the time integral, in request-seconds, of the number of
	// requests due and not ended. It is kept apart from the histograms so that
	// Little's law can check one against the other.
	Occupancy float64
	Errors    [causeCount]uint64
	Details   [causeCount]string // the first Completion.Detail of each cause
	Status    [statusLimit]uint64
}

// Replies is the number of requests that were answered in full, with any status.
func (t *Tally) Replies() uint64 { return t.OK + t.Errors[BadStatus] + t.Errors[Check] }

func (t *Tally) record(c *Completion) {
	t.BodyBytes += uint64(c.BodyBytes)
	t.Status[c.Status]++
	if c.Written != 0 {
		t.Service.Record(c.Done - c.Written)
	}
	if c.Cause == NoError {
		t.OK++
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
	t.Scheduled += other.Scheduled
	t.Sent += other.Sent
	t.OK += other.OK
	t.Failed += other.Failed
	t.Unfinished += other.Unfinished
	t.Unsent += other.Unsent
	t.BodyBytes += other.BodyBytes
	t.Opened += other.Opened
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
}

// Reset empties t.
func (t *Tally) Reset() {
	t.counters = counters{}
	t.OKLatency.Reset()
	t.NotOKLatency.Reset()
	t.Service.Reset()
	t.Lag.Reset()
}

// Outcomes returns the latency of every ended request, written into scratch,
// and how many of them did not succeed.
func (t *Tally) Outcomes(scratch *stats.Histogram) stats.Outcomes {
	scratch.Reset()
	scratch.Merge(&t.OKLatency)
	scratch.Merge(&t.NotOKLatency)
	return stats.Outcomes{Latency: scratch, Errors: t.NotOK(), TimedOut: t.Errors[Timeout] + t.Expired}
}
