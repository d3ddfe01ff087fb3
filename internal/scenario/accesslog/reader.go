package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"container/heap"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/input"
)

const (
	// MaxLine is far above what servers accept in a request's head.
	MaxLine = 256 << 10
	// Lines are put in order across this much of the log's time, or so many of them.
	sortWithin, sortAmong = time.Minute, 100_000
	maxShown              = 5
)

// Counts accounts for a log's lines.
type Counts struct {
	Requests uint64 `json:"requests"`
	Skipped  uint64 `json:"skipped"` // for their method
	Bad      uint64 `json:"bad"`
	Late     uint64 `json:"late"` // too far out of order to be put back
	// Problems has the first bad lines, by number and cause. It never quotes one.
	Problems []string `json:"problems,omitempty"`
	Seconds  float64  `json:"seconds"` // from the first request to the last
}

// Log is a file to read, plain or gzipped.
type Log struct {
	Path    string
	Open    func(string) (io.ReadCloser, error) // nil for the file itself
	Methods []string                            // to take; nil for all
	Counts                                      // the counts of the last reading
	Err     error                               // the error that ended the last reading early
}

// Entries yields the requests by when they arrived. Those logged in one whole
// second are spread evenly over it.
func (l *Log) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var pending entryHeap
		var first, last, newest time.Time
		var second []Entry
		// release yields the earliest, with all that share its second.
		release := func() bool {
			second = append(second[:0], heap.Pop(&pending).(numbered).Entry)
			for second[0].coarse && len(pending) > 0 && pending[0].At.Equal(second[0].At) {
				second = append(second, heap.Pop(&pending).(numbered).Entry)
			}
			for i, e := range second {
				e.At = e.At.Add(time.Second * time.Duration(i) / time.Duration(len(second)))
				if e.At.Before(last) {
					e.At = last
					l.Late++
				}
				last = e.At
				if first.IsZero() {
					first = last
				}
				l.Requests, l.Seconds = l.Requests+1, last.Sub(first).Seconds()
				if !yield(e) {
					return false
				}
			}
			return true
		}
		l.Counts, l.Err = Counts{}, nil
		for number, e := range l.lines() {
			heap.Push(&pending, numbered{e, number})
			if e.At.After(newest) {
				newest = e.At
			}
			for len(pending) > sortAmong || len(pending) > 0 && newest.Sub(pending[0].At) > sortWithin {
				if !release() {
					return
				}
			}
		}
		for len(pending) > 0 && release() {
		}
	}
}

// lines yields the requests as they stand in the file, with their lines' numbers.
func (l *Log) lines() iter.Seq2[int, Entry] {
	return func(yield func(int, Entry) bool) {
		reader, closeFile, err := l.open()
		l.Err = err
		if err != nil {
			return
		}
		defer closeFile()
		var p parser
		for number := 1; err == nil; number++ {
			var line []byte
			var e Entry
			var problem error
			for line, err = reader.ReadSlice('\n'); err == bufio.ErrBufferFull; line, err = reader.ReadSlice('\n') {
				problem = fmt.Errorf("it is longer than the limit of %d KiB", MaxLine>>10)
			}
			if err != nil && err != io.EOF {
				l.Err = fmt.Errorf("%s:%d: the file is cut short or damaged: %w", l.Path, number, err)
				return
			}
			line = bytes.TrimSpace(line)
			if problem == nil && len(line) == 0 {
				continue
			} else if problem == nil {
				e, problem = p.parse(string(line))
			}
			switch {
			case problem == errNotAccess:
			case problem != nil:
				l.Bad++
				if l.Bad <= maxShown {
					l.Problems = append(l.Problems, fmt.Sprintf("line %d: %s", number, problem))
				}
			case l.Methods != nil && !slices.Contains(l.Methods, e.Method):
				l.Skipped++
			case !yield(number, e):
				return
			}
		}
	}
}

func (l *Log) open() (_ *bufio.Reader, closeFile func() error, err error) {
	var file io.ReadCloser
	path := l.Path
	if l.Open != nil {
		file, err = l.Open(path)
	} else {
		file, err = input.Open(path)
	}
	if err != nil {
		return nil, nil, err
	}
	buffered := bufio.NewReader(file)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		text, err = gzip.NewReader(buffered)
		if err != nil {
			file.Close()
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return bufio.NewReaderSize(input.NewTextReader(text), MaxLine), file.Close, nil
}

// Empty returns why the last reading gave no request, or nil if it gave one.
func (l *Log) Empty() error {
	switch {
	case l.Requests > 0:
		return nil
	case l.Err != nil:
		return l.Err
	case l.Skipped > 0:
		return fmt.Errorf("%s has no request with one of the methods %v; name others with --methods", l.Path, l.Methods)
	case l.Bad > 0:
		return fmt.Errorf("%s has no request that can be read; %s", l.Path, l.Problems[0])
	}
	return fmt.Errorf("%s has no requests", l.Path)
}

// IsLog is Recognized for a file. It is false of a pipe, which would lose what was read of it.
func IsLog(path string) bool { return !input.IsPipe(path) && (&Log{Path: path}).Recognized() }

// Recognized reports whether one of the first lines is a request.
func (l *Log) Recognized() bool {
	reader, closeFile, err := l.open()
	if err != nil {
		return false
	}
	defer closeFile()
	var p parser
	for range 1000 {
		line, _ := reader.ReadSlice('\n')
		if _, err := p.parse(string(bytes.TrimSpace(line))); err == nil {
			return true
		}
	}
	return false
}

type numbered struct {
	Entry
	line int
}

// entryHeap is for container/heap: the earliest first, and of those the first in the file.
type entryHeap []numbered

func (h entryHeap) Len() int      { return len(h) }
func (h entryHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *entryHeap) Push(e any)   { *h = append(*h, e.(numbered)) }

func (h entryHeap) Less(i, j int) bool {
	order := h[i].At.Compare(h[j].At)
	return order < 0 || order == 0 && h[i].line < h[j].line
}

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = numbered{}, (*h)[:last]
	return e
}
