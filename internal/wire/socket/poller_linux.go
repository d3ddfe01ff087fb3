package socket

import (
	"runtime"
	"sync"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// poller passes an epoll's events to their connections. It lasts as long as the process.
type poller struct {
	epoll *poll.Epoll

	mu      sync.Mutex     // guards the rest
	members []registration // by descriptor
	lastTag int32
}

type registration struct {
	conn *Conn
	tag  int32
}

// processorsEach is how many a poller can keep busy, with room to spare.
const processorsEach = 4

var pollers = sync.OnceValues(func() (all []*poller, _ error) {
	for range (runtime.GOMAXPROCS(0) + processorsEach - 1) / processorsEach {
		epoll, err := poll.New()
		if err != nil {
			return nil, err
		}
		all = append(all, &poller{epoll: epoll})
		go all[len(all)-1].run()
	}
	return all, nil
})

func (p *poller) add(s poll.Socket, c *Conn) error {
	p.mu.Lock()
	p.lastTag = max(p.lastTag+1, 1)
	m := registration{c, p.lastTag}
	p.members = append(p.members, make([]registration, max(int(s)+1-len(p.members), 0))...)
	p.members[s] = m
	p.mu.Unlock()
	return p.epoll.Add(s, m.tag)
}

func (p *poller) remove(s poll.Socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members[s] = registration{}
}

func (p *poller) run() {
	var batch []registration
	panic(p.epoll.Follow(func(events []poll.Event) bool {
		p.mu.Lock()
		for _, e := range events {
			batch = append(batch, p.members[e.Socket()])
		}
		p.mu.Unlock()
		for i, e := range events {
			// Another tag is that of a descriptor's previous owner.
			if m := batch[i]; m.conn != nil && m.tag == e.Tag() {
				m.conn.notify(e.Readable(), e.Writable() || e.HungUp(), e.HungUp())
			}
		}
		clear(batch)
		batch = batch[:0]
		return true
	}))
}
