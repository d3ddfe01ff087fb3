package poll

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"reflect"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxRecord is the most plaintext in one TLS record, and so the most that is encrypted ahead of the socket.
	maxRecord = 16 << 10
	// maxUnsent bounds the ciphertext that waits. Only a peer that asks for key updates and never reads can reach it.
	maxUnsent = 4 * maxRecord
)

var errUnreadKeyUpdates = errors.New("the peer asks for TLS key updates and does not read them")

// ciphertextBuffers are borrowed for one write.
var ciphertextBuffers = sync.Pool{New: func() any { return new([2 * maxRecord]byte) }}

// TLS is an established TLS session on a Socket. None of its calls block, so it needs no goroutine. It is for one
// goroutine at a time. This works because crypto/tls resumes a Read that ended in a temporary error.
type TLS struct {
	conn      *tls.Conn
	transport tlsTransport
	// encrypted is how many bytes of the caller's are in the ciphertext that waits.
	encrypted int
}

// transportField returns the field in which conn keeps the connection beneath it, or nil if crypto/tls has changed.
// No exported call replaces that connection, and net/http has chosen it before a handler runs.
func transportField(conn *tls.Conn) *net.Conn {
	field := reflect.ValueOf(conn).Elem().FieldByName("conn")
	if !field.IsValid() || field.Type() != reflect.TypeFor[net.Conn]() {
		return nil
	}
	return (*net.Conn)(field.Addr().UnsafePointer())
}

// CanTakeTLS reports whether TakeTLS works with this version of crypto/tls.
func CanTakeTLS(conn *tls.Conn) bool {
	field := transportField(conn)
	return field != nil && *field == conn.NetConn()
}

// TakeTLS moves conn's session to s, which must be a Copy of the connection beneath it. CanTakeTLS must be true, the
// handshake must be complete, and nothing may be reading or writing conn. The session may already hold input, so the
// caller should Read once without waiting for an event.
func TakeTLS(conn *tls.Conn, s Socket) *TLS {
	t := &TLS{conn: conn}
	t.transport.local = conn.LocalAddr()
	t.transport.remote = conn.RemoteAddr()
	t.transport.socket = s
	*transportField(conn) = &t.transport
	return t
}

// Read fills p with as much as has arrived, which may be nothing. Unless p is full or there is an error, more input
// will raise an event. hungUp says that the peer is known to have closed. Bytes and an error may come together.
func (t *TLS) Read(p []byte, hungUp bool) (n int, err error) {
	t.transport.drained = false
	t.transport.hungUp = hungUp
	for n < len(p) && err == nil {
		var more int
		more, err = t.conn.Read(p[n:])
		n += more
	}
	if err == syscall.EAGAIN {
		err = nil
	}
	return n, err
}

// Write returns how many bytes of p have left, and how many bytes of ciphertext the kernel took. If it is short, an
// event follows once there is room, and the next call must begin with the rest of p.
func (t *TLS) Write(p []byte) (written, sent int, err error) {
	buffer := ciphertextBuffers.Get().(*[2 * maxRecord]byte)
	defer ciphertextBuffers.Put(buffer)
	for written < len(p) {
		if t.encrypted == 0 {
			t.encrypted = min(len(p)-written, maxRecord)
			t.transport.borrow(buffer[:0])
			_, err = t.conn.Write(p[written : written+t.encrypted])
		}
		n, isWhole, sendErr := t.transport.flush()
		sent += n
		if err != nil || sendErr != nil || !isWhole {
			return written, sent, errors.Join(err, sendErr)
		}
		written += t.encrypted
		t.encrypted = 0
	}
	return written, sent, nil
}

// CloseWrite sends the closing alert, if the kernel has room for it.
func (t *TLS) CloseWrite() {
	t.conn.CloseWrite()
	t.transport.flush()
}

// Release must be called before the socket is closed.
func (t *TLS) Release() {
	t.transport.mu.Lock()
	defer t.transport.mu.Unlock()
	t.transport.socket = -1
	t.transport.unsent = nil
}

// tlsTransport is the net.Conn beneath the session. An application may still hold the tls.Conn, as from
// http.Server.ConnState, and close it at any time. So Write and Close take a lock.
type tlsTransport struct {
	local, remote net.Addr
	// drained says that a short read has emptied the socket, which spares a system call. After hungUp it is not
	// trusted.
	drained, hungUp bool

	mu         sync.Mutex // guards the rest
	socket     Socket     // -1 once it is released
	unsent     []byte
	isBorrowed bool // unsent is in a shared buffer
}

func (t *tlsTransport) Read(p []byte) (int, error) {
	if t.drained {
		return 0, syscall.EAGAIN
	}
	n, errno := t.socket.Recv(p)
	if errno != 0 {
		return 0, errno
	}
	if n == 0 {
		return 0, io.EOF
	}
	t.drained = n < len(p) && !t.hungUp
	return n, nil
}

// Write only collects ciphertext. The answer to a key update thus leaves with the next message, as RFC 8446 allows.
func (t *tlsTransport) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unsent) > maxUnsent {
		return 0, errUnreadKeyUpdates
	}
	t.unsent = append(t.unsent, p...)
	return len(p), nil
}

// borrow collects ciphertext in buffer until the next flush.
func (t *tlsTransport) borrow(buffer []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsent = append(buffer, t.unsent...)
	t.isBorrowed = true
}

// flush gives the kernel what it will take of the ciphertext, and reports whether that was all.
func (t *tlsTransport) flush() (sent int, isWhole bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sent, errno := t.socket.Send(t.unsent)
	if errno != 0 && errno != syscall.EAGAIN {
		err = errno
	}
	t.unsent = t.unsent[sent:]
	switch {
	case len(t.unsent) == 0:
		t.unsent = nil
	case t.isBorrowed:
		t.unsent = bytes.Clone(t.unsent)
	}
	t.isBorrowed = false
	return sent, t.unsent == nil, err
}

// Close ends the stream in both directions. The socket's owner then reads its end, and closes the descriptor.
func (t *tlsTransport) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return unix.Shutdown(int(t.socket), unix.SHUT_RDWR)
}

func (t *tlsTransport) LocalAddr() net.Addr            { return t.local }
func (t *tlsTransport) RemoteAddr() net.Addr           { return t.remote }
func (*tlsTransport) SetDeadline(time.Time) error      { return nil }
func (*tlsTransport) SetReadDeadline(time.Time) error  { return nil }
func (*tlsTransport) SetWriteDeadline(time.Time) error { return nil }
