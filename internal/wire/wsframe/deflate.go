package wsframe

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"
	"sync"
)

const (
	flushMark = "\x00\x00\xff\xff"     // ends each message, and is left out on the wire
	lastBlock = "\x01\x00\x00\xff\xff" // lets the inflater see an end
	window    = 1 << 15
	// maxStreams bounds the final blocks in a message, since each costs a copy of the window.
	maxStreams = 16
)

var (
	matchers  = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.BestSpeed); return w }}
	coders    = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.HuffmanOnly); return w }}
	inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}
)

// TooFar reports whether compressing so many bytes could refer further back than a peer's window.
func TooFar(length, windowBits int) bool { return 1<<windowBits < min(length, window) }

// Deflated is a server's frame with the payload compressed by itself. With windowless set it refers back to
// nothing, which is how to keep to a small window: compress/flate's can't be set.
func Deflated(op Opcode, payload []byte, windowless bool) []byte {
	writers := &matchers
	if windowless {
		writers = &coders
	}
	var packed bytes.Buffer
	w := writers.Get().(*flate.Writer)
	w.Reset(&packed)
	w.Write(payload)
	w.Flush()
	writers.Put(w)
	size := packed.Len() - len(flushMark)
	return append(appendHead(make([]byte, 0, MaxHead+size), final|compressed|byte(op), 0, size),
		packed.Bytes()[:size]...)
}

func inflate(packed []byte, limit int) ([]byte, error) {
	const tail = flushMark + lastBlock
	if len(packed) == 0 {
		return packed, nil
	}
	source, r := bytes.NewReader(slices.Concat(packed, []byte(tail))), inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	var plain []byte
	for range maxStreams {
		r.(flate.Resetter).Reset(source, plain[max(len(plain)-window, 0):])
		var err error
		for n := 0; err == nil && len(plain) <= limit; plain = plain[:len(plain)+n] {
			if len(plain) == cap(plain) { // it doubles, up to one byte past the limit
				plain = append(make([]byte, 0, len(plain)+1+min(max(len(plain), 4*len(packed)), limit-len(plain))),
					plain...)
			}
			n, err = r.Read(plain[len(plain):cap(plain)])
		}
		switch {
		case len(plain) > limit:
			return nil, ErrTooLarge
		case err != io.EOF:
			return nil, ErrGarbled
		case source.Len() <= len(tail)+1: // a sender's own final block is followed by one byte
			return plain, nil
		}
	}
	return nil, ErrGarbled
}
