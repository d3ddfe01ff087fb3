// Package http2 is the framing of HTTP/2 (RFC 9113), and of gRPC's messages
// within it. It does no I/O and, once warm, no allocation.
package http2

import "encoding/binary"

// Preface is what a client sends first.
const Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// Type is the kind of a frame.
type Type byte

// The types of frame.
const (
	Data Type = iota
	Headers
	Priority
	ResetStream
	Settings
	PushPromise
	Ping
	GoAway
	WindowUpdate
	Continuation
)

// A frame's flags.
const (
	EndStream, Ack = 0x1, 0x1
	EndHeaders     = 0x4
	padded         = 0x8
	prioritized    = 0x20
)

// The ids of settings.
const (
	HeaderTableSize       = 1
	EnablePush            = 2
	MaxConcurrentStreams  = 3
	InitialWindowSize     = 4
	MaxFrameSize          = 5
	MaxHeaderListSize     = 6
	EnableConnectProtocol = 8
)

// The error codes that we send or act on.
const (
	NoError          = 0
	ProtocolError    = 1
	InternalError    = 2
	FlowControlError = 3
	StreamClosed     = 5
	RefusedStream    = 7
	Cancel           = 8
	CompressionError = 9
	EnhanceYourCalm  = 11
)

const (
	// MaxFrame is the largest payload, unless a peer's settings allow more.
	MaxFrame = 16384
	// DefaultWindow is the flow-control window of a new connection, and of streams until settings change it.
	DefaultWindow = 65535
	// MaxWindow is also the highest id of a stream.
	MaxWindow  = 1<<31 - 1
	headerSize = 9
)

// Error says how a peer broke the protocol.
type Error string

func (e Error) Error() string { return string(e) }

// Frame is one that was read.
type Frame struct {
	Type    Type
	Flags   byte
	Stream  uint32
	Length  int    // as flow control counts it
	Payload []byte // without padding or priority
}

// Word is the i-th 32 bits of the payload.
func (f *Frame) Word(i int) uint32 { return binary.BigEndian.Uint32(f.Payload[4*i:]) }

// Append appends a frame.
func Append(dst []byte, t Type, flags byte, stream uint32, payload []byte) []byte {
	n := len(payload)
	dst = append(dst, byte(n>>16), byte(n>>8), byte(n), byte(t), flags, byte(stream>>24),
		byte(stream>>16), byte(stream>>8), byte(stream))
	return append(dst, payload...)
}

// AppendWord appends a frame whose payload is one number.
func AppendWord(dst []byte, t Type, stream, word uint32) []byte {
	return Append(dst, t, 0, stream, binary.BigEndian.AppendUint32(make([]byte, 0, 4), word))
}

// AppendHeaders appends a header block, in as many frames as it takes.
func AppendHeaders(dst []byte, stream uint32, block []byte, flags byte) []byte {
	t := Headers
	for ; len(block) > MaxFrame; t, flags, block = Continuation, 0, block[MaxFrame:] {
		dst = Append(dst, t, flags, stream, block[:MaxFrame])
	}
	return Append(dst, t, flags|EndHeaders, stream, block)
}

// Reader cuts pieces of any size into frames.
type Reader struct {
	partial []byte
	frame   Frame
}

// Next returns the next frame and the data after it, or nil once it has kept the
// start of one. A frame is valid until the next call.
func (r *Reader) Next(data []byte) (f *Frame, rest []byte, err error) {
	whole := data
	if len(r.partial) > 0 || len(data) < sizeOf(data) {
		for need := sizeOf(r.partial) - len(r.partial); need > 0 &&
			sizeOf(r.partial) <= headerSize+MaxFrame; need = sizeOf(r.partial) - len(r.partial) {
			if len(data) == 0 {
				return nil, nil, nil
			}
			n := min(need, len(data))
			r.partial, data = append(r.partial, data[:n]...), data[n:]
		}
		whole, r.partial = r.partial, r.partial[:0]
	} else {
		data = data[sizeOf(data):]
	}
	size := sizeOf(whole)
	if size > headerSize+MaxFrame {
		return nil, nil, Error("a frame is larger than was agreed")
	}
	r.frame = Frame{
		Type(whole[3]), whole[4], binary.BigEndian.Uint32(whole[5:]) & MaxWindow, size - headerSize,
		whole[headerSize:size],
	}
	return &r.frame, data, r.frame.check()
}

// Shrink lets go of the memory that is not holding the start of a frame.
func (r *Reader) Shrink() {
	r.frame = Frame{}
	if len(r.partial) == 0 {
		r.partial = nil
	}
}

// sizeOf returns the size of the frame that starts data, or the size of a frame header if data is shorter than one.
func sizeOf(data []byte) int {
	if len(data) < headerSize {
		return headerSize
	}
	return headerSize + (int(data[0])<<16 | int(data[1])<<8 | int(data[2]))
}

func (f *Frame) check() error {
	fits, ofStream := true, f.Stream != 0
	switch f.Type {
	case Data, Headers:
		before, after := 0, 0
		if f.Flags&padded != 0 {
			before = 1
			if f.Length > 0 {
				after = int(f.Payload[0])
			}
		}
		if f.Type == Headers && f.Flags&prioritized != 0 {
			before += 5
		}
		fits = ofStream && before+after <= f.Length
		if fits {
			f.Payload = f.Payload[before : f.Length-after]
		}
	case ResetStream:
		fits = ofStream && f.Length == 4
	case WindowUpdate:
		fits = f.Length == 4
	case Settings:
		fits = !ofStream && f.Length%6 == 0
	case Ping:
		fits = !ofStream && f.Length == 8
	case GoAway:
		fits = !ofStream && f.Length >= 8
	case PushPromise:
		return Error("a stream was pushed, which is not allowed")
	}
	if !fits {
		return Error("a frame has the wrong length or stream for its type")
	}
	return nil
}

// EmptyTable is the instruction that sets the size of the peer's header table to zero. After the peer has lowered its
// limit on that size, the next block must start with such an instruction (RFC 7541, section 4.2).
const EmptyTable = 0x20

var errorNames = []string{
	"NO_ERROR", "PROTOCOL_ERROR", "INTERNAL_ERROR", "FLOW_CONTROL_ERROR", "SETTINGS_TIMEOUT", "STREAM_CLOSED",
	"FRAME_SIZE_ERROR", "REFUSED_STREAM", "CANCEL", "COMPRESSION_ERROR", "CONNECT_ERROR", "ENHANCE_YOUR_CALM",
	"INADEQUATE_SECURITY", "HTTP_1_1_REQUIRED",
}

// ErrorName returns the name of an error code.
func ErrorName(code uint32) string {
	if code >= uint32(len(errorNames)) {
		return "an unknown error code"
	}
	return errorNames[code]
}

// AppendField appends a header, whose name is in lower case, to a block. It
// leaves the peer's table alone, so a block is right on any connection, but for EmptyTable.
func AppendField[Value string | []byte](dst []byte, name string, value Value) []byte {
	// These are in the table that every peer has (RFC 7541, appendix A).
	switch name {
	case ":authority":
		dst = append(dst, 1)
	case ":method":
		dst = append(dst, 2)
	case ":path":
		dst = append(dst, 4)
	case ":scheme":
		dst = append(dst, 6)
	default:
		dst = append(appendLength(append(dst, 0), len(name)), name...)
	}
	return append(appendLength(dst, len(value)), value...)
}

func appendLength(dst []byte, n int) []byte {
	const prefix = 0x7f
	if n < prefix {
		return append(dst, byte(n))
	}
	return binary.AppendUvarint(append(dst, prefix), uint64(n-prefix))
}
