package poll

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Event says that a socket's state changed. Sockets are edge-triggered, so it
// is not said again until the next change.
type Event unix.EpollEvent

// Socket is the one that changed.
func (e Event) Socket() Socket { return Socket(e.Fd) }

// Tag is the value given to Add, which tells a reused descriptor from its
// previous owner.
func (e Event) Tag() int32 { return e.Pad }

// Readable reports whether a read will return data, the end, or an error.
func (e Event) Readable() bool { return e.Events&unix.EPOLLIN != 0 || e.HungUp() }

// Writable reports whether there is room to write.
func (e Event) Writable() bool { return e.Events&unix.EPOLLOUT != 0 }

// HungUp reports whether the peer has closed or the socket has failed.
func (e Event) HungUp() bool {
	return e.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
}

// Epoll waits for sockets, one alarm and wake-ups. Only Wake may be called
// from another goroutine than the one that waits.
type Epoll struct {
	fd, alarm, bell int
	events          [256]Event
}

// New returns an Epoll, which holds three descriptors until Close.
func New() (*Epoll, error) {
	e := new(Epoll)
	var errs [3]error
	e.fd, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	// A timerfd has nanosecond resolution and no slack, and is programmed once
	// per deadline, where a timeout on epoll_wait is programmed on every sleep.
	e.alarm, errs[1] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	e.bell, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	err := errors.Join(errs[:]...)
	if err == nil {
		// Being edge-triggered, neither ever needs to be read.
		err = errors.Join(e.watch(e.alarm, unix.EPOLLIN, 0), e.watch(e.bell, unix.EPOLLIN, 0))
	}
	if err != nil {
		e.Close()
		return nil, os.NewSyscallError("epoll", err)
	}
	return e, nil
}

// NewForSockets returns an Epoll that holds one descriptor. SetAlarm and Wake do nothing on it.
func NewForSockets() (*Epoll, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll", err)
	}
	return &Epoll{fd: fd, alarm: -1, bell: -1}, nil
}

func (e *Epoll) watch(fd int, events uint32, tag int32) error {
	return unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{
		Events: events | unix.EPOLLET,
		Fd:     int32(fd),
		Pad:    tag,
	})
}

// Add watches s until it is closed. Its events carry tag, which must not be
// zero: that marks the alarm and wake-ups.
func (e *Epoll) Add(s Socket, tag int32) error {
	return e.watch(int(s), unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP, tag)
}

// SetAlarm makes Wait return after d, in place of any earlier alarm.
func (e *Epoll) SetAlarm(d time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 1)))}
	unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(e.alarm), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

// Wake makes the current or next Wait return.
func (e *Epoll) Wake() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	unix.Write(e.bell, one[:])
}

// Wait returns the pending events, sleeping until there is one if block is
// set. A signal may end it with none. The slice is valid until the next Wait.
func (e *Epoll) Wait(block bool) []Event {
	var n uintptr
	var errno unix.Errno
	if block {
		const forever = ^uintptr(0)
		n, _, errno = unix.Syscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd),
			uintptr(unsafe.Pointer(&e.events)), uintptr(len(e.events)), forever, 0, 0)
	} else {
		n, _, errno = unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd),
			uintptr(unsafe.Pointer(&e.events)), uintptr(len(e.events)), 0, 0, 0)
	}
	if errno != 0 {
		return nil
	}
	return e.events[:n]
}

// Close releases the descriptors. It does not close the sockets.
func (e *Epoll) Close() {
	for _, fd := range []int{e.fd, e.alarm, e.bell} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

// Pause sleeps for d, which must be well under a millisecond: the thread keeps
// its processor meanwhile. time.Sleep would round that up to a millisecond.
func Pause(d time.Duration) {
	// The default slack would add 50 µs. It belongs to the thread, and goroutines move.
	unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, 1000, 0)
	length := unix.NsecToTimespec(int64(d))
	unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0)
}

// Follow hands each batch of events to handle until that returns false, and then closes e.
// Between batches it waits as a goroutine, so it holds no thread or processor from those that it has woken.
func (e *Epoll) Follow(handle func([]Event) bool) error {
	defer e.Close()
	if err := unix.SetNonblock(e.fd, true); err != nil {
		return err
	}
	file := os.NewFile(uintptr(e.fd), "epoll")
	defer func() {
		file.Close()
		e.fd = -1
	}()
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(uintptr) (done bool) {
		for {
			events := e.Wait(false)
			done = !handle(events)
			if done || len(events) < len(e.events) {
				return done
			}
			runtime.Gosched()
		}
	})
}
