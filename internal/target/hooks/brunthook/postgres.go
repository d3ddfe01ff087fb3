package brunthook

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"
)

const postgresHeaderBytes = 5 // a message's type and length

var spokePostgres atomic.Bool

// postgres parses version 3 of PostgreSQL's protocol, after the startup message.
type postgres struct {
	framer
	named   prepared
	unnamed postgresStatement
	bound   postgresStatement // by the last Bind; drivers execute a portal before they bind another
}

// postgresStatement has no text either because it is empty, or because it was prepared unseen.
type postgresStatement struct {
	text  string
	known bool
}

// postgresRequestCode is the version or request in a connection's first message, or zero.
func postgresRequestCode(data []byte) uint32 {
	if len(data) < 8 || binary.BigEndian.Uint32(data) != uint32(len(data)) {
		return 0
	}
	return binary.BigEndian.Uint32(data[4:])
}

func isPostgresStartup(data []byte) bool { return postgresRequestCode(data)>>16 == 3 }

func isPostgresCancel(data []byte) bool { return postgresRequestCode(data) == 80877102 }

func isPostgresEncryptionRequest(data []byte) bool {
	const ssl, gss = 80877103, 80877104
	code := postgresRequestCode(data)
	return code == ssl || code == gss
}

func (*postgres) kind() string { return "postgres" }

func (p *postgres) write(data []byte, b *batch) bool {
	if !b.wanted && len(p.partial) == 0 && p.skip == 0 {
		p.bound = postgresStatement{}
		data = skipExecution(data)
	}
	return p.split(data, p, b)
}

// skipExecution drops the whole messages at the start of data that prepare and close nothing. Outside a trace that is
// nearly all of them, and only their lengths matter.
func skipExecution(data []byte) []byte {
	for len(data) >= postgresHeaderBytes {
		size := 1 + uint64(binary.BigEndian.Uint32(data[1:]))
		executes := data[0] == 'B' || data[0] == 'D' || data[0] == 'E' || data[0] == 'S' || data[0] == 'Q'
		if !executes || size < postgresHeaderBytes || size > uint64(len(data)) {
			break
		}
		data = data[size:]
	}
	return data
}

func (*postgres) headerBytes() int { return postgresHeaderBytes }

func (*postgres) measure(header []byte) (size, needed int) {
	const maxLength, maxNamesBytes = 1 << 30, 512
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxLength {
		return 0, 0
	}
	size = 1 + int(length)
	switch header[0] {
	case 'Q', 'P': // Query, Parse
		return size, maxTextBytes
	case 'B', 'C': // Bind, Close
		return size, maxNamesBytes
	case 'E', 'D', 'S', 'H', 'F', 'X', 'd', 'c', 'f', 'p':
		return size, postgresHeaderBytes
	}
	return 0, 0
}

func (p *postgres) handle(message []byte, b *batch) {
	first, rest := cutString(message[postgresHeaderBytes:])
	switch message[0] {
	case 'Q':
		if b.wanted {
			b.addEach(normalizeBytes(first, postgreSQL))
		}
	case 'P':
		text, _ := cutString(rest)
		p.parse(first, text, b.wanted)
	case 'B':
		name, _ := cutString(rest)
		p.bound = p.unnamed
		if len(name) > 0 {
			p.bound.text, p.bound.known = p.named[string(name)]
		}
	case 'E':
		if p.bound.text != "" || !p.bound.known {
			b.add(p.bound.text)
		}
	case 'C':
		if name, isStatement := bytes.CutPrefix(first, []byte("S")); isStatement {
			delete(p.named, string(name))
		}
	}
}

func (p *postgres) parse(name, text []byte, tracing bool) {
	const maxNameBytes = 256
	switch {
	case len(name) > maxNameBytes:
	case len(name) > 0:
		p.named.set(name, normalizeBytes(text, postgreSQL))
	case tracing:
		p.unnamed = postgresStatement{normalizeBytes(text, postgreSQL), true}
	default: // it is used once, so it is not worth reading
		p.unnamed = postgresStatement{}
	}
}

func cutString(data []byte) (text, rest []byte) {
	text, rest, _ = bytes.Cut(data, []byte{0})
	return text, rest
}
