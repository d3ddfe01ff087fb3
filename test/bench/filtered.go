//go:build linux

package main

import (
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filtered returns a copy of b whose programs run under a seccomp filter, as in most containers. They then do without
// io_uring.
func (b *bench) filtered() *bench {
	copied := *b
	copied.wrapper = []string{"/proc/" + strconv.Itoa(os.Getpid()) + "/exe", "-filtered"}
	return &copied
}

// execFiltered replaces this process with a command, under a filter that allows everything.
func execFiltered(command []string) error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	program := unix.SockFprog{Len: 1, Filter: &allow}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return unix.Exec(command[0], command, os.Environ())
}
