package hub

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// What a frame and a place in a queue take, so that tiny messages are counted fairly.
const frameOverhead, entryOverhead = 48, 16

// budget counts the memory of a hub's queues and half-read messages.
type budget struct{ bytes atomic.Int64 }

func (b *budget) add(bytes int) { b.bytes.Add(int64(bytes)) }
func (b *budget) used() int     { return int(b.bytes.Load()) }

// frame is bytes for the wire, which any number of queues may share. It is in the budget until the last lets go.
type frame struct {
	bytes   []byte
	holders atomic.Int32
}

// newFrame has the caller as its one holder.
func (b *budget) newFrame(bytes []byte) *frame {
	f := &frame{bytes: bytes}
	f.holders.Store(1)
	b.add(cap(bytes) + frameOverhead)
	return f
}

func (f *frame) share() int { return 1 + (cap(f.bytes)+frameOverhead)/int(f.holders.Load()) }

func (b *budget) release(f *frame) {
	if f != nil && f.holders.Add(-1) == 0 {
		b.add(-cap(f.bytes) - frameOverhead)
	}
}

// outbox is what waits for one peer. Its connection's lock guards it.
type outbox struct {
	budget *budget
	frames fifo[*frame]
	few    [4]*frame // frames' first room, which spares most outboxes an allocation
	bytes  int       // the total size of frames

	// rest has been begun, so it goes first and can't be dropped. It is part of restOf.
	rest   []byte
	restOf *frame

	ping    bool      // goes ahead of frames
	pong    []byte    // goes ahead of frames, after trim
	stalled bool      // the kernel would take no more
	began   time.Time // when a portable writer started on it
}

var outboxes = sync.Pool{New: func() any { return new(outbox) }}

func newOutbox(b *budget) *outbox {
	o := outboxes.Get().(*outbox)
	o.budget, o.frames.items = b, o.few[:0]
	return o
}

func (o *outbox) recycle() {
	for o.frames.len() > 0 {
		o.budget.release(o.pop())
	}
	o.budget.release(o.restOf)
	*o = outbox{}
	outboxes.Put(o)
}

// size is zero for a nil outbox.
func (o *outbox) size() int {
	if o == nil {
		return 0
	}
	return o.bytes + len(o.rest)
}

func (o *outbox) push(f *frame) {
	f.holders.Add(1)
	o.budget.add(entryOverhead)
	o.bytes += len(f.bytes) + entryOverhead
	o.frames.push(f)
	if cap(o.frames.items) > len(o.few) {
		clear(o.few[:])
	}
}

// pop makes the caller the holder.
func (o *outbox) pop() *frame {
	f := o.frames.pop()
	o.budget.add(-entryOverhead)
	o.bytes -= len(f.bytes) + entryOverhead
	return f
}

// trim drops the oldest messages until the size is at most limit, or only so many are left.
func (o *outbox) trim(limit, keep int) (dropped uint64) {
	for o.size() > limit && o.frames.len() > keep {
		f := o.pop()
		if wsframe.IsPong(f.bytes) { // RFC 6455 lets the last one stand for all
			o.pong = f.bytes
		} else {
			dropped++
		}
		o.budget.release(f)
	}
	return dropped
}

// share is its part of the budget, in which a frame is divided among its holders. It is zero for a nil outbox.
func (o *outbox) share() (bytes int) {
	if o == nil {
		return 0
	} else if o.restOf != nil {
		bytes = o.restOf.share()
	}
	for _, f := range o.frames.items[o.frames.head:] {
		bytes += f.share() + entryOverhead
	}
	return bytes
}

// next is the bytes for one write, and empty if there are none. Several small frames are joined in
// scratch. The caller must then say what is left of them.
func (o *outbox) next(scratch []byte) []byte {
	if o.rest != nil {
		return o.rest
	}
	batch := append(scratch[:0], o.pong...)
	if o.ping {
		batch = wsframe.Append(batch, wsframe.Ping, nil)
	}
	o.ping, o.pong = false, nil
	if n := o.frames.len(); len(batch) == 0 && (n == 1 || n > 1 && len(o.frames.first().bytes) > len(scratch)/2) {
		o.restOf = o.pop()
		o.rest = o.restOf.bytes
		return o.rest
	}
	for o.frames.len() > 0 && len(batch)+len(o.frames.first().bytes) <= len(scratch) {
		f := o.pop()
		batch = append(batch, f.bytes...)
		o.budget.release(f)
	}
	return batch
}

// leave keeps the end of what next returned, for the next write.
func (o *outbox) leave(unwritten []byte) {
	switch {
	case len(unwritten) == 0:
		o.budget.release(o.restOf)
		o.rest, o.restOf = nil, nil
	case o.restOf != nil:
		o.rest = unwritten
	default:
		o.rest = bytes.Clone(unwritten)
		o.restOf = o.budget.newFrame(o.rest)
	}
}
