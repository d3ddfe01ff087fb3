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
	if o.tail = append(o.tail, line...); len(o.tail) > 2*keptTail {
		o.cutTail()
	}
}

// cutTail cuts at a line's end where it can: half a secret could not be redacted.
func (o *output) cutTail() {
	if cut := len(o.tail) - keptTail; cut > 0 {
		cut += bytes.IndexByte(o.tail[cut:], '\n') + 1
		o.tail, o.dropped = append(o.tail[:0], o.tail[cut:]...), o.dropped+int64(cut)
	}
}

func (o *output) text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cutTail(); o.dropped > 0 {
		return fmt.Sprintf("%s[%d bytes left out]\n%s", o.head, o.dropped, o.tail)
	}
	return string(o.head) + string(o.tail)
}
