package hub

import (
	"errors"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// Why a message was not sent.
var (
	ErrClosed   = errors.New("hub: the connection is closed")
	ErrTooLarge = errors.New("hub: the message is larger than MaxQueue")
	ErrInvalid  = errors.New("hub: a message must be Binary, or Text in UTF-8")
)

// Send writes or queues a message, and does not wait for the peer to read it. It keeps no hold on data.
// Messages that one goroutine sends or publishes arrive in that order. If this one
// overfills the queue, the connection is dropped and the error is ErrSlow.
func (c *Conn[T]) Send(kind Kind, data []byte) error {
	if err := c.hub.check(kind, data); err != nil {
		return err
	}
	err := c.send(wsframe.Opcode(kind), data)
	if err == nil {
		c.hub.counts.out.Add(1)
	}
	return err
}

// check spares a whole room from being closed by its browsers over one bad message.
func (h *Hub[T]) check(kind Kind, data []byte) error {
	if len(data) > h.options.MaxQueue {
		return ErrTooLarge
	} else if kind != Binary && (kind != Text || !utf8.Valid(data)) {
		return ErrInvalid
	}
	return nil
}

func (c *Conn[T]) send(op wsframe.Opcode, data []byte) error {
	defer c.hub.relieve()
	as := c.formOf(op, data)
	if as == plain && c.sendUnqueued(op, data) {
		return nil
	}
	m := message{op: op, data: data, budget: &c.hub.buffered}
	defer m.release()
	f := m.frame(as)
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.enqueue(f)
	if err == nil && !c.out.stalled {
		c.flushSoon()
	}
	return err
}

// sendUnqueued is the usual case, which allocates nothing: a small message with none before it.
func (c *Conn[T]) sendUnqueued(op wsframe.Opcode, data []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	cannotWriteNow := c.pump != nil || c.out != nil || c.phase != open || c.writeFailed
	if cannotWriteNow || len(data) > bufferSize-wsframe.MaxHead {
		return false
	}
	scratch := borrow()
	c.writeNow(wsframe.Append(scratch[:0], op, data))
	buffers.Put(scratch)
	return true
}

// enqueue applies the limit on a queue. mu is held, and may be let go meanwhile.
func (c *Conn[T]) enqueue(f *frame) error {
	h := c.hub
	room := max(h.options.MaxQueue-len(f.bytes), 0)
	// A backlog of our own making is no fault of the reader's, so it holds the sender back.
	if queued := c.out.size(); queued > room || queued > 2*bufferSize && !c.out.stalled && c.out.began.IsZero() {
		c.catchUp(queued > room)
	}
	switch {
	case c.phase != open || c.writeFailed:
		return ErrClosed
	case c.out.size() <= room:
	case h.options.DropOldest:
		h.counts.discarded.Add(c.out.trim(room, 0))
	default:
		c.dropSlow()
		return ErrSlow
	}
	c.outbox().push(f)
	return nil
}

// form is how a message is encoded for a peer.
type form int

const (
	plain form = iota
	deflated
	windowless
)

func (c *Conn[T]) formOf(op wsframe.Opcode, data []byte) form {
	switch {
	case c.windowBits == 0 || len(data) < c.hub.options.DeflateFrom || op >= wsframe.Close:
		return plain
	case wsframe.TooFar(len(data), int(c.windowBits)):
		return windowless
	}
	return deflated
}

// message is encoded at most once in each form, however many receive it.
type message struct {
	op     wsframe.Opcode
	data   []byte
	budget *budget
	frames [windowless + 1]*frame
}

func (m *message) frame(as form) *frame {
	switch {
	case m.frames[as] != nil:
	case as == plain:
		m.frames[as] = m.budget.newFrame(wsframe.Append(make([]byte, 0, wsframe.MaxHead+len(m.data)), m.op, m.data))
	default:
		m.frames[as] = m.budget.newFrame(wsframe.Deflated(m.op, m.data, as == windowless))
	}
	return m.frames[as]
}

func (m *message) release() {
	for _, f := range m.frames {
		m.budget.release(f)
	}
}
