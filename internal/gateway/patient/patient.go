// Package patient lets a wait for one of net/http's bodies be given up and taken up
// again. A deadline of net/http's own would end the body for good.
package patient

import (
	"io"
	"os"
	"time"
)

const smallest, largest = 1 << 10, 32 << 10

// Reader is for one goroutine at a time. Closing its source ends any read that is left waiting.
type Reader struct {
	Source  io.Reader
	buffer  []byte
	pending chan piece
}

type piece struct {
	data []byte
	err  error
}

// Next returns a piece that is valid until the next call. Unless until is zero, it fails then with os.ErrDeadlineExceeded.
func (r *Reader) Next(until time.Time) ([]byte, error) {
	var late <-chan time.Time
	if !until.IsZero() {
		late = time.After(time.Until(until))
	} else if r.pending == nil {
		p := r.read()
		return p.data, p.err
	}
	if r.pending == nil {
		r.pending = make(chan piece, 1)
		go func(to chan<- piece) { to <- r.read() }(r.pending)
	}
	select {
	case p := <-r.pending:
		r.pending = nil
		return p.data, p.err
	case <-late:
		return nil, os.ErrDeadlineExceeded
	}
}

func (r *Reader) read() piece {
	if r.buffer == nil {
		r.buffer = make([]byte, smallest)
	}
	n, err := r.Source.Read(r.buffer)
	data := r.buffer[:n]
	if n == len(r.buffer) && n < largest {
		r.buffer = make([]byte, largest)
	}
	return piece{data, err}
}
