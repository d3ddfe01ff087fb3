package transport

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// portable runs each connection on a reading and a writing goroutine, which
// hand their events to the loop one piece at a time.
type portable struct {
	event   chan event
	wake    chan struct{}
	timer   *time.Timer
	running sync.WaitGroup
}

// event is data, an error, or with neither that the connection is open.
type event struct {
	conn *portableConn
	data []byte
	err  error
}

// NewPortable returns a Poller that works on every system.
func NewPortable() (Poller, error) {
	return &portable{event: make(chan event, 256), wake: make(chan struct{}, 1), timer: time.NewTimer(0)}, nil
}

func (p *portable) Dial(route Route, config *tls.Config, h Handler) (Conn, error) {
	c := &portableConn{poller: p, handler: h, wrote: make(chan struct{}, 1), consumed: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	p.running.Go(func() { c.post(event{err: c.run(route, config)}) })
	return c, nil
}

func (p *portable) Wait(deadline time.Duration) (slept time.Duration) {
	if start := Now(); deadline > start && len(p.event) == 0 {
		p.timer.Reset(deadline - start)
		select {
		case n := <-p.event:
			slept = Now() - start
			n.deliver()
		case <-p.wake:
			return Now() - start
		case <-p.timer.C:
			return Now() - start
		}
	}
	for range len(p.event) {
		(<-p.event).deliver()
	}
	return slept
}

func (p *portable) Pause(time.Duration) time.Duration { return 0 }

func (p *portable) Flush() {}

func (p *portable) Wake() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *portable) Close() { p.running.Wait() }

func (n event) deliver() {
	switch c := n.conn; {
	case c.ctx.Err() != nil:
	case n.err != nil:
		c.handler.Closed(n.err)
	case n.data != nil:
		c.handler.Received(n.data)
		c.consumed <- struct{}{}
	default:
		c.handler.Opened()
	}
}

type portableConn struct {
	poller   *portable
	handler  Handler
	ctx      context.Context
	cancel   context.CancelFunc
	opening  Opening
	wrote    chan struct{} // the queue has grown
	consumed chan struct{} // the loop has finished with the read buffer

	mu      sync.Mutex
	queue   []byte // guarded by mu
	writing bool   // guarded by mu
}

func (c *portableConn) post(n event) {
	n.conn = c
	select {
	case c.poller.event <- n:
	case <-c.ctx.Done():
	}
}

func (c *portableConn) run(route Route, config *tls.Config) error {
	socket, session, opening, err := open(c.ctx, route, config, func(socket net.Conn) net.Conn { return socket })
	if err != nil {
		return err
	}
	stream := socket
	c.opening = opening
	if session != nil {
		stream = session
	}
	// What was sent last, such as a farewell, gets a moment. Closing the socket,
	// and not the TLS session, never waits for the peer.
	context.AfterFunc(c.ctx, func() { socket.SetWriteDeadline(time.Now().Add(50 * time.Millisecond)) })
	c.poller.running.Go(func() {
		c.write(stream)
		<-c.ctx.Done()
		socket.Close()
	})
	c.post(event{})
	return c.read(stream)
}

func (c *portableConn) read(stream net.Conn) error {
	const smallest, largest = 2 << 10, 64 << 10
	buffer := make([]byte, smallest)
	for {
		n, err := stream.Read(buffer)
		if n > 0 {
			c.post(event{data: buffer[:n]})
			select {
			case <-c.consumed:
			case <-c.ctx.Done():
				return c.ctx.Err()
			}
		}
		if err != nil {
			return err
		}
		if n == len(buffer) && n < largest {
			buffer = make([]byte, 2*n)
		}
	}
}

// write leaves a failure for read to report, since a response may come before it.
func (c *portableConn) write(stream net.Conn) {
	// The flag drops before the last piece is written, not after: a response can
	// reach the loop before this goroutine runs again.
	const lastPiece = 16 << 10
	for {
		select {
		case <-c.wrote:
			c.mu.Lock()
			data := c.queue
			c.queue = nil
			c.mu.Unlock()
			if cut := len(data) - lastPiece; cut > 0 {
				if _, err := stream.Write(data[:cut]); err != nil {
					return
				}
				data = data[cut:]
			}
			c.mu.Lock()
			c.writing = len(c.queue) > 0
			c.mu.Unlock()
			if _, err := stream.Write(data); err != nil {
				return
			}
		case <-c.ctx.Done():
			if len(c.wrote) == 0 {
				return
			}
		}
	}
}

func (c *portableConn) Write(data []byte) {
	if len(data) <= MaxReused {
		c.Send(data)
		return
	}
	c.enqueue(func([]byte) []byte { return data })
}

func (c *portableConn) Queue(data []byte) { c.Write(data) }

func (c *portableConn) Send(data []byte) {
	c.enqueue(func(queue []byte) []byte { return append(queue, data...) })
}

func (c *portableConn) enqueue(grow func([]byte) []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue, c.writing = grow(c.queue), true
	select {
	case c.wrote <- struct{}{}:
	default:
	}
}

func (c *portableConn) Flushed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.writing
}

func (c *portableConn) Opening() Opening   { return c.opening }
func (c *portableConn) Delivery() Delivery { return MaybeRead }
func (c *portableConn) Close()             { c.cancel() }
