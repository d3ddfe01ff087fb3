package socket

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

func connect(t *testing.T) (near, far *Conn) {
	near, far = connectOn(t, Network{})
	near.SetDeadline(time.Now().Add(time.Minute))
	far.SetDeadline(time.Now().Add(time.Minute))
	return near, far
}

// Many conversations at once keep the pollers batching. Sizes fall on both sides of every limit.
func TestConversationsStayWholeAndApart(t *testing.T) {
	const pairs, exchanges = 100, 100
	sizes := []int{1, 40, smallRead - 1, smallRead, smallRead + 1, 3 * smallRead}
	var all sync.WaitGroup
	for pair := range pairs {
		near, far := connect(t)
		near.DeferWrites(true)
		far.DeferWrites(true)
		all.Go(func() {
			buffer := make([]byte, max(sizes[pair%len(sizes)], 40))
			io.CopyBuffer(far, far, buffer)
			far.CloseWrite()
		})
		all.Go(func() {
			source := rand.NewChaCha8([32]byte{byte(pair)})
			for range exchanges {
				sent := make([]byte, sizes[source.Uint64()%uint64(len(sizes))])
				source.Read(sent)
				near.Write(sent[:len(sent)/2])
				near.Write(sent[len(sent)/2:])
				got := make([]byte, len(sent))
				if _, err := io.ReadFull(near, got); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("pair %d got other bytes: %v", pair, err)
					break
				}
			}
			near.CloseWrite()
			if rest, err := io.ReadAll(near); len(rest) > 0 || err != nil {
				t.Errorf("pair %d ended with %d more bytes: %v", pair, len(rest), err)
			}
		})
	}
	all.Wait()
}

// deferIntoFullSocket leaves c as its poller would if a deferred write had found no room. It returns all that was
// written.
func deferIntoFullSocket(t *testing.T, c *Conn) []byte {
	r := c.device.(*raw)
	// The connection's own poller goes on passing events, and this one does the deferring.
	own, idle := r.poller, new(poller)
	batch := poll.NewBatch()
	defer batch.Close()
	r.poller = idle
	defer func() { r.poller = own }()
	c.DeferWrites(true)
	var written []byte
	for i := 0; !r.isStalled.Load(); i++ {
		piece := fmt.Appendf(nil, "%4000d", i)
		idle.outbox.open()
		if _, err := c.Write(piece); err != nil || !r.isInOutbox {
			t.Fatalf("the write was not deferred: %v", err)
		}
		idle.outbox.send(batch)
		written = append(written, piece...)
	}
	// The next user of the outbox's memory must not change what is still unsent.
	clear(idle.outbox.data[:cap(idle.outbox.data)])
	return written
}

func TestADeferredWriteThatFindsNoRoomIsSentLater(t *testing.T) {
	for name, next := range map[string]func(*Conn){
		"nothing":    func(*Conn) {},
		"CloseWrite": func(c *Conn) { c.CloseWrite() },
		"Write":      func(c *Conn) { c.Write([]byte("later")) },
		"Flush and Close": func(c *Conn) {
			c.Flush()
			c.Close()
		},
	} {
		t.Run("followed by "+name, func(t *testing.T) {
			near, far := connect(t)
			written := deferIntoFullSocket(t, near)
			go next(near)
			got := make([]byte, len(written))
			if n, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, written) {
				t.Errorf("%d of %d bytes came: %v", n, len(written), err)
			}
		})
	}
}

// fillInbox does what the poller does for a reader that waits, once c has an event.
func fillInbox(c *Conn) {
	c.mu.Lock()
	c.await(&c.reading, false, false)
	p := &poller{batch: poll.NewBatch()}
	defer p.batch.Close()
	r := c.device.(*raw)
	r.inbox = new(inbox)
	p.batch.Recv(r.socket, r.inbox.buffer[:])
	p.receiving = []change{{poll.Event{Events: syscall.EPOLLIN}, c, r}}
	p.fillInboxes()
}

func TestAResetIsNotLostInTheInbox(t *testing.T) {
	near, far := connect(t)
	near.Reset()
	fillInbox(far)
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the read gave %v", err)
	}
}

func TestWhatFollowsTheInboxIsReadToo(t *testing.T) {
	near, far := connect(t)
	near.Write([]byte("first"))
	fillInbox(far)
	near.Write([]byte("second"))
	for hasHeard := false; !hasHeard; time.Sleep(time.Millisecond) {
		far.mu.Lock()
		hasHeard = far.device.(*raw).inbox.more
		far.mu.Unlock()
	}
	got := make([]byte, 100)
	if n, err := far.Read(got); string(got[:n]) != "firstsecond" {
		t.Errorf("got %q: %v", got[:n], err)
	}
}

func TestASpliceBeginsWithTheInbox(t *testing.T) {
	sender, from := connect(t)
	to, receiver := connect(t)
	sent := bytes.Repeat([]byte("0123456"), 2000)
	sender.Write(sent)
	fillInbox(from)
	pipe := NewPipe(from, to)
	defer pipe.Release()
	for left := len(sent); left > 0; {
		n, err := pipe.Fill(from, int64(left))
		for isEmpty := false; !isEmpty && err == nil; {
			isEmpty, err = pipe.Drain(to)
		}
		if err != nil {
			t.Fatal(err)
		}
		left -= n
	}
	to.CloseWrite()
	if got, err := io.ReadAll(receiver); !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came: %v", len(got), len(sent), err)
	}
}
