// Package wsframe is a WebSocket codec (RFC 6455, and RFC 7692's compression) that
// does no I/O, and holds no buffer between messages.
package wsframe

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
)

// Opcode is the kind of a frame.
type Opcode byte

// The opcodes.
const (
	Continuation Opcode = 0
	Text         Opcode = 1
	Binary       Opcode = 2
	Close        Opcode = 8
	Ping         Opcode = 9
	Pong         Opcode = 10
)

const (
	final, compressed, reserved = 0x80, 0x40, 0x70 // in a frame's first byte
	masked                      = 0x80             // in its second
	maxControl                  = 125
)

// MaxHead is the longest that a frame's header can be.
const MaxHead = 14

// Error says how a peer broke the protocol.
type Error string

func (e Error) Error() string { return string(e) }

// The errors that have a close code of their own.
const (
	ErrTooLarge Error = "a WebSocket message is larger than the limit"
	ErrNotUTF8  Error = "a WebSocket text message is not UTF-8"
	ErrGarbled  Error = "a compressed WebSocket message cannot be inflated"
)

// Code is the one to close with.
func (e Error) Code() int {
	switch e {
	case ErrTooLarge:
		return 1009
	case ErrNotUTF8, ErrGarbled:
		return 1007
	}
	return 1002
}

// Accept is the server's answer to a client's key.
func Accept(key string) string {
	sum := sha1.Sum([]byte(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Append appends a whole message as a server sends it.
func Append(dst []byte, op Opcode, payload []byte) []byte {
	return append(appendHead(dst, final|byte(op), 0, len(payload)), payload...)
}

// IsPong looks at a whole frame.
func IsPong(frame []byte) bool { return opcode(frame[0]) == Pong }

// AppendMasked appends a whole message as a client sends it.
func AppendMasked(dst []byte, op Opcode, payload []byte, key uint32) []byte {
	dst = appendHead(dst, final|byte(op), masked, len(payload))
	dst = append(binary.LittleEndian.AppendUint32(dst, key), payload...)
	mask(dst[len(dst)-len(payload):], key)
	return dst
}

func appendHead(dst []byte, first, maskBit byte, length int) []byte {
	switch {
	case length <= maxControl:
		return append(dst, first, maskBit|byte(length))
	case length <= 0xffff:
		return binary.BigEndian.AppendUint16(append(dst, first, maskBit|126), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(dst, first, maskBit|127), uint64(length))
}

// mask works in place, and returns the key for the bytes that follow.
func mask(data []byte, key uint32) uint32 {
	wide := uint64(key)<<32 | uint64(key)
	for ; len(data) >= 8; data = data[8:] {
		binary.LittleEndian.PutUint64(data, binary.LittleEndian.Uint64(data)^wide)
	}
	for i := range data {
		data[i] ^= byte(wide >> (8 * i))
	}
	return bits.RotateLeft32(key, -8*len(data))
}
