package brunthook

import (
	"bytes"
	"sync"
	"sync/atomic"
)

// What a Stream needs to see.
const (
	notStarted = iota // nothing, as on a connection that was accepted
	ignored           // nothing, for good
	writes
	writesAndRead // also the start of the next read
)

// Stream follows what a client writes to one connection. The zero value ignores everything.
type Stream struct {
	state atomic.Int32

	mu       sync.Mutex
	address  string   // guarded by mu
	number   string   // guarded by mu
	protocol protocol // guarded by mu; nil until it is recognised
	batch    batch    // guarded by mu; here so that a write allocates nothing
}

// protocol parses the client's side of a connection.
type protocol interface {
	// kind is the name for events.
	kind() string
	// write consumes the next bytes, which may start and end inside a message, and adds what they execute to
	// b. It returns false if they make no sense, after which it must not be called again.
	write(data []byte, b *batch) bool
}

// batch is what one write executes.
type batch struct {
	wanted bool // if not, a protocol may leave the rest unset
	count  int
	first  string
}

func (b *batch) add(statement string) {
	if b.count == 0 {
		b.first = statement
	}
	b.count++
}

// Address is a net.Addr.
type Address interface{ String() string }

// Dial logs that a connection is about to be made.
func Dial(peer Address) {
	if On() {
		log("brunt.dial", cleanAddress(peer.String()))
	}
}

// Started reports whether Start was called.
func (s *Stream) Started() bool { return s.state.Load() != notStarted }

// Start follows the connection from its first write. peer may be nil.
func (s *Stream) Start(peer Address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if peer != nil {
		s.address = cleanAddress(peer.String())
	}
	s.number = nextConnection()
	s.state.Store(writes)
}

// Write logs what the buffers execute. They are about to be written, as one.
func (s *Stream) Write(buffers ...[]byte) {
	if s.state.Load() < writes {
		return
	}
	if c := s.parse(buffers); c.count > 0 {
		c.log()
	}
}

// parse returns a call with a count of zero if there is nothing to log.
func (s *Stream) parse(buffers [][]byte) call {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.batch
	*b = batch{wanted: On()}
	for _, data := range buffers {
		if len(data) > 0 && !s.consume(data, b) {
			s.state.Store(ignored)
			s.protocol = unknownProtocol{} // which holds no memory
			return call{}
		}
	}
	if m, ok := s.protocol.(*mysql); ok && m.preparing {
		s.state.CompareAndSwap(writes, writesAndRead)
	}
	if !b.wanted || b.count == 0 {
		return call{}
	}
	return call{kind: s.protocol.kind(), address: s.address, conn: s.number, count: b.count, statement: b.first}
}

// consume returns false if the rest of the connection is to be ignored.
func (s *Stream) consume(data []byte, b *batch) bool {
	switch {
	case s.protocol != nil:
	case isHTTP(data), isPostgresCancel(data):
		return false
	case isPostgresEncryptionRequest(data), isMySQLEncryptionRequest(data):
		return true // the next write tells
	case isPostgresStartup(data):
		spokePostgres.Store(true)
		s.protocol = new(postgres)
		return true
	case isMySQLHandshake(data):
		spokeMySQL.Store(true)
		s.protocol = newMySQL(data)
		return true
	case isRedisCommand(data):
		s.protocol = new(redis)
	default:
		s.protocol = unknownProtocol{}
	}
	return s.protocol.write(data, b)
}

// Wrote takes the result of a write. After a failed one, the place in the protocol is unknown, and a value
// could be taken for a statement.
func (s *Stream) Wrote(err error) {
	if err != nil {
		s.state.Store(ignored)
	}
}

// Read takes the first n bytes of buffer, which were just read.
func (s *Stream) Read(buffer []byte, n int) {
	if s.state.Load() == writesAndRead && n > 0 {
		s.readResponse(buffer[:n])
	}
}

func (s *Stream) readResponse(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m, ok := s.protocol.(*mysql); ok && m.read(data) {
		s.state.CompareAndSwap(writesAndRead, writes)
	}
}

// unknownProtocol counts each write as a call, until TLS starts. The plain text then has its own Stream.
type unknownProtocol struct{}

func (unknownProtocol) kind() string { return "tcp" }

func (unknownProtocol) write(data []byte, b *batch) bool {
	b.count = 1
	return !isTLSClientHello(data)
}

func isTLSClientHello(data []byte) bool {
	const handshake, majorVersion, maxMinorVersion, clientHello = 22, 3, 4, 1
	isHandshake := len(data) > 5 && data[0] == handshake && data[5] == clientHello
	return isHandshake && data[1] == majorVersion && data[2] <= maxMinorVersion
}

// isHTTP recognises a request line, or the preface of HTTP/2.
func isHTTP(data []byte) bool {
	line, _, isWhole := bytes.Cut(data, []byte("\r\n"))
	if isWhole {
		return bytes.Contains(line, []byte(" HTTP/"))
	}
	method, _, _ := bytes.Cut(line, []byte(" /")) // a URL may be longer than the writer's buffer
	return len(method) < len(line) && knownMethod(string(method)) != "OTHER"
}
