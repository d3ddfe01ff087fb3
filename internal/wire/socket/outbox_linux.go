package socket

import (
	"bytes"
	"slices"
	"sync"
	"syscall"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

const (
	maxDeferredWrite = 4 << 10
	// maxOutboxBytes bounds the deferred writes of one poller. Past it, writes go straight to the kernel.
	maxOutboxBytes = 64 << 10
)

// outbox collects deferred writes while the goroutines that its poller has woken are running.
type outbox struct {
	mu      sync.Mutex // guards the rest while the outbox is open; otherwise they are the poller's
	isOpen  bool
	data    []byte
	senders []*raw
}

func (o *outbox) open() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isOpen = true
}

// add makes a copy of p the unsent bytes of r, which must be locked and have none. It reports false if it declines.
func (o *outbox) add(r *raw, p []byte) bool {
	if len(p) > maxDeferredWrite || r.isInOutbox {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isOpen || len(o.data)+len(p) > maxOutboxBytes {
		return false
	}
	start := len(o.data)
	o.data = append(o.data, p...)
	o.senders = append(o.senders, r)
	r.unsent = o.data[start:]
	r.isInOutbox = true
	return true
}

// send closes the outbox, and gives what it holds to the kernel.
func (o *outbox) send(batch *poll.Batch) {
	o.mu.Lock()
	o.isOpen = false
	o.mu.Unlock()
	for senders := range slices.Chunk(o.senders, poll.MaxBatch) {
		sendUnsent(batch, senders)
	}
	clear(o.senders)
	o.senders = o.senders[:0]
	o.data = o.data[:0]
}

func sendUnsent(batch *poll.Batch, senders []*raw) {
	sending := senders[:0]
	for _, r := range senders {
		r.mu.Lock()
		r.isInOutbox = false
		if len(r.unsent) == 0 { // A later write or a close has sent it.
			r.mu.Unlock()
			continue
		}
		batch.Send(r.socket, r.unsent)
		sending = append(sending, r)
	}
	for i, result := range batch.Run() {
		r := sending[i]
		r.noteSend(result.N, result.Errno)
		if len(r.unsent) > 0 {
			r.unsent = bytes.Clone(r.unsent)
			r.isStalled.Store(true)
			r.flushLocked() // epoll promises an event only after EAGAIN.
		}
		r.mu.Unlock()
	}
}

func (r *raw) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.flushLocked()
}

func (r *raw) flushLocked() error {
	for len(r.unsent) > 0 {
		n, errno := r.socket.Send(r.unsent)
		r.noteSend(n, errno)
		if errno != 0 {
			return asError("write", errno)
		}
	}
	return nil
}

// noteSend takes the result of a send of the unsent bytes.
func (r *raw) noteSend(n int, errno syscall.Errno) {
	r.unsent = r.unsent[n:]
	hasFailed := errno != 0 && errno != syscall.EAGAIN
	if hasFailed {
		// The writer was told of a success, so no later bytes may follow the gap.
		r.socket.CloseWrite()
	}
	if hasFailed || len(r.unsent) == 0 {
		r.unsent = nil
	}
}
