package natsrelay

import (
	"errors"
	"sync"
	"time"
)

// The NATS client writes to its socket within Publish, and holds the connection's lock meanwhile. If the server stops
// reading, every method of the connection blocks, by default for a minute. So a relay writes from another goroutine.
//
//   - Messages are written one at a time, in the order in which they were added.
//   - A publisher waits for the result of its write, so it gets the client's errors and goes at the server's pace.
//   - It waits for maxWait at most, and not at all once a write has taken that long. Its message then stays in the
//     outbox, as part of the backlog.

const (
	maxWait    = time.Second
	maxBacklog = 8 << 20
	// messageOverhead is about the memory that a message takes besides its bytes.
	messageOverhead = 200
)

var errBacklogFull = errors.New("NATS has stopped reading, and 8 MiB of messages are waiting for it")

// outbox is a queue of messages for NATS. It has a goroutine only while it has messages.
type outbox struct {
	write func(data []byte) error

	mu         sync.Mutex
	queue      []*outgoing
	writing    bool      // whether the goroutine is running
	writeBegan time.Time // when the write in progress began
	backlog    int       // the size of the messages that no publisher waits for
}

// outgoing is a message in an outbox.
type outgoing struct {
	data     []byte
	deadline time.Time  // when its publisher stops waiting
	result   chan error // has room for the result, which is sent under the outbox's lock
	backlog  int        // what it adds to the backlog, guarded by the outbox's lock
}

// add queues data, which the outbox then owns. It never blocks, and fails if the backlog is full.
func (o *outbox) add(data []byte) (*outgoing, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog >= maxBacklog {
		return nil, errBacklogFull
	}
	if !o.writing {
		o.writing = true
		o.writeBegan = time.Now()
		go o.writeAll()
	}
	message := &outgoing{data: data, deadline: o.writeBegan.Add(maxWait), result: make(chan error, 1)}
	o.queue = append(o.queue, message)
	return message, nil
}

// wait returns the result of writing a message, or nil if the message is still waiting for NATS at its deadline.
func (o *outbox) wait(message *outgoing) error {
	select {
	case err := <-message.result:
		return err
	case <-time.After(time.Until(message.deadline)):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(message.result) > 0 {
		return <-message.result
	}
	message.backlog = len(message.data) + messageOverhead
	o.backlog += message.backlog
	return nil
}

func (o *outbox) writeAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		message := o.queue[0]
		o.queue[0] = nil
		o.queue = o.queue[1:]
		o.writeBegan = time.Now()

		o.mu.Unlock()
		err := o.write(message.data)
		o.mu.Lock()

		o.backlog -= message.backlog
		message.result <- err
	}
	o.writing = false
}

// isStalled reports whether a write has been blocked for maxWait.
func (o *outbox) isStalled() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.writing && time.Since(o.writeBegan) >= maxWait
}
