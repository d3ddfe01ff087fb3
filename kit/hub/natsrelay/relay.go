// Package natsrelay lets a hub's rooms span machines, through a NATS server.
//
// Every node hears every message on one subject, and hands it to its own members of the room.
// A node's messages arrive in the order it published them, and at most once: none is stored.
// When some are lost, the nodes that missed them are told.
package natsrelay

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Options must have Deliver.
type Options struct {
	// Deliver gets each message of this node and of the others, and is usually a hub's Publish.
	// Those of the others come one at a time, so it should not block.
	Deliver func(room string, kind hub.Kind, data []byte) error
	// OnGap is called when messages of another node were lost, before any later one of that node is delivered.
	// It is also called when some may have been: when a node that did not Stop has not been heard for five beats, and
	// 5 s at least, and when the server begins to refuse this node the subject.
	OnGap func()
	// Subject is shared by one service's nodes, which then share their rooms. The default is "brunt.hub." and the
	// import path of the program's main package, less its module's major version. Set it to share rooms between
	// programs, or to keep two deployments of one program apart within a NATS account.
	Subject string
	// Beat is how often a node says how many messages it has sent, so that the loss of
	// its last ones shows. Give all nodes the same. The default is a second.
	Beat time.Duration
}

// ErrNotRelayed wraps the reason why a message reached this node's members alone.
var ErrNotRelayed = errors.New("natsrelay: the message did not reach NATS")

// Relay is one node. Its methods may be called at once from any goroutines.
type Relay struct {
	conn     atomic.Pointer[nats.Conn]
	refusal  atomic.Pointer[error] // nil unless the server refuses what this node publishes
	options  Options
	node     uint64
	began    time.Time
	stop     func()
	stopping chan struct{} // closed when Stop is called
	status   atomic.Value  // the connection's nats.Status at the last beat, since asking for it may block
	outbox   outbox

	linking             sync.Mutex // guards these, and is not held during Deliver or OnGap
	subscription        *nats.Subscription
	lastError           error // the connection's, when we last looked
	subscriptionRefused bool  // the server refuses the subscription
	ownsConn            bool
	stopped             bool

	sending sync.Mutex
	sent    uint64 // guarded by sending
	left    bool   // guarded by sending

	receiving sync.Mutex // held during Deliver of the others' messages, and OnGap
	peers     peers      // guarded by receiving

	published, failed, received, gaps, unreadable atomic.Uint64
}

// Start joins the other nodes. It fails if the server refuses conn the subject, to subscribe or to publish. If the
// server does so later, the relay asks again at each beat.
//
// With no Subject, it also fails if the program's import path could be another's: if it was built from a list of files
// or without build information, or if the path has only names such as "app" and "cmd/server".
//
// conn stays the caller's. Make it with nats.NoEcho(), which spares it this node's own messages. If it gives up on
// the server, as by default it does after two minutes of an outage, the relay goes on with a connection of its own.
func Start(conn *nats.Conn, options Options) (*Relay, error) {
	options.Beat = cmp.Or(max(options.Beat, 0), time.Second)
	if options.Deliver == nil || strings.ContainsAny(options.Subject, "*>") {
		return nil, errors.New("natsrelay: it needs a Deliver, and a subject with no wildcard")
	}
	if options.Subject == "" {
		subject, err := defaultSubject()
		if err != nil {
			return nil, fmt.Errorf("natsrelay: %w", err)
		}
		options.Subject = subject
	}
	r := &Relay{options: options, node: rand.Uint64(), began: time.Now(), peers: peers{}}
	r.stopping = make(chan struct{})
	r.outbox.write = func(data []byte) error { return r.conn.Load().Publish(options.Subject, data) }
	r.conn.Store(conn)
	if err := r.join(); err != nil {
		r.leave()
		return nil, fmt.Errorf("natsrelay: %w", err)
	}
	r.status.Store(conn.Status())
	unregister := probe.RegisterGuard("relay "+options.Subject, r.report)
	r.stop = sync.OnceFunc(func() {
		close(r.stopping)
		unregister()
		r.leaveInTime()
	})
	// These are apart so that OnGap is not late while the connection blocks.
	go r.atEachBeat(r.beat)
	go r.atEachBeat(r.checkPeers)
	return r, nil
}

// Stop leaves the other nodes, and waits 5 s at most for NATS to take the last messages. A delivery that has begun may
// still finish.
func (r *Relay) Stop() { r.stop() }

// Publish delivers a message here, and then sends it to the other nodes. If Deliver fails, nothing is sent.
//
// While NATS is away, messages wait in conn's buffer (8 MiB by default). If NATS stops reading, Publish waits until
// that has lasted a second, and from then on leaves messages in a buffer of the relay's own (8 MiB). Past either
// buffer, past the server's max_payload (1 MiB by default), or once the server is known to refuse the subject, the
// error is ErrNotRelayed.
func (r *Relay) Publish(room string, kind hub.Kind, data []byte) error {
	r.published.Add(1)
	if err := r.options.Deliver(room, kind, data); err != nil {
		return err
	}
	err := r.send(envelope{kind: kind, room: room, data: data})
	if refusal := r.refusal.Load(); err == nil && refusal != nil {
		err = *refusal
	}
	if err != nil {
		r.failed.Add(1)
		return fmt.Errorf("%w: %w", ErrNotRelayed, err)
	}
	return nil
}

// send writes an envelope to the connection, or leaves it in the outbox if NATS has stalled.
func (r *Relay) send(e envelope) error {
	message, err := r.enqueue(e)
	if message == nil {
		return err
	}
	return r.outbox.wait(message)
}

// enqueue numbers an envelope and adds it to the outbox. The message is nil if nothing was added.
func (r *Relay) enqueue(e envelope) (*outgoing, error) {
	r.sending.Lock()
	defer r.sending.Unlock()
	switch {
	case e.isMessage():
		r.sent++ // also if it fails, since the others have missed it
	case r.left: // a late beat would undo the farewell, and our silence would be taken for a gap
		return nil, nil
	case e.kind == farewell:
		r.left = true
	}
	e.node, e.count, e.age = r.node, r.sent, time.Since(r.began)
	return r.outbox.add(e.append(make([]byte, 0, e.maxSize())))
}

// atEachBeat calls do once a beat, until Stop.
func (r *Relay) atEachBeat(do func()) {
	ticker := time.NewTicker(r.options.Beat)
	defer ticker.Stop()
	for {
		select {
		case <-r.stopping:
			return
		case <-ticker.C:
			do()
		}
	}
}

func (r *Relay) isStopping() bool {
	select {
	case <-r.stopping:
		return true
	default:
		return false
	}
}

// beat keeps the relay subscribed, and tells the other nodes its count.
func (r *Relay) beat() {
	newlyRefused := r.stayJoined()
	status := r.conn.Load().Status()
	r.status.Store(status)
	if status == nats.CONNECTED {
		r.send(envelope{kind: beat})
	}
	if newlyRefused {
		r.receiving.Lock()
		defer r.receiving.Unlock()
		r.gap()
	}
}

// checkPeers reports a gap if another node has fallen silent.
func (r *Relay) checkPeers() {
	r.receiving.Lock()
	defer r.receiving.Unlock()
	if r.peers.fellSilent(time.Since(r.began), r.options.Beat) {
		r.gap()
	}
}

func (r *Relay) receive(m *nats.Msg) {
	e, ok := parse(m.Data)
	if !ok {
		r.unreadable.Add(1)
		return
	} else if e.node == r.node || r.isStopping() {
		return
	}
	r.receiving.Lock()
	defer r.receiving.Unlock()
	if r.peers.missed(e, time.Since(r.began)) {
		r.gap()
	}
	if !e.isMessage() {
		return
	}
	r.received.Add(1)
	if r.options.Deliver(e.room, e.kind, e.data) != nil {
		r.unreadable.Add(1)
	}
}

func (r *Relay) gap() {
	r.gaps.Add(1)
	if r.options.OnGap != nil {
		r.options.OnGap()
	}
}

func (r *Relay) report() probe.Guard {
	state := strings.ToLower(r.status.Load().(nats.Status).String())
	if r.outbox.isStalled() {
		state = "stalled"
	}
	return probe.Guard{
		State:   state,
		Calls:   r.published.Load(),
		Refused: r.failed.Load(),
		Figures: map[string]float64{
			"received":   float64(r.received.Load()),
			"gaps":       float64(r.gaps.Load()),
			"unreadable": float64(r.unreadable.Load()),
		},
	}
}
