package hub

import (
	"cmp"
	"slices"
)

// relieve brings the hub back under MaxBuffered, at the cost of those who hold the most.
// Senders wait meanwhile, so each can be over by one message at most. No lock may be held.
func (h *Hub[T]) relieve() {
	limit := h.options.MaxBuffered
	if h.buffered.used() <= limit {
		return
	}
	h.relieving.Lock()
	defer h.relieving.Unlock()
	if h.buffered.used() <= limit {
		return
	}
	// It goes some way under, since it looks at every connection.
	enough := func() bool { return h.buffered.used() <= limit-limit/8 }
	holders := h.holders()
	for _, cut := range []func(*Conn[T]){(*Conn[T]).discardBacklog, (*Conn[T]).dropHolder} {
		for _, holder := range holders {
			if enough() {
				return
			}
			holder.conn.mu.Lock()
			cut(holder.conn)
			holder.conn.mu.Unlock()
		}
	}
}

type holder[T any] struct {
	conn  *Conn[T]
	bytes int
}

// holders is those who still hold memory after a chance to take their messages, the greatest first.
func (h *Hub[T]) holders() (all []holder[T]) {
	for _, c := range h.everyone.snapshot() {
		c.mu.Lock()
		if c.out != nil {
			c.catchUp(true)
		}
		if bytes := c.out.share() + c.held; bytes > 0 {
			all = append(all, holder[T]{c, bytes})
		}
		c.mu.Unlock()
	}
	slices.SortFunc(all, func(a, b holder[T]) int { return cmp.Compare(b.bytes, a.bytes) })
	return all
}

// discardBacklog is the gentler cut, where that is wanted and would help. mu is held.
func (c *Conn[T]) discardBacklog() {
	if c.hub.options.DropOldest && c.phase == open && c.out != nil && c.out.share() >= c.held {
		c.hub.counts.discarded.Add(c.out.trim(0, 1))
	} else {
		c.dropHolder()
	}
}

// dropHolder spares one who has caught up since it was listed. mu is held.
func (c *Conn[T]) dropHolder() {
	if c.out.size()+c.held > 0 {
		c.dropSlow()
	}
}

// dropSlow sends no Close frame, for which there would be no room. mu is held.
func (c *Conn[T]) dropSlow() {
	c.hub.counts.slow.Add(1)
	c.end(ErrSlow)
}
