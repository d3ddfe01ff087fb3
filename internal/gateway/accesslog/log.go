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

	"golang.org/x/sys/cpu"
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

// Log collects lines in shards, each with a lock of its own, and one goroutine writes them. Lines of different shards
// may be out of order by the time between two writes. It is safe for concurrent use.
type Log struct {
	dropped *atomic.Uint64
	log     *slog.Logger
	wake    chan struct{}
	ended   chan struct{}
	shards  []shard
	waiting atomic.Int64 // bytes, in all shards
	closed  atomic.Bool

	mu      sync.Mutex // guards the rest
	to      io.WriteCloser
	untaken bool // run has not seen that writer, and so would never close it
}

type shard struct {
	mu    sync.Mutex // guards lines
	lines []byte
	_     cpu.CacheLinePad
}

// New adds to dropped for each line that is lost, and tells log when writing fails.
func New(to io.WriteCloser, shards int, dropped *atomic.Uint64, log *slog.Logger) *Log {
	l := &Log{
		to: to, shards: make([]shard, shards), dropped: dropped, log: log,
		wake: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	go l.run(to)
	return l
}

// Add copies a line into a shard.
func (l *Log) Add(shard int, line []byte) {
	s := &l.shards[shard]
	s.mu.Lock()
	defer s.mu.Unlock()
	length := int64(len(line))
	waiting := l.waiting.Add(length)
	if l.closed.Load() || waiting > Room {
		l.waiting.Add(-length)
		l.dropped.Add(1)
		return
	}
	s.lines = append(s.lines, line...)
	if waiting >= soon {
		l.wakeWriter()
	}
}

// collect moves the lines of every shard to the end of batch.
func (l *Log) collect(batch []byte) []byte {
	for i := range l.shards {
		s := &l.shards[i]
		s.mu.Lock()
		batch = append(batch, s.lines...)
		l.waiting.Add(-int64(len(s.lines)))
		s.lines = s.lines[:0]
		if cap(s.lines) > 2*soon {
			s.lines = nil // Otherwise every shard could come to hold all of Room.
		}
		s.mu.Unlock()
	}
	return batch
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
		closed = l.closed.Load()
		l.mu.Unlock()
		batch = l.collect(batch[:0])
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
	l.closed.Store(true)
	l.wakeWriter()
	select {
	case <-l.ended:
	case <-time.After(closeWithin):
	}
}
