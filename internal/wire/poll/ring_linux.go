package poll

import (
	"errors"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These values and the three structures below come from Linux's io_uring.h.
const (
	opSend = 26
	opRecv = 27

	setupSubmitAll = 1 << 7
	// setupNoArray came with Linux 6.6, so older kernels refuse the ring.
	setupNoArray   = 1 << 16
	enterGetEvents = 1

	ringsOffset       = 0
	submissionsOffset = 0x10000000
)

type ringParameters struct {
	submissionEntries, completionEntries uint32
	flags                                uint32
	_                                    [7]uint32
	submission                           struct {
		head, tail uint32
		_          [8]uint32
	}
	completion struct {
		head, tail uint32
		_          [3]uint32
		entries    uint32
		_          [4]uint32
	}
}

type submission struct {
	opcode   uint8
	_        [3]uint8
	socket   Socket
	_        uint64
	address  uint64
	length   uint32
	flags    uint32
	userData uint64
	_        [3]uint64
}

type completion struct {
	userData uint64
	result   int32
	_        uint32
}

// ring is an io_uring that is used only for non-blocking transfers. Nothing is in flight between calls of run, so
// the kernel never holds a buffer or a socket of ours.
type ring struct {
	fd       int
	mappings [][]byte

	submissions                    *[MaxBatch]submission
	completions                    *[2 * MaxBatch]completion
	submissionTail                 *atomic.Uint32
	completionHead, completionTail *atomic.Uint32
}

var errFiltered = errors.New("a seccomp filter is in force")

// newRing fails where io_uring is missing or forbidden.
func newRing() (*ring, error) {
	// A filter may kill the process for a call that it does not allow, so even trying is unsafe.
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != 0 {
		return nil, errFiltered
	}
	parameters := ringParameters{flags: setupSubmitAll | setupNoArray}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, MaxBatch, uintptr(unsafe.Pointer(&parameters)), 0)
	if errno != 0 {
		return nil, errno
	}
	r := &ring{fd: int(fd)}
	rings, ringsErr := r.mmap(ringsOffset, uintptr(parameters.completion.entries)+unsafe.Sizeof(*r.completions))
	submissions, submissionsErr := r.mmap(submissionsOffset, unsafe.Sizeof(*r.submissions))
	if err := errors.Join(ringsErr, submissionsErr); err != nil {
		r.close()
		return nil, err
	}
	r.submissions = (*[MaxBatch]submission)(submissions)
	r.completions = (*[2 * MaxBatch]completion)(unsafe.Add(rings, parameters.completion.entries))
	r.submissionTail = (*atomic.Uint32)(unsafe.Add(rings, parameters.submission.tail))
	r.completionHead = (*atomic.Uint32)(unsafe.Add(rings, parameters.completion.head))
	r.completionTail = (*atomic.Uint32)(unsafe.Add(rings, parameters.completion.tail))
	return r, nil
}

func (r *ring) mmap(offset int64, length uintptr) (unsafe.Pointer, error) {
	mapping, err := unix.Mmap(r.fd, offset, int(length), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	r.mappings = append(r.mappings, mapping)
	return unsafe.Pointer(&mapping[0]), nil
}

// run makes the transfers, and returns how many of them the kernel took. After fewer than all, close the ring.
func (r *ring) run(transfers []Transfer) (taken int) {
	tail := r.submissionTail.Load()
	for i := range transfers {
		t := &transfers[i]
		r.submissions[tail%MaxBatch] = submission{
			opcode:   t.opcode,
			socket:   t.socket,
			address:  uint64(uintptr(unsafe.Pointer(unsafe.SliceData(t.buffer)))),
			length:   uint32(len(t.buffer)),
			flags:    unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL,
			userData: uint64(i),
		}
		tail++
	}
	r.submissionTail.Store(tail)
	count := uintptr(len(transfers))
	submitted, _, errno := syscall.RawSyscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), count, 0, 0, 0, 0)
	if errno != 0 {
		return 0
	}
	r.collect(transfers[:submitted])
	return int(submitted)
}

// collect stores the result of each submitted transfer.
func (r *ring) collect(transfers []Transfer) {
	head := r.completionHead.Load()
	count := uint32(len(transfers))
	// With MSG_DONTWAIT the results are there at once, but the interface does not promise that.
	for r.completionTail.Load()-head < count {
		unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), 0, uintptr(count), enterGetEvents, 0, 0)
	}
	for range count {
		c := &r.completions[head%(2*MaxBatch)]
		if t := &transfers[c.userData]; c.result < 0 {
			t.Errno = syscall.Errno(-c.result)
		} else {
			t.N = int(c.result)
		}
		head++
	}
	r.completionHead.Store(head)
}

func (r *ring) close() {
	for _, mapping := range r.mappings {
		unix.Munmap(mapping)
	}
	unix.Close(r.fd)
}
