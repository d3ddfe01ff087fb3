package socket

import (
	"runtime"
	"sync"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// poller passes an epoll's events to their connections. It lasts as long as the process.
//
// When several connections have events at once, it works in three phases: it receives for all of them, lets their
// goroutines run, and sends what those have written. Neither the kernel's code nor ours then has to be brought back
// into the processor's caches for each request.
type poller struct {
	epoll  *poll.Epoll
	outbox outbox

	// These are for the poller's own goroutine.
	batch     *poll.Batch
	changes   []change
	receiving []change

	mu      sync.Mutex     // guards the rest
	members []registration // by descriptor
	lastTag int32
}

type registration struct {
	conn *Conn
	tag  int32
}

// change is an event, with the connection that it is about.
type change struct {
	poll.Event
	conn *Conn
	raw  *raw
}

var pollers = sync.OnceValues(func() ([]*poller, error) {
	all := make([]*poller, Shards())
	for shard := range all {
		epoll, err := poll.NewForSockets()
		if err != nil {
			return nil, err
		}
		all[shard] = &poller{epoll: epoll, batch: poll.NewBatch()}
		go all[shard].run()
	}
	return all, nil
})

func (p *poller) add(s poll.Socket, c *Conn) error {
	p.mu.Lock()
	p.lastTag = max(p.lastTag+1, 1)
	member := registration{c, p.lastTag}
	missing := max(int(s)+1-len(p.members), 0)
	p.members = append(p.members, make([]registration, missing)...)
	p.members[s] = member
	p.mu.Unlock()
	return p.epoll.Add(s, member.tag)
}

func (p *poller) remove(s poll.Socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members[s] = registration{}
}

// maxTurns is how many batches a busy poller handles before it waits in Go's own poller. On one processor, that wait is
// what lets Go notice the events of other sockets, such as Redis's.
const maxTurns = 4

func (p *poller) run() {
	panic(p.epoll.Follow(func(events []poll.Event) bool {
		p.handle(events)
		for turn := 1; turn < maxTurns && len(events) > 1; turn++ {
			events = p.epoll.Wait(false)
			p.handle(events)
		}
		return true
	}))
}

func (p *poller) handle(events []poll.Event) {
	p.identify(events)
	if len(p.changes) == 1 {
		p.changes[0].notify()
	} else if len(p.changes) > 1 {
		p.outbox.open()
		p.receiveAndNotify()
		runtime.Gosched()
		p.outbox.send(p.batch)
	}
	clear(p.changes)
	p.changes = p.changes[:0]
}

// identify finds the connection of each event, and adds it to changes.
func (p *poller) identify(events []poll.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range events {
		// An event with a different tag belongs to the descriptor's previous owner.
		if member := p.members[e.Socket()]; member.conn != nil && member.tag == e.Tag() {
			p.changes = append(p.changes, change{e, member.conn, member.conn.device.(*raw)})
		}
	}
}

func (c change) notify() {
	c.conn.mu.Lock()
	c.notifyAndUnlock()
}

func (c change) notifyAndUnlock() {
	if c.Readable() && c.raw.inbox != nil {
		c.raw.inbox.more = true
	}
	c.wakeAndUnlock()
}

// wakeAndUnlock is notifyAndUnlock for an event whose data is in the inbox.
func (c change) wakeAndUnlock() {
	hasRoom := c.Writable() || c.HungUp()
	if hasRoom && c.raw.isStalled.Load() {
		c.raw.isStalled.Store(c.raw.flush() == ErrWouldBlock)
	}
	c.conn.notifyAndUnlock(c.Readable(), hasRoom, c.HungUp())
}
