package proxy

import (
	"runtime/debug"

	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	// A burst is this many workers that have since ended, or this many more connections than there were.
	burstWorkers, burstConnections = 200, 1000
	// Under load, at least minBusyWorkers are always kept idle.
	minBusyWorkers = 16
)

// burst tracks the garbage that a burst of requests or handshakes has left. An idle process would otherwise hold that
// for minutes, since nothing makes it collect.
type burst struct {
	endedWorkers int
	// connections were open at the last look, and minConnections is the lowest since memory was last given back.
	connections, minConnections int64
}

// isOver takes the present counts, and reports once that a burst has passed.
func (b *burst) isOver(endedWorkers, idleWorkers int, connections int64) bool {
	isGrowing := connections-b.connections > burstConnections/10
	b.endedWorkers += endedWorkers
	b.connections = connections
	b.minConnections = min(b.minConnections, connections)
	wasLarge := b.endedWorkers >= burstWorkers || connections-b.minConnections >= burstConnections
	if !wasLarge || isGrowing || idleWorkers >= minBusyWorkers {
		return false
	}
	*b = burst{connections: connections, minConnections: connections}
	return true
}

// Tidy is to be called every second or so, from one goroutine. It gives back what a burst took.
func (p *Proxy) Tidy() {
	socket.DropIdlePipes()
	ended, idle := p.stopIdleWorkers(false)
	// The lightest traffic leaves a worker in every pool.
	idle -= len(p.workers)
	if p.burst.isOver(ended, idle, p.meter.Connections.Load()) {
		debug.FreeOSMemory()
	}
}
