package brunthook

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"
)

var spokeMySQL atomic.Bool

// Capability flags, in the client's handshake.
const (
	mysqlCompress        = 1 << 5
	mysqlProtocol41      = 1 << 9
	mysqlZstd            = 1 << 26
	mysqlQueryAttributes = 1 << 27
)

// Commands.
const (
	mysqlQuery   = 0x03
	mysqlPrepare = 0x16
	mysqlExecute = 0x17
	mysqlClose   = 0x19
)

const (
	mysqlHeaderBytes = 4  // a packet's length and sequence number
	mysqlFixedBytes  = 36 // the fixed part of a handshake, with the header; a request for TLS has no more
	mysqlIDBytes     = 4  // the id of a prepared statement
)

// mysql parses the protocol of MySQL and MariaDB, after the client's handshake.
type mysql struct {
	framer
	hasAttributes bool
	lastSequence  byte
	statements    prepared // by the id that the server chose

	preparing bool   // whether the response to a prepare is awaited
	pending   string // the text of that statement
	response  []byte // as much of that response as has come
}

func isMySQLHandshake(data []byte) bool {
	if len(data) < mysqlFixedBytes || mysqlPacketSize(data) != len(data) {
		return false
	}
	const fillerStart, fillerEnd = 13, 32 // MariaDB uses the four bytes after it
	followsGreeting := data[3] == 1 || data[3] == 2
	hasFiller := len(bytes.Trim(data[fillerStart:fillerEnd], "\x00")) == 0
	return followsGreeting && hasFiller && mysqlCapabilities(data)&mysqlProtocol41 != 0
}

func isMySQLEncryptionRequest(data []byte) bool {
	return len(data) == mysqlFixedBytes && isMySQLHandshake(data)
}

func mysqlCapabilities(handshake []byte) uint32 {
	return binary.LittleEndian.Uint32(handshake[mysqlHeaderBytes:])
}

func mysqlPacketSize(header []byte) int {
	return mysqlHeaderBytes + int(binary.LittleEndian.Uint32(header)&0xffffff)
}

// newMySQL returns the parser for a connection with this handshake. A compressed one can't be read.
func newMySQL(handshake []byte) protocol {
	capabilities := mysqlCapabilities(handshake)
	if capabilities&(mysqlCompress|mysqlZstd) != 0 {
		return unknownProtocol{}
	}
	return &mysql{hasAttributes: capabilities&mysqlQueryAttributes != 0}
}

func (*mysql) kind() string { return "mysql" }

func (m *mysql) write(data []byte, b *batch) bool { return m.split(data, m, b) }

func (*mysql) headerBytes() int { return mysqlHeaderBytes }

func (m *mysql) measure(header []byte) (size, needed int) {
	if !m.startsCommand(header) {
		return mysqlPacketSize(header), mysqlHeaderBytes
	}
	return mysqlPacketSize(header), maxTextBytes
}

// startsCommand tells a command from a later packet of an exchange, such as a password or part of a file.
// The sequence number of those is zero too, when it wraps around.
func (m *mysql) startsCommand(header []byte) bool { return header[3] == 0 && m.lastSequence != 255 }

func (m *mysql) handle(packet []byte, b *batch) {
	isCommand := m.startsCommand(packet) && len(packet) > mysqlHeaderBytes
	m.lastSequence = packet[3]
	if !isCommand {
		return
	}
	body := packet[mysqlHeaderBytes+1:]
	id := body[:min(len(body), mysqlIDBytes)]
	switch packet[mysqlHeaderBytes] {
	case mysqlQuery:
		if b.wanted {
			m.query(body, b)
		}
	case mysqlPrepare:
		m.preparing, m.pending, m.response = true, normalizeBytes(body, mySQL), m.response[:0]
	case mysqlExecute:
		b.add(m.statements[string(id)])
	case mysqlClose:
		delete(m.statements, string(id))
	}
}

func (m *mysql) query(body []byte, b *batch) {
	if m.hasAttributes {
		text, hasNone := bytes.CutPrefix(body, []byte{0, 1})
		if !hasNone { // values come before the text
			b.add("")
			return
		}
		body = text
	}
	b.addEach(normalizeBytes(body, mySQL))
}

// read takes bytes of the response to a prepare, and reports whether it has seen enough.
func (m *mysql) read(data []byte) bool {
	const status, end = mysqlHeaderBytes, mysqlHeaderBytes + 1 + mysqlIDBytes
	m.response = append(m.response, data[:min(len(data), end-len(m.response))]...)
	if len(m.response) < end {
		return false
	}
	if m.response[status] == 0 {
		m.statements.set(m.response[status+1:], m.pending)
	}
	m.preparing = false
	return true
}
