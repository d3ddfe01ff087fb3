// Package accesslog writes a line of JSON for each request, which `brunt replay` reads.
// A request never waits for it: what does not fit is dropped, and counted.
package accesslog

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Room is how many bytes may wait, while as many are being written.
	Room       = 4 << 20
	writeEvery = 100 * time.Millisecond
	// soon is enough to write without waiting for that.
	soon        = 128 << 10
	closeWithin = 2 * time.Second
)

var newline = []byte("\n")

// Log is a ring of two halves: one fills while the other is written. It is safe for concurrent use.
type Log struct {
	dropped *atomic.Uint64
	log     *slog.Logger
	wake    chan struct{}
	ended   chan struct{}

	mu      sync.Mutex // guards the rest
	to      io.WriteCloser
	untaken bool // run has not seen that writer, and so would never close it
	waiting []byte
	closed  bool
}

// New adds to dropped for each line that is lost, and tells log when writing fails.
func New(to io.WriteCloser, dropped *atomic.Uint64, log *slog.Logger) *Log {
	l := &Log{to: to, dropped: dropped, log: log, wake: make(chan struct{}, 1), ended: make(chan struct{})}
	go l.run(to)
	return l
}

// Add copies a line.
func (l *Log) Add(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.waiting)+len(line) > Room {
		l.dropped.Add(1)
		return
	}
	l.waiting = append(l.waiting, line...)
	if len(l.waiting) >= soon {
		l.wakeWriter()
	}
}

func (l *Log) wakeWriter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Redirect sends later lines elsewhere, and has the earlier writer closed.
func (l *Log) Redirect(to io.WriteCloser) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.untaken {
		l.to.Close()
	}
	l.to, l.untaken = to, true
	l.wakeWriter()
}

func (l *Log) run(to io.WriteCloser) {
	defer close(l.ended)
	ticker := time.NewTicker(writeEvery)
	defer ticker.Stop()
	var batch []byte
	torn, seldom := false, rate.Sometimes{Interval: time.Minute}
	for closed := false; !closed; {
		select {
		case <-ticker.C:
		case <-l.wake:
		}
		l.mu.Lock()
		next := l.to
		l.untaken = false
		batch, l.waiting, closed = l.waiting, batch[:0], l.closed
		l.mu.Unlock()
		if next != to {
			to.Close()
			to = next
		}
		if len(batch) == 0 {
			continue
		}
		var written int
		var err error
		if torn { // or half of a line would spoil the next
			_, err = to.Write(newline)
		}
		torn = err != nil
		if !torn {
			written, err = to.Write(batch)
			torn = written > 0 && batch[written-1] != '\n'
		}
		if err != nil {
			seldom.Do(func() { l.log.Warn("lines of the access log are being lost", "error", err) })
		}
		l.dropped.Add(uint64(bytes.Count(batch[written:], newline)))
	}
	to.Close()
}

// Close writes what is waiting, unless that takes more than two seconds.
func (l *Log) Close() {
	l.mu.Lock()
	l.closed = true
	l.wakeWriter()
	l.mu.Unlock()
	select {
	case <-l.ended:
	case <-time.After(closeWithin):
	}
}
