package natsrelay

import (
	"encoding/binary"
	"time"

	"github.com/brunt-dev/brunt/kit/hub"
)

// envelope is a message between nodes. The room travels inside it, so no user's text is ever part of a subject.
//
// On the wire it is a byte each for the version and the kind; four varints, for the node, count,
// age and the room's length; the room; and the data.
type envelope struct {
	kind  hub.Kind
	node  uint64
	count uint64        // how many messages the node has sent, including this one
	age   time.Duration // the age of the node
	room  string
	data  []byte
}

const (
	version = 1
	// These have no message.
	beat, farewell hub.Kind = 0, 8
)

func (e envelope) isMessage() bool { return e.kind != beat && e.kind != farewell }

// maxSize is the most bytes that append adds.
func (e envelope) maxSize() int { return 2 + 4*binary.MaxVarintLen64 + len(e.room) + len(e.data) }

func (e envelope) append(dst []byte) []byte {
	dst = append(dst, version, byte(e.kind))
	for _, number := range [...]uint64{e.node, e.count, uint64(e.age), uint64(len(e.room))} {
		dst = binary.AppendUvarint(dst, number)
	}
	return append(append(dst, e.room...), e.data...)
}

func parse(raw []byte) (e envelope, ok bool) {
	if len(raw) < 2 || raw[0] != version {
		return e, false
	}
	var numbers [4]uint64
	rest := raw[2:]
	for i := range numbers {
		var size int
		numbers[i], size = binary.Uvarint(rest)
		if size <= 0 {
			return e, false
		}
		rest = rest[size:]
	}
	if numbers[3] > uint64(len(rest)) {
		return e, false
	}
	return envelope{
		hub.Kind(raw[1]), numbers[0], numbers[1], time.Duration(numbers[2]), string(rest[:numbers[3]]),
		rest[numbers[3]:],
	}, true
}
