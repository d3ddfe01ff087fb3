package target

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/brunt-dev/brunt/internal/collect/gctrace"
)

const (
	keptHead = 64 << 10
	keptTail = 960 << 10
)

// output keeps the beginning and the end of what a service writes.
type output struct {
	mu          sync.Mutex
	head, tail  []byte // guarded by mu, as is the rest
	dropped     int64  // bytes between the two
	collections gctrace.Totals
}

func (o *output) drain(pipe io.Reader) {
	lines := bufio.NewReaderSize(pipe, 64<<10)
	for {
		line, err := lines.ReadSlice('\n')
		o.take(line)
		if err != nil && err != bufio.ErrBufferFull {
			return
		}
	}
}

func (o *output) take(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.collections.Take(line) {
		return
	}
	if len(o.head) < keptHead {
		o.head = append(o.head, line...)
		return
	}
	// Letting it double before cutting keeps the cost for each byte constant.
	o.tail = append(o.tail, line...)
	if len(o.tail) > 2*keptTail {
		o.cutTail()
	}
}

// cutTail cuts at a line's end, or failing that between two words: half a secret could not be redacted.
func (o *output) cutTail() {
	cut := len(o.tail) - keptTail
	if cut <= 0 {
		return
	}
	boundary := bytes.IndexByte(o.tail[cut:], '\n')
	if boundary < 0 {
		boundary = bytes.IndexAny(o.tail[cut:], wordBoundaries)
	}
	cut += boundary + 1
	o.tail = append(o.tail[:0], o.tail[cut:]...)
	o.dropped += int64(cut)
}

const wordBoundaries = "\n\t \""

func (o *output) text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cutTail()
	if o.dropped == 0 {
		return string(o.head) + string(o.tail)
	}
	// The head ends within a line only if that is longer than the buffer.
	head := o.head[:bytes.LastIndexAny(o.head, wordBoundaries)+1]
	return fmt.Sprintf("%s[%d bytes left out]\n%s", head, o.dropped+int64(len(o.head)-len(head)), o.tail)
}
