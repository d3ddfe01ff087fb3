package transport

import "github.com/brunt-dev/brunt/internal/wire/poll"

const (
	// batchSize is small, because a request counts as written when it joins a batch, and a response as read only once the
	// whole batch has been.
	batchSize = 16
	// batchedBytes is the most that one connection sends or receives in a batch.
	batchedBytes = 8 << 10
)

// batcher sends or receives for several connections with one system call.
type batcher struct {
	batch              *poll.Batch
	sending, receiving []*epollConn
	buffers            [batchSize][batchedBytes]byte
}

// queueSend has c's unsent bytes sent by the next Flush at the latest.
func (b *batcher) queueSend(c *epollConn) {
	b.sending = append(b.sending, c)
	if len(b.sending) == batchSize {
		b.Flush()
	}
}

// Flush implements Poller.
func (b *batcher) Flush() {
	if len(b.sending) == 0 {
		return
	}
	for _, c := range b.sending {
		b.batch.Send(c.socket, c.unsent)
	}
	for i, result := range b.batch.Run() {
		if c := b.sending[i]; c.noteSend(result.N, result.Errno) {
			c.flush()
		}
	}
	clear(b.sending)
	b.sending = b.sending[:0]
}

// queueReceive has c read by the next call of receive at the latest.
func (b *batcher) queueReceive(c *epollConn) {
	b.receiving = append(b.receiving, c)
	if len(b.receiving) == batchSize {
		b.receive()
	}
}

func (b *batcher) receive() {
	// The socket of a connection that was closed meanwhile is -1, so its transfer fails harmlessly.
	for i, c := range b.receiving {
		b.batch.Recv(c.socket, b.buffers[i][:])
	}
	// Handlers queue nothing, so the results stay valid.
	for i, result := range b.batch.Run() {
		if c := b.receiving[i]; !c.closed && c.deliver(b.buffers[i][:], result.N, result.Errno) {
			c.read()
		}
	}
	clear(b.receiving)
	b.receiving = b.receiving[:0]
}
