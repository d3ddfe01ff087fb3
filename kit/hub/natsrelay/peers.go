package natsrelay

import "time"

// peers follows the other nodes' counts. Its times are our own node's age.
type peers map[uint64]peer

type peer struct {
	count  uint64
	heard  time.Duration
	silent bool // the peer's silence has been reported, or the peer said that it was leaving
}

const (
	forgetAfter = time.Hour
	// promptly is the least that a node is given to be heard, at our start or since its last beat.
	promptly = 5 * time.Second
)

// missed notes an envelope, and reports whether its node has sent any that we should have had.
func (p peers) missed(e envelope, now time.Duration) bool {
	before := e.count
	if e.isMessage() {
		before--
	}
	last, known := p[e.node]
	p[e.node] = peer{count: e.count, heard: now, silent: e.kind == farewell}
	return before != last.count && (known || e.age < now || now > promptly)
}

// fellSilent reports whether any node has, since it was last asked. That node's last messages may never be heard of.
func (p peers) fellSilent(now, beat time.Duration) (some bool) {
	for node, other := range p {
		if silence := now - other.heard; silence > forgetAfter {
			delete(p, node)
		} else if silence > max(promptly, 5*beat) && !other.silent {
			other.silent, some = true, true
			p[node] = other
		}
	}
	return some
}
