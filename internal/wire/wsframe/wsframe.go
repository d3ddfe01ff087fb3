// Package wsframe is a WebSocket codec (RFC 6455) that does no I/O, and holds no
// buffer between messages. It has no extensions.
package wsframe

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"unicode/utf8"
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
	final, reserved, masked = 0x80, 0x70, 0x80
	maxControl              = 125
)

// Error says how a peer broke the protocol.
type Error string

func (e Error) Error() string { return string(e) }

// ErrTooLarge is a message beyond a Reader's Limit.
const ErrTooLarge Error = "a WebSocket message is larger than the limit"

// Accept is the server's answer to a client's key.
func Accept(key string) string {
	sum := sha1.Sum([]byte(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// AppendMasked appends a whole message as a client sends it.
func AppendMasked(dst []byte, op Opcode, payload []byte, key uint32) []byte {
	switch n := len(payload); {
	case n <= maxControl:
		dst = append(dst, final|byte(op), masked|byte(n))
	case n <= 0xffff:
		dst = binary.BigEndian.AppendUint16(append(dst, final|byte(op), masked|126), uint16(n))
	default:
		dst = binary.BigEndian.AppendUint64(append(dst, final|byte(op), masked|127), uint64(n))
	}
	dst = append(binary.LittleEndian.AppendUint32(dst, key), payload...)
	rest, wide := dst[len(dst)-len(payload):], uint64(key)<<32|uint64(key)
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)^wide)
	}
	for i := range rest {
		rest[i] ^= byte(wide >> (8 * i))
	}
	return dst
}

// Reader reads what a server sends, from pieces of any size.
type Reader struct {
	Limit int // on a message

	partial    []byte // of a frame
	fragments  []byte
	fragmented Opcode // of the message that they are of, or Continuation
}

// Feed gives handle each whole message and control frame, for the length of the
// call, until it returns false.
func (r *Reader) Feed(data []byte, handle func(Opcode, []byte) bool) error {
	held := r.partial != nil
	if held {
		data = append(r.partial, data...)
	}
	for r.partial = nil; len(data) > 0; {
		head, length, err := r.measure(data)
		if err != nil {
			return err
		}
		if head == 0 || len(data) < head+length {
			if r.partial = data; !held {
				r.partial = append([]byte(nil), data...)
			}
			return nil
		}
		op, last, payload := Opcode(data[0]&0x0f), data[0]&final != 0, data[head:head+length]
		data, held = data[head+length:], false
		if op < Close && (op == Continuation || !last) {
			if r.fragments, r.fragmented = append(r.fragments, payload...), max(r.fragmented, op); !last {
				continue
			}
			op, payload, r.fragments, r.fragmented = r.fragmented, r.fragments, nil, Continuation
		}
		if op == Text && !utf8.Valid(payload) {
			return Error("a WebSocket text message is not UTF-8")
		}
		if !handle(op, payload) {
			return nil
		}
	}
	return nil
}

// measure checks a frame's header. head is zero if that is not all there.
func (r *Reader) measure(data []byte) (head, length int, err error) {
	if len(data) < 2 {
		return 0, 0, nil
	}
	op, size := Opcode(data[0]&0x0f), uint64(data[1]&^masked)
	switch {
	case data[0]&reserved != 0 || op > Binary && op < Close || op > Pong:
		return 0, 0, Error("a WebSocket frame has a reserved bit or opcode")
	case data[1]&masked != 0:
		return 0, 0, Error("a WebSocket frame from the server is masked")
	case op >= Close && (data[0]&final == 0 || size > maxControl || op == Close && size == 1):
		return 0, 0, Error("a WebSocket control frame is fragmented, or of a wrong length")
	case op < Close && (op == Continuation) != (r.fragmented != Continuation):
		return 0, 0, Error("a WebSocket message's fragments are out of order")
	case size < 126:
		head = 2
	case size == 126 && len(data) >= 4:
		head, size = 4, uint64(binary.BigEndian.Uint16(data[2:]))
	case size == 127 && len(data) >= 10:
		head, size = 10, binary.BigEndian.Uint64(data[2:])
	default:
		return 0, 0, nil
	}
	if op < Close && size > uint64(r.Limit-len(r.fragments)) {
		return 0, 0, ErrTooLarge
	}
	return head, int(size), nil
}
