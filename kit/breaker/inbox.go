package breaker

import (
	"math/rand/v2"
	"time"
)

// This file keeps calls from waiting for a breaker's lock. A call that ends while the lock is taken leaves its outcome
// in the inbox, for the holder to record. The technique is known as flat combining. A call that starts then is decided
// from the published generation alone.
//
// A breaker that watches its calls in flight needs their exact number, so its calls do wait for the lock.

const (
	// maxPosted bounds the inbox. Past it, a call that ends waits for the lock.
	maxPosted = 1 << 14
	// maxBatches bounds how long one caller works for others. The next caller takes over.
	maxBatches = 4
)

// callEnd is the end of one call.
type callEnd struct {
	ticket ticket
	result outcome
	at     time.Duration
}

// submit has the end of a call recorded. It may return before that has happened.
func (b *Breaker) submit(e callEnd) {
	if !b.mu.TryLock() {
		if !b.options.watchesInFlight() && b.post(e) {
			// The holder may have let go before it could see what was posted.
			b.clearInbox()
			return
		}
		b.mu.Lock()
	}
	b.recordInbox()
	b.machine.end(e)
	b.release()
}

// post reports false if the inbox is full.
func (b *Breaker) post(e callEnd) bool {
	if b.posted.Add(1) > maxPosted {
		b.posted.Add(-1)
		return false
	}
	node := b.inbox.NewNode()
	node.Value = e
	b.inbox.Push(node)
	return true
}

// recordInbox needs the lock.
func (b *Breaker) recordInbox() {
	for node := range b.inbox.Drain() {
		b.machine.end(node.Value)
		node.Value = callEnd{}
		b.inbox.Recycle(node)
		b.posted.Add(-1)
	}
}

// release unlocks, and records what was posted meanwhile.
func (b *Breaker) release() {
	b.unlock()
	b.clearInbox()
}

// clearInbox does nothing if the lock is taken.
func (b *Breaker) clearInbox() {
	for range maxBatches {
		if b.inbox.IsEmpty() || !b.mu.TryLock() {
			return
		}
		b.recordInbox()
		b.unlock()
	}
}

// decide lets a call through or refuses it. It asks the machine only if that may have a say, and is free.
func (b *Breaker) decide(now time.Duration) (ticket, bool) {
	current := b.published.Load()
	switch {
	case current.phase == open && now < current.reopenAt:
		return ticket{}, false
	case b.options.watchesInFlight():
		b.mu.Lock()
	case current.phase == closed:
		return current.admit(now), true
	case !b.mu.TryLock():
		return b.decideByChance(current, now)
	}
	defer b.release()
	return b.machine.allow(now)
}

// decideByChance lets through the same share of calls as the machine would while it recovers. It sends no probe, since
// those must be counted, so a later call will be that.
func (b *Breaker) decideByChance(current *generation, now time.Duration) (ticket, bool) {
	if current.phase != recovering || rand.Float64() >= current.share(now, b.options.Recovery) {
		return ticket{}, false
	}
	return current.admit(now), true
}
