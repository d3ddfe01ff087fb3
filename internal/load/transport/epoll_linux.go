package transport

import (
	"crypto/tls"
	"math"
	"sync"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// epoller registers each socket once, edge-triggered. Its connections share their read buffers.
type epoller struct {
	batcher
	epoll   *poll.Epoll
	conns   []*epollConn // by descriptor
	lastTag int32
	alarmAt time.Duration
	unread  []*epollConn // had more to read than one turn allows
	buffer  [128 << 10]byte

	dialling sync.WaitGroup
	mu       sync.Mutex
	secured  []securedConn // guarded by mu
}

// NewNative returns the fastest Poller for this system.
func NewNative() (Poller, error) {
	epoll, err := poll.New()
	if err != nil {
		return nil, err
	}
	p := &epoller{epoll: epoll}
	p.batch = poll.NewBatch()
	return p, nil
}

func choosePortLate(_, _ string, c syscall.RawConn) error {
	return c.Control(func(fd uintptr) { poll.Socket(fd).ChoosePortLate() })
}

func (p *epoller) Dial(route Route, config *tls.Config, h Handler) (Conn, error) {
	p.Flush() // Connecting is slow.
	c := &epollConn{poller: p, handler: h, socket: -1, opening: Opening{Connect: Now()}}
	if config != nil || route.Socket != "" || route.Tunnel.To != "" {
		p.dialAside(c, route, config)
		return c, nil
	}
	socket, err := poll.Connect(route.From, route.To)
	if err == nil {
		err = p.adopt(c, socket)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// adopt makes socket c's, or closes it.
func (p *epoller) adopt(c *epollConn, socket poll.Socket) error {
	p.lastTag = p.lastTag%math.MaxInt32 + 1
	if err := p.epoll.Add(socket, p.lastTag); err != nil {
		socket.Close()
		return err
	}
	for int(socket) >= len(p.conns) {
		p.conns = append(p.conns, nil)
	}
	c.socket, c.tag, p.conns[socket] = socket, p.lastTag, c
	return nil
}

func (p *epoller) Wait(deadline time.Duration) (slept time.Duration) {
	p.Flush()
	start := Now()
	block := deadline > start && len(p.unread) == 0
	// An alarm that is too early costs one spare turn, which is less than moving it.
	if block && (deadline < p.alarmAt || p.alarmAt <= start) {
		p.epoll.SetAlarm(deadline - start)
		p.alarmAt = deadline
	}
	events := p.epoll.Wait(block)
	if block {
		slept = Now() - start
	}
	carried := len(p.unread)
	for _, e := range events {
		if e.Tag() == 0 {
			p.adoptSecured()
		} else if c := p.conns[e.Socket()]; c != nil && c.tag == e.Tag() {
			c.handle(e)
		}
	}
	p.receive()
	for _, c := range p.unread[:carried] {
		c.queued = false
		c.read()
	}
	p.unread = append(p.unread[:0], p.unread[carried:]...)
	return slept
}

func (p *epoller) Pause(d time.Duration) time.Duration {
	if len(p.unread) > 0 {
		return 0
	}
	start := Now()
	poll.Pause(d)
	return Now() - start
}

func (p *epoller) Wake() { p.epoll.Wake() }

func (p *epoller) Close() {
	p.dialling.Wait()
	p.adoptSecured()
	p.epoll.Close()
	p.batch.Close()
}
