package http2

import "encoding/binary"

const messagePrefix = 5

// ErrTooLarge is a message beyond a MessageReader's Limit.
const ErrTooLarge Error = "a gRPC message is larger than the limit"

// AppendMessage appends one gRPC message, uncompressed.
func AppendMessage(dst, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(len(message))), message...)
}

// MessageReader cuts a gRPC body, in pieces of any size, into messages.
type MessageReader struct {
	Limit   int // on a message
	partial []byte
}

// Between reports whether all that was fed was whole messages.
func (r *MessageReader) Between() bool { return len(r.partial) == 0 }

// Feed gives handle each message, for the length of the call, until it returns false.
func (r *MessageReader) Feed(data []byte, handle func([]byte) bool) error {
	held := len(r.partial) > 0
	if held {
		data = append(r.partial, data...)
	}
	for r.partial = nil; len(data) >= messagePrefix; held = false {
		size := uint64(binary.BigEndian.Uint32(data[1:]))
		if data[0] != 0 {
			return Error("a gRPC message is compressed, which we had not offered")
		} else if size > uint64(r.Limit) {
			return ErrTooLarge
		} else if uint64(len(data)) < messagePrefix+size {
			break
		}
		if !handle(data[messagePrefix : messagePrefix+size]) {
			return nil
		}
		data = data[messagePrefix+size:]
	}
	r.partial = data
	if !held {
		r.partial = append([]byte(nil), data...)
	}
	return nil
}
