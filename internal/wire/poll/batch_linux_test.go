package poll

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func socketPair(t *testing.T) (near, far Socket) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	near, far = Socket(ends[0]), Socket(ends[1])
	t.Cleanup(near.Close)
	t.Cleanup(far.Close)
	return near, far
}

// withAndWithoutRing runs the test twice alike on a system that has no io_uring.
func withAndWithoutRing(t *testing.T, test func(*testing.T, *Batch)) {
	b := NewBatch()
	t.Run(fmt.Sprint("ring=", b.ring != nil), func(t *testing.T) { test(t, b) })
	b.Close()
	t.Run("closed", func(t *testing.T) { test(t, b) })
}

func TestBatchKeepsEachSocketsBytesApart(t *testing.T) {
	withAndWithoutRing(t, func(t *testing.T, b *Batch) {
		var near, far [MaxBatch]Socket
		for i := range near {
			near[i], far[i] = socketPair(t)
		}
		// Batches of every size take both queues around several times.
		for size := range MaxBatch + 1 {
			buffers := make([][]byte, size)
			for i := range size {
				b.Send(near[i], fmt.Append(nil, size, "/", i))
			}
			b.Run()
			for i := range size {
				buffers[i] = make([]byte, 16)
				b.Recv(far[i], buffers[i])
			}
			results := b.Run()
			if len(results) != size {
				t.Fatalf("%d results of %d transfers", len(results), size)
			}
			for i, result := range results {
				if got, want := string(buffers[i][:result.N]), fmt.Sprint(size, "/", i); got != want {
					t.Fatalf("got %q (%v), want %q", got, result.Errno, want)
				}
			}
		}
	})
}

func TestBatchNeverWaitsAndReportsEachFailure(t *testing.T) {
	withAndWithoutRing(t, func(t *testing.T, b *Batch) {
		silent, _ := socketPair(t)
		unread, _ := socketPair(t)
		ended, peer := socketPair(t)
		unix.Shutdown(int(peer), unix.SHUT_RDWR)
		large := make([]byte, 16<<20)
		b.Recv(silent, large)
		b.Send(unread, large)
		b.Send(unread, large)
		b.Recv(ended, large)
		b.Send(ended, large)
		b.Send(-1, large)
		results := b.Run()
		for i, want := range []unix.Errno{unix.EAGAIN, 0, unix.EAGAIN, 0, unix.EPIPE, unix.EBADF} {
			isShortSend := i == 1
			if got := results[i]; got.Errno != want || (got.N > 0) != isShortSend || got.N == len(large) {
				t.Errorf("transfer %d: %d bytes, %v; want %v", i, got.N, got.Errno, want)
			}
		}
	})
}

func TestBatchOutlivesABrokenRing(t *testing.T) {
	b := NewBatch()
	defer b.Close()
	near, far := socketPair(t)
	if b.ring != nil {
		unix.Dup3(int(near), b.ring.fd, unix.O_CLOEXEC)
	}
	b.Send(near, []byte("a"))
	b.Send(near, []byte("b"))
	b.Run()
	got := make([]byte, 8)
	if n, _ := far.Recv(got); string(got[:n]) != "ab" || b.ring != nil {
		t.Errorf("got %q, with ring %v", got[:n], b.ring)
	}
}

// systemd's SystemCallFilter, for one, kills a process that makes a forbidden call.
func TestBatchSurvivesAFilterThatKills(t *testing.T) {
	if os.Getenv("FILTERED") == "" {
		child := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), "FILTERED=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_IO_URING_SETUP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatal(errno)
	}
	if NewBatch().ring != nil {
		t.Error("there is a ring")
	}
}
