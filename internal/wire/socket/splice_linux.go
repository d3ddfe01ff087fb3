package socket

import (
	"io"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxFill is more than a pipe holds. Pipes keep the kernel's default size, since larger ones cost more CPU.
	maxFill = 1 << 20
	// maxPipes bounds the pipes that exist at once, each of which takes two descriptors.
	maxPipes = 128
)

// Pipe moves bytes from one connection to another without copying them out of the kernel. It is for one goroutine.
type Pipe struct {
	readEnd, writeEnd int
	held              int // bytes that are in it
	home              int // where in idlePipes its user's shard begins
}

var (
	// idlePipes has room for every pipe. It needs no lock, and each shard begins its search at a different place.
	idlePipes [maxPipes]atomic.Pointer[Pipe]
	pipeCount atomic.Int32
)

// NewPipe returns nil if bytes can't be spliced between the two connections, or if no pipe is to be had. The caller
// must then copy them. Release a pipe after use.
func NewPipe(from, to *Conn) *Pipe {
	_, fromIsRaw := from.device.(*raw)
	_, toIsRaw := to.device.(*raw)
	if !fromIsRaw || !toIsRaw {
		return nil
	}
	home := to.Shard() * maxPipes / Shards()
	p := takeIdlePipe(home)
	if p == nil {
		p = openPipe()
	}
	if p != nil {
		p.home = home
	}
	return p
}

func takeIdlePipe(first int) *Pipe {
	for i := range maxPipes {
		slot := &idlePipes[(first+i)%maxPipes]
		if p := slot.Load(); p != nil && slot.CompareAndSwap(p, nil) {
			return p
		}
	}
	return nil
}

func openPipe() *Pipe {
	var ends [2]int
	hasRoom := pipeCount.Add(1) <= maxPipes
	if !hasRoom || unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		pipeCount.Add(-1)
		return nil
	}
	return &Pipe{readEnd: ends[0], writeEnd: ends[1]}
}

// Release keeps an empty pipe for another use. One that still holds bytes is closed, so that nobody else gets them.
func (p *Pipe) Release() {
	if p.held > 0 {
		p.close()
		return
	}
	slot := p.home
	for !idlePipes[slot].CompareAndSwap(nil, p) {
		slot = (slot + 1) % maxPipes
	}
}

func (p *Pipe) close() {
	unix.Close(p.readEnd)
	unix.Close(p.writeEnd)
	pipeCount.Add(-1)
}

// DropIdlePipes gives back the descriptors of the pipes that are not in use.
func DropIdlePipes() {
	for slot := range idlePipes {
		if p := idlePipes[slot].Swap(nil); p != nil {
			p.close()
		}
	}
}

// Fill is the connection's Read, for up to limit bytes and into the pipe, which must be empty.
func (p *Pipe) Fill(from *Conn, limit int64) (int, error) {
	from.mu.Lock()
	defer from.mu.Unlock()
	device := from.device.(*raw)
	for {
		if err := from.await(&from.reading, from.filled, false); err != nil {
			return 0, err
		}
		if device.inbox != nil {
			from.filled = true
			if n, err := p.fillFromInbox(device, limit); err != ErrWouldBlock {
				return n, err
			}
			continue
		}
		n, errno := splice(int(device.socket), p.writeEnd, int(min(limit, maxFill)))
		// A pipe may be full before it has all that there is, so only EAGAIN shows that the socket is empty.
		from.filled = errno != unix.EAGAIN
		switch {
		case errno == unix.EAGAIN:
		case n == 0 && errno == 0:
			return 0, io.EOF
		default:
			p.held = n
			return n, asError("splice", errno)
		}
	}
}

// fillFromInbox copies the bytes that have left the socket already. An empty pipe has room for them all.
func (p *Pipe) fillFromInbox(from *raw, limit int64) (int, error) {
	buffer := make([]byte, min(limit, smallRead))
	n, err := from.receiveFromInbox(buffer)
	if n == 0 {
		return 0, err
	}
	if _, err := unix.Write(p.writeEnd, buffer[:n]); err != nil {
		return 0, err
	}
	p.held = n
	return n, nil
}

// Drain moves some of what the pipe holds to the connection, once that has room. It reports whether the pipe is empty.
func (p *Pipe) Drain(to *Conn) (isEmpty bool, err error) {
	if err := to.Flush(); err != nil {
		return false, err
	}
	device := to.device.(*raw)
	for {
		device.mu.Lock()
		n, errno := splice(p.readEnd, int(device.socket), p.held)
		device.mu.Unlock()
		p.held -= n
		if errno != unix.EAGAIN {
			return p.held == 0, asError("splice", errno)
		}
		if err := to.awaitRoom(); err != nil {
			return false, err
		}
	}
}

func splice(from, to, length int) (int, syscall.Errno) {
	const flags = unix.SPLICE_F_MOVE | unix.SPLICE_F_NONBLOCK
	n, _, errno := syscall.RawSyscall6(unix.SYS_SPLICE, uintptr(from), 0, uintptr(to), 0, uintptr(length), flags)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
