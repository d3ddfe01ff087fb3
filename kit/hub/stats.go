package hub

import (
	"sync/atomic"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Stats is a hub's state. The probe shows the same.
type Stats struct {
	Conns     int // from the handshake until OnClose has returned
	Rooms     int
	Buffered  int  // bytes, against MaxBuffered
	Callbacks int  // running now
	Paused    bool // input waits because of MaxCallbacks

	// The rest are since the start.
	Handshakes  uint64 // requests, with those refused
	TurnedAway  uint64 // by MaxConns or Shutdown
	MessagesIn  uint64
	MessagesOut uint64 // written or queued, once for each receiver
	Discarded   uint64 // messages, by DropOldest
	Slow        uint64 // connections dropped with ErrSlow
	Silent      uint64 // connections dropped with ErrSilent
	Panics      uint64
}

type counts struct {
	handshakes, turnedAway, in, out, discarded, slow, silent, panics atomic.Uint64
}

// Stats reads each figure in turn, so they may be a moment apart.
func (h *Hub[T]) Stats() Stats {
	h.mu.Lock()
	conns := h.admitted
	h.mu.Unlock()
	working, waiting := h.callbacks.load()
	n := &h.counts
	return Stats{
		Conns: conns, Rooms: h.rooms.count(), Buffered: h.buffered.used(),
		Callbacks: working, Paused: waiting > 0 && working >= h.options.MaxCallbacks,
		Handshakes: n.handshakes.Load(), TurnedAway: n.turnedAway.Load(), MessagesIn: n.in.Load(), MessagesOut: n.out.Load(),
		Discarded: n.discarded.Load(), Slow: n.slow.Load(), Silent: n.silent.Load(), Panics: n.panics.Load(),
	}
}

func (h *Hub[T]) report() probe.Guard {
	s, state := h.Stats(), "serving"
	switch {
	case h.draining.Load():
		state = "shutting down"
	case s.Paused:
		state = "paused"
	case s.Conns >= h.options.MaxConns:
		state = "full"
	}
	return probe.Guard{State: state, Calls: s.Handshakes, Refused: s.TurnedAway, Figures: map[string]float64{
		"connections": float64(s.Conns), "rooms": float64(s.Rooms), "buffered_bytes": float64(s.Buffered), "callbacks": float64(s.Callbacks),
		"messages_in": float64(s.MessagesIn), "messages_out": float64(s.MessagesOut), "discarded": float64(s.Discarded),
		"slow": float64(s.Slow), "silent": float64(s.Silent), "panics": float64(s.Panics),
	}}
}
