package wsframe

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// Reader puts messages together from pieces of any size. After an error it is of no more use.
type Reader struct {
	Limit      int  // on a message, both as sent and inflated
	FromClient bool // so frames are masked
	Deflate    bool // was agreed, with no context takeover

	head     [MaxHead]byte // the header of the next frame, so far
	headSize int

	inFrame bool
	first   byte   // the first byte of the frame's header
	left    int    // the remaining bytes of the frame's payload
	key     uint32 // for its next byte

	control []byte
	message []byte
	opener  byte // the first byte of the message's first frame, or zero between messages
	checked int  // how much of the message is known to be UTF-8
}

// Idle reports whether all that was fed has been handed on, so that a new Reader could take over.
func (r *Reader) Idle() bool { return r.headSize == 0 && !r.inFrame && r.opener == 0 }

// Held is the memory taken by what is not yet whole.
func (r *Reader) Held() int { return cap(r.message) + cap(r.control) }

// Feed gives handle each whole message and control frame, for the length of the
// call, until it returns false. It unmasks data in place.
func (r *Reader) Feed(data []byte, handle func(Opcode, []byte) bool) (err error) {
	for len(data) > 0 {
		if !r.inFrame {
			data, err = r.readHead(data)
			if !r.inFrame {
				return err
			}
		}
		piece := data[:min(r.left, len(data))]
		data, r.left = data[len(piece):], r.left-len(piece)
		r.inFrame = r.left > 0
		if r.FromClient {
			r.key = mask(piece, r.key)
		}
		op, whole, err := r.take(piece[:len(piece):len(piece)])
		if err != nil || op != Continuation && !handle(op, whole) {
			return err
		}
	}
	return nil
}

// readHead checks as much of a header as there is, and returns what follows it.
func (r *Reader) readHead(data []byte) (rest []byte, err error) {
	had := r.headSize
	r.headSize += copy(r.head[had:], data)
	if r.headSize < 2 {
		return nil, nil
	}
	if err := r.checkStart(r.head[0], r.head[1]); err != nil {
		return nil, err
	}
	end, size := 2, uint64(r.head[1]&^masked)
	switch size {
	case 126:
		end, size = 4, uint64(binary.BigEndian.Uint16(r.head[2:]))
	case 127:
		end, size = 10, binary.BigEndian.Uint64(r.head[2:])
	}
	if r.FromClient {
		end, r.key = end+4, binary.LittleEndian.Uint32(r.head[end:])
	}
	switch op := opcode(r.head[0]); {
	case r.headSize < end:
		return nil, nil
	case size>>63 != 0:
		return nil, Error("a WebSocket frame's length has its top bit set")
	case op < Close && size > uint64(r.Limit-len(r.message)):
		return nil, ErrTooLarge
	case op == Text || op == Binary:
		r.opener = r.head[0]
	}
	r.headSize = 0
	r.inFrame = true
	r.first = r.head[0]
	r.left = int(size)
	return data[end-had:], nil
}

func opcode(first byte) Opcode { return Opcode(first & 0x0f) }

func (r *Reader) checkStart(first, second byte) error {
	op, size := opcode(first), second&^masked
	if r.Deflate && (op == Text || op == Binary) {
		first &^= compressed
	}
	switch {
	case first&reserved != 0 || op > Binary && op < Close || op > Pong:
		return Error("a WebSocket frame has a reserved bit or opcode")
	case second&masked != 0 && !r.FromClient:
		return Error("a WebSocket frame from the server is masked")
	case second&masked == 0 && r.FromClient:
		return Error("a WebSocket frame from the client is not masked")
	case op >= Close && (first&final == 0 || size > maxControl || op == Close && size == 1):
		return Error("a WebSocket control frame is fragmented, or of a wrong length")
	case op < Close && (op == Continuation) != (r.opener != 0):
		return Error("a WebSocket message's fragments are out of order")
	}
	return nil
}

// take adds a piece of the current frame. op is Continuation unless that completes something.
func (r *Reader) take(piece []byte) (op Opcode, whole []byte, err error) {
	op = opcode(r.first)
	if op >= Close {
		if r.inFrame {
			r.control = append(r.control, piece...)
			return Continuation, nil, nil
		} else if r.control != nil {
			piece, r.control = append(r.control, piece...), nil
		}
		return op, piece, nil
	}
	op, packed, last := opcode(r.opener), r.opener&compressed != 0, !r.inFrame && r.first&final != 0
	whole = piece
	if len(r.message) > 0 || !last {
		r.keep(piece)
		whole = r.message
	}
	if packed && last {
		whole, err = inflate(whole, r.Limit)
		if err != nil {
			return op, nil, err
		}
	}
	if op == Text && (last || !packed) && !r.checkText(whole, last) {
		return op, nil, ErrNotUTF8
	} else if !last {
		return Continuation, nil, nil
	}
	r.message, r.opener, r.checked = nil, 0, 0
	return op, whole, nil
}

// keep grows the message with what has arrived, never by what a header promises.
func (r *Reader) keep(piece []byte) {
	if len(piece) > cap(r.message)-len(r.message) {
		toCome := r.left
		if r.first&final == 0 {
			toCome = r.Limit - len(r.message) - len(piece)
		}
		grown := slices.Grow([]byte(nil), len(r.message)+len(piece)+min(len(r.message), toCome))
		r.message = append(grown, r.message...)
	}
	r.message = append(r.message, piece...)
}

// checkText fails at the first byte that no ending could make right.
func (r *Reader) checkText(text []byte, last bool) bool {
	end := len(text)
	for i := end - 1; !last && i >= max(r.checked, end-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				end = i
			}
			break
		}
	}
	unchecked := text[r.checked:end]
	r.checked = end
	return utf8.Valid(unchecked)
}
