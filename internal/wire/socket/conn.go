// Package socket has TCP connections for blocking code that cost no more system calls than an event loop's.
//
// On Linux the connections are on an epoll of our own. A Conn therefore knows whether a read would find anything, and
// learns without a read that its peer has hung up. An idle Conn can be parked, with no goroutine or buffer. Deadlines
// are plain numbers, which one timer for each connection checks when it fires. A Pipe splices a body from one socket to
// another. Under load, small reads and writes of several connections are made together.
//
// Other systems have the same interface, with a reading goroutine for each connection.
package socket

import (
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// ErrWouldBlock is a temporary net.Error, which crypto/tls passes on unharmed.
var ErrWouldBlock error = wouldBlock{}

type wouldBlock struct{}

func (wouldBlock) Error() string   { return "there is nothing to read yet" }
func (wouldBlock) Timeout() bool   { return true }
func (wouldBlock) Temporary() bool { return true }

// device moves a Conn's bytes, and tells it of changes through notify.
type device interface {
	// receive never waits, and is not called during or after close. Unless it fills p, it has taken all that there was.
	receive(p []byte) (int, error)
	// send writes some of p, or fails with ErrWouldBlock. With mayDefer, it may keep a copy to be written soon.
	send(p []byte, mayDefer bool) (int, error)
	// flush writes that copy, or fails with ErrWouldBlock.
	flush() error
	setWriteDeadline(time.Time)
	closeWrite() error
	unacknowledged() int
	close(reset bool)
	local() netip.AddrPort
}

// Conn is a net.Conn for one reader and one writer at a time.
type Conn struct {
	device device
	remote netip.AddrPort

	// The reader's own.
	filled bool // the last read may have left more
	noWait bool
	// The writer's own.
	defersWrites bool

	shard int32

	// watchMu is held while the watcher is told, so it comes before any lock of the watcher's, and mu after.
	watchMu sync.Mutex
	watcher Watcher
	hungUp  atomic.Bool

	mu               sync.Mutex // guards the rest
	changed          sync.Cond
	reading, writing direction
	closed           bool
	inSmallRead      bool
	alarm            *time.Timer
	alarmAt          time.Duration // zero while it is not set
	sleeper          Sleeper
}

type direction struct {
	deadline       time.Duration // since epoch; zero for none
	ready, expired bool
}

var epoch = time.Now()

// Sleeper is the owner of a parked Conn.
type Sleeper interface {
	// Wake must not block.
	Wake()
}

// Watcher wants to know when a Conn's peer has gone.
type Watcher interface {
	// HungUp must not wait, or call Watch. It may be called twice.
	HungUp()
}

func newConn(remote netip.AddrPort, shard int) *Conn {
	c := &Conn{remote: netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port()), shard: int32(shard)}
	c.changed.L = &c.mu
	return c
}

func (c *Conn) notify(readable, writable, hungUp bool) {
	c.mu.Lock()
	c.notifyAndUnlock(readable, writable, hungUp)
}

func (c *Conn) notifyAndUnlock(readable, writable, hungUp bool) {
	c.reading.ready = c.reading.ready || readable
	c.writing.ready = c.writing.ready || writable
	isFirstHangUp := hungUp && !c.hungUp.Swap(true)
	c.announce()
	if isFirstHangUp {
		c.watchMu.Lock()
		defer c.watchMu.Unlock()
		if c.watcher != nil {
			c.watcher.HungUp()
		}
	}
}

// announce unlocks c, and wakes whoever waits on it.
func (c *Conn) announce() {
	var sleeper Sleeper
	if c.hasEvent() {
		sleeper, c.sleeper = c.sleeper, nil
	}
	c.mu.Unlock()
	c.changed.Broadcast()
	if sleeper != nil {
		sleeper.Wake()
	}
}

func (c *Conn) hasEvent() bool {
	return c.reading.ready || c.reading.expired || c.hungUp.Load() || c.closed
}

// smallRead is the most that a poller receives on behalf of a reader.
const smallRead = 4 << 10

// awaitsSmallRead reports whether a reader is waiting that is likely to want little. Call it with mu held.
func (c *Conn) awaitsSmallRead() bool { return !c.closed && (c.inSmallRead || c.sleeper != nil) }

// Park sets the read deadline, and has s woken, once, when a read would no longer wait.
// If that is so already, it reports false instead. After true, c belongs to whoever s wakes.
func (c *Conn) Park(s Sleeper, deadline time.Time) (parked bool) {
	c.mu.Lock()
	c.setDeadline(&c.reading, deadline)
	parked = !c.filled && !c.hasEvent()
	if parked {
		c.sleeper = s
	}
	c.mu.Unlock()
	return parked
}

// ShortenParkedDeadline brings the deadline of a Conn that is parked forward to t, if it is later.
func (c *Conn) ShortenParkedDeadline(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sleeper != nil && t.Sub(epoch) < c.reading.deadline {
		c.setDeadline(&c.reading, t)
	}
}

// Watch tells w if the peer has closed its side or does so. No earlier Watcher
// is told anything after it returns. w may be nil.
func (c *Conn) Watch(w Watcher) {
	c.watchMu.Lock()
	c.watcher = w
	if w != nil && c.hungUp.Load() {
		w.HungUp()
	}
	c.watchMu.Unlock()
}

// HungUp reports whether the peer is known to have closed its side.
func (c *Conn) HungUp() bool { return c.hungUp.Load() }

// SetNoWait makes Read fail with ErrWouldBlock where it would wait. It is the reader's to call.
func (c *Conn) SetNoWait(on bool) { c.noWait = on }

// await uses up d's readiness, before the system call, so that no later edge is lost.
// Call it with mu held.
func (c *Conn) await(d *direction, known, noWait bool) (err error) {
	for ; ; c.changed.Wait() {
		switch {
		case c.closed:
			err = net.ErrClosed
		case d.expired:
			err = os.ErrDeadlineExceeded
		case known || d.ready || c.hungUp.Load() && d == &c.reading:
			d.ready = false
		case noWait:
			err = ErrWouldBlock
		default:
			continue
		}
		return err
	}
}

// Read holds mu throughout, which keeps the device open. That saves a lock of the device's own.
func (c *Conn) Read(p []byte) (n int, err error) {
	c.mu.Lock()
	c.inSmallRead = len(p) <= smallRead
	for len(p) > 0 {
		err = c.await(&c.reading, c.filled, c.noWait)
		if err != nil {
			break
		}
		n, err = c.device.receive(p)
		c.filled = n == len(p)
		if err != ErrWouldBlock {
			break
		}
	}
	c.inSmallRead = false
	c.mu.Unlock()
	return n, err
}

func (c *Conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.device.send(p[written:], c.defersWrites)
		written += n
		if err == ErrWouldBlock {
			err = c.awaitRoom()
		}
	}
	return written, err
}

func (c *Conn) awaitRoom() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.await(&c.writing, false, false)
}

// DeferWrites lets a small Write return before the kernel has its bytes, so that it can share a system call with those
// of other connections. They go out in order, without the writer doing anything more. But Close does not wait for room,
// so a writer that wants them to arrive must call Flush first. It is the writer's to call.
func (c *Conn) DeferWrites(on bool) { c.defersWrites = on }

// IsFlushed reports whether the kernel has all that was written, after offering it the rest without waiting.
func (c *Conn) IsFlushed() bool { return c.device.flush() == nil }

// Flush waits, as Write does, until the kernel has all that was written.
func (c *Conn) Flush() error {
	for {
		if err := c.device.flush(); err != ErrWouldBlock {
			return err
		}
		if err := c.awaitRoom(); err != nil {
			return err
		}
	}
}

// CloseWrite flushes, and tells the peer that no more will come.
func (c *Conn) CloseWrite() error {
	if err := c.Flush(); err != nil {
		return err
	}
	return c.device.closeWrite()
}

// Unacknowledged is the bytes written that the peer has not confirmed. It is zero where that is not known.
func (c *Conn) Unacknowledged() int { return c.device.unacknowledged() }

// Close may be called again, and from any goroutine.
func (c *Conn) Close() error {
	c.end(false)
	return nil
}

// Reset closes c so that the peer sees an error, not an end.
func (c *Conn) Reset() { c.end(true) }

func (c *Conn) end(reset bool) {
	c.mu.Lock()
	already := c.closed
	c.closed = true
	if c.alarm != nil {
		c.alarm.Stop()
	}
	c.announce()
	if !already {
		c.device.close(reset)
	}
}

// Shard returns a number below Shards. Connections of one shard share their system calls.
func (c *Conn) Shard() int { return int(c.shard) }

// Remote is the peer's address, with IPv4 in its own form.
func (c *Conn) Remote() netip.AddrPort { return c.remote }

func (c *Conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }
func (c *Conn) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.device.local()) }
