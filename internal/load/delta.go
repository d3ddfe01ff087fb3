package load

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// StatsDelta is what a loop, or a whole engine, counted since its last one.
type StatsDelta struct {
	loop             int
	tick             int // the last that has ended; tick n ends n×Tick after the origin
	at               time.Duration
	final            bool
	outstanding      int64 // requests due and not ended
	slept            time.Duration
	warmup, measured Tally
}

// Tick is the one that it goes up to.
func (b *StatsDelta) Tick() int { return b.tick }

// Exhausted reports whether its generator could start no more flows.
func (b *StatsDelta) Exhausted() bool { return b.measured.Exhausted }

func (b *StatsDelta) reset() {
	b.slept = 0
	b.warmup.Reset()
	b.measured.Reset()
}

func (b *StatsDelta) add(other *StatsDelta) {
	b.at = max(b.at, other.at)
	b.warmup.Merge(&other.warmup)
	b.measured.Merge(&other.measured)
}

// Append encodes b for another process of the same version.
func (b *StatsDelta) Append(dst []byte) []byte {
	c := coder{data: dst}
	b.code(&c)
	return c.data
}

// Decode replaces b with what Append made. After an error it must not be used but to decode again.
func (b *StatsDelta) Decode(data []byte) error {
	b.reset()
	c := coder{data: data, reading: true}
	b.code(&c)
	if c.damaged || len(c.data) > 0 {
		return errors.New("corrupt statistics message from a worker")
	}
	return nil
}

func (b *StatsDelta) code(c *coder) {
	signed(c, &b.tick)
	signed(c, &b.at)
	signed(c, &b.outstanding)
	b.warmup.code(c)
	b.measured.code(c)
}

func (t *Tally) code(c *coder) {
	f, s := &t.Flows, &t.Streams
	c.counts(&t.Scheduled, &t.Sent, &t.OK, &t.Failed, &t.Unfinished, &t.Unsent, &t.BodyBytes, &t.Degraded, &t.Opened, &t.Resumed, &t.Resent, &t.Expired, &t.Queued,
		&f.Started, &f.OK, &f.Failed, &f.Cut, &f.Unsent, &s.Opened, &s.ClosedByPeer, &s.Dropped, &s.MessagesIn, &s.MessagesOut)
	limit, occupancy := uint64(t.StreamLimit), math.Float64bits(t.Occupancy)
	var exhausted, full uint64
	if t.Exhausted {
		exhausted = 1
	}
	if t.FlowsFull {
		full = 1
	}
	c.counts(&limit, &occupancy, &exhausted, &full)
	t.StreamLimit = uint32(limit)
	t.Occupancy = math.Float64frombits(occupancy)
	t.Exhausted = exhausted != 0
	t.FlowsFull = full != 0
	c.damaged = c.damaged || !(math.Abs(t.Occupancy) < 1e18)
	signed(c, &t.LastStart)
	c.sparse(t.GRPC[:])
	c.sparse(t.Errors[:])
	c.sparse(t.Status[:])
	for i := range t.Details {
		t.Details[i] = string(c.bytes([]byte(t.Details[i])))
	}
	for _, h := range []*stats.Histogram{
		&t.OKLatency, &t.NotOKLatency, &t.Service, &t.Lag, &t.Connect, &t.Handshake, &t.Delivery,
	} {
		c.histogram(h)
	}
	c.groups(&t.Groups)
	c.groups(&t.Phases)
	ticks := slices.Sorted(maps.Keys(t.Ticks))
	for i := range c.length(len(ticks), len(c.data)) {
		var tick int
		if !c.reading {
			tick = ticks[i]
		}
		m := t.Ticks[tick]
		signed(c, &tick)
		signed(c, &m.Waited)
		c.counts(&m.Starts, &m.OK, &m.NotOK, &m.Degraded, &m.Answered)
		if c.reading {
			t.addTickStats(tick, m)
		}
	}
}

// coder writes values or reads them, so that one list of fields serves both.
type coder struct {
	data             []byte
	reading, damaged bool
}

func (c *coder) counts(all ...*uint64) {
	for _, n := range all {
		if !c.reading {
			c.data = binary.AppendUvarint(c.data, *n)
		} else if value, size := binary.Uvarint(c.data); size > 0 {
			*n, c.data = value, c.data[size:]
		} else {
			*n, c.data, c.damaged = 0, nil, true
		}
	}
}

func signed[T ~int | ~int64](c *coder, n *T) {
	folded := uint64(*n)<<1 ^ uint64(int64(*n)>>63)
	c.counts(&folded)
	*n = T(int64(folded>>1) ^ -int64(folded&1))
}

// length is at most most, when it is read.
func (c *coder) length(n, maxLength int) int {
	value := uint64(n)
	c.counts(&value)
	if c.reading && value > uint64(maxLength) {
		c.data, c.damaged = nil, true
		return 0
	}
	return int(value)
}

func (c *coder) bytes(value []byte) []byte {
	n := c.length(len(value), len(c.data))
	if !c.reading {
		c.data = append(c.data, value...)
	} else if n > len(c.data) {
		c.data, c.damaged, value = nil, true, nil
	} else {
		value, c.data = c.data[:n], c.data[n:]
	}
	return value
}

func (c *coder) histogram(h *stats.Histogram) {
	if packed := stats.Packed(c.bytes(h.Pack())); c.reading && packed.UnpackInto(h) != nil {
		c.damaged = true
	}
}

// some codes the items of a list that are in use: each one's number from 1, and then a zero.
func (c *coder) some(count, maxLength int, inUse func(int) bool, item func(int)) {
	if c.reading {
		for i := c.length(0, maxLength); i > 0; i = c.length(0, maxLength) {
			item(i - 1)
		}
		return
	}
	for i := range count {
		if inUse(i) {
			c.length(i+1, maxLength)
			item(i)
		}
	}
	c.length(0, maxLength)
}

func (c *coder) sparse(all []uint64) {
	c.some(len(all), len(all), func(i int) bool { return all[i] > 0 }, func(i int) { c.counts(&all[i]) })
}

func (c *coder) groups(all *[]*StepStats) {
	hasRequests := func(i int) bool { return (*all)[i] != nil && (*all)[i].Latency.Count() > 0 }
	c.some(len(*all), MaxGroups+1, hasRequests, func(i int) {
		p := groupAt(all, i)
		c.counts(&p.OK, &p.NotOK, &p.TimedOut)
		c.histogram(&p.Latency)
	})
}
