package socket

import (
	"sync"
	"syscall"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// inbox holds what a poller has received on behalf of a connection's reader. It returns to the pool once it is read.
type inbox struct {
	unread []byte
	errno  syscall.Errno // the error of a receive that failed, since the kernel reports an error only once
	more   bool          // the socket may have more
	buffer [smallRead]byte
}

var inboxes = sync.Pool{New: func() any { return new(inbox) }}

// receiveAndNotify passes all the changes on. It first fills the inboxes of the connections whose readers wait.
func (p *poller) receiveAndNotify() {
	for _, c := range p.changes {
		if c.HungUp() {
			continue
		}
		// The lock keeps the socket open, and its reader away, until the batch has run.
		c.conn.mu.Lock()
		if !c.Readable() || !c.conn.awaitsSmallRead() || c.raw.inbox != nil {
			c.notifyAndUnlock()
			continue
		}
		c.raw.inbox = inboxes.Get().(*inbox)
		p.batch.Recv(c.raw.socket, c.raw.inbox.buffer[:])
		p.receiving = append(p.receiving, c)
		if len(p.receiving) == poll.MaxBatch {
			p.fillInboxes()
		}
	}
	p.fillInboxes()
	// A Watcher may close other connections, so it is told when none is locked.
	for _, c := range p.changes {
		if c.HungUp() {
			c.notify()
		}
	}
}

func (p *poller) fillInboxes() {
	for i, result := range p.batch.Run() {
		c := p.receiving[i]
		in := c.raw.inbox
		in.unread = in.buffer[:result.N]
		in.errno = result.Errno
		in.more = result.N == len(in.buffer)
		c.wakeAndUnlock()
	}
	clear(p.receiving)
	p.receiving = p.receiving[:0]
}

// receiveFromInbox is receive for a connection that has an inbox.
func (r *raw) receiveFromInbox(p []byte) (int, error) {
	in := r.inbox
	n := copy(p, in.unread)
	in.unread = in.unread[n:]
	if n == len(p) {
		return n, nil
	}
	if in.more && !in.hasFailed() {
		var rest int
		rest, in.errno = r.socket.Recv(p[n:])
		n += rest
	}
	switch {
	case !in.hasFailed():
		r.dropInbox()
	case n == 0:
		return 0, asError("read", in.errno)
	}
	if n == 0 {
		// If the stream has ended, the event that says so lets the next receive find that.
		return 0, ErrWouldBlock
	}
	return n, nil
}

func (in *inbox) hasFailed() bool { return in.errno != 0 && in.errno != syscall.EAGAIN }

func (r *raw) dropInbox() {
	inboxes.Put(r.inbox)
	r.inbox = nil
}
