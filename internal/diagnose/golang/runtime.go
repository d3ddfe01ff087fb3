package golang

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Kind is a way for a goroutine to spend time.
type Kind string

// The kinds of time, which are the rows of a time budget.
const (
	Running  Kind = "running"
	GC       Kind = "gc"
	Runnable Kind = "runnable"
	Lock     Kind = "lock"
	Channel  Kind = "channel"
	Pool     Kind = "pool"
	Network  Kind = "network"
	Syscall  Kind = "syscall"
	Sleep    Kind = "sleep"
)

// OnCPU reports whether the time is spent on a processor, or waiting for one.
func (k Kind) OnCPU() bool { return k == Running || k == Runnable || k == GC }

// What the runtime and the standard library are doing.
var (
	// Collector is the garbage collector's marking and sweeping.
	Collector = NewSet(
		"runtime gcBgMarkWorker gcAssistAlloc bgsweep bgscavenge gcStart GC deductSweepCredit",
		"runtime/debug FreeOSMemory",
	)
	// IdleMarking only fills a processor that nothing else wanted.
	IdleMarking = NewSet("runtime gcDrainMarkWorkerIdle")
	// ForcedCollection is a call that asks for a collection.
	ForcedCollection = NewSet("runtime GC", "runtime/debug FreeOSMemory")
	// Allocation is getting and filling new memory.
	Allocation = NewSet(
		"runtime mallocgc* growslice makeslice* concatstring* newobject slicebytetostring stringtoslicebyte",
		"runtime gcWriteBarrier* wbBufFlush*",
		"bytes (*Buffer).grow growSlice", "strings (*Builder).grow", "internal/runtime/maps (*table).grow",
	)
	// Scheduler is putting threads to sleep and waking them, which a busy service does less of.
	Scheduler = NewSet("runtime schedule sysmon wakep")
	// SystemCall is a call into the kernel.
	SystemCall = NewSet("syscall", "internal/runtime/syscall/...", "runtime/internal/syscall", "golang.org/x/sys/unix")
	// Fsync is a wait for the disk to have what was written.
	Fsync = NewSet("os (*File).Sync", "syscall Fsync Fdatasync", "golang.org/x/sys/unix Fsync Fdatasync")
	// FileIO is work on files, which includes pipes.
	FileIO = NewSet("os")
	// SocketIO is work on sockets through package net.
	SocketIO = NewSet("net (*conn).* (*netFD).*")
	// Connect is the system call that opens a connection.
	Connect = NewSet("syscall connect")
	// Close is the system call that closes a descriptor.
	Close = NewSet("syscall Close")
	// Open is a system call that makes a descriptor.
	Open = NewSet("syscall open* socket* pipe*")
	// Handshake is a TLS handshake, on either side.
	Handshake = NewSet("crypto/tls (*Conn).handshakeContext")
	// Unlock is the release of a mutex.
	Unlock = NewSet(
		"sync (*Mutex).Unlock (*Mutex).unlockSlow (*RWMutex).Unlock (*RWMutex).RUnlock (*RWMutex).rUnlockSlow",
		"internal/sync (*Mutex).Unlock (*Mutex).unlockSlow", "internal/poll (*fdMutex).rwunlock",
	)
	// ReadLock is the shared side of a sync.RWMutex.
	ReadLock = NewSet("sync (*RWMutex).RLock (*RWMutex).RUnlock")
	// Mutex is any method of a mutex.
	Mutex = NewSet("sync (*Mutex).* (*RWMutex).*", "internal/sync (*Mutex).*")
	// Condition is any method of a sync.Cond.
	Condition = NewSet("sync (*Cond).*")
	// RateLimiter makes a request wait its turn, with no other goroutine to wake it.
	RateLimiter = NewSet("golang.org/x/time/rate", "go.uber.org/ratelimit", "github.com/juju/ratelimit")
	// SharedResult is a wait for the result of a call that another request is making.
	SharedResult = NewSet("golang.org/x/sync/singleflight", "internal/singleflight")
	// Semaphore is a wait for one of a limited number of slots.
	Semaphore = NewSet(
		"runtime chansend*", "golang.org/x/sync/semaphore (*Weighted).*",
		"golang.org/x/net/netutil (*limitListener).acquire",
	)

	waitsForCollector = NewSet("runtime mallocgc* gcStart gcAssist* gcMark* GC", "sync (*Pool).*")
	waitsForLock      = Union(Mutex, NewSet("internal/poll (*fdMutex).* runtime_Semacquire"))
	waitsForNetwork   = NewSet("internal/poll runtime_pollWait")
	sleeps            = NewSet("time Sleep")
	descriptorIO      = NewSet("internal/poll (*FD).*")
	fileMethods       = NewSet("os (*File).*")
	unixPoll          = NewSet("golang.org/x/sys/unix Poll")
	primitives        = NewSet("runtime", "sync", "internal/sync")

	// goroutineWrappers begin goroutines whose real work is a function that they are given.
	goroutineWrappers = NewSet(
		"runtime goexit", "sync (*WaitGroup).Go", "golang.org/x/sync/errgroup", "github.com/sourcegraph/conc/...",
		"github.com/oklog/run", "runtime/pprof Do", "runtime/trace WithRegion",
	)

	observers = NewSet(
		"runtime/pprof (*profileBuilder).* (*Profile).* profileWriter write* StopCPUProfile",
		"runtime/trace Start Stop Log (*traceMultiplexer).* (*FlightRecorder).*",
		"runtime ReadTrace StartTrace StopTrace traceAdvance traceStartReadCPU traceReadCPU traceLocker.* traceStack",
		"runtime traceAcquire* traceRelease traceWriter.* traceEventWriter.* (*traceAdvancerState).* (*traceMap).*",
	)
)

// KindOf goes by the stack as well as the reason, since a wait that began before the trace has no reason.
func KindOf(state evidence.State, reason string, stack evidence.Stack) Kind {
	switch state {
	case evidence.Running:
		return Running
	case evidence.Assisting:
		return GC
	case evidence.Runnable:
		return Runnable
	case evidence.InSyscall:
		return Syscall
	}
	inner := stack
	if i := CallerIndex(stack); i >= 0 {
		inner = stack[:i+1]
	}
	switch {
	case reason == "preempted":
		return Runnable
	case strings.Contains(reason, "GC") || waitsForCollector.In(inner):
		return GC
	case reason == "network" || waitsForNetwork.In(inner):
		return Network
	case reason == "sleep" || sleeps.In(inner):
		return Sleep
	case waitsForLock.In(inner) && !Condition.In(inner):
		return Lock
	}
	return Channel
}

// CallerIndex returns the place of the frame that called into the runtime or package sync, or -1.
func CallerIndex(stack evidence.Stack) int {
	return slices.IndexFunc(stack, func(frame evidence.Frame) bool {
		return !primitives.Has(frame.Func) && !strings.Contains(frame.Func, ".deferwrap")
	})
}

// RootOf returns the function that a stack's goroutine was started to run. final is false if the stack shows only a
// wrapper, such as errgroup's, so that a deeper stack of the same goroutine would tell more.
func RootOf(stack evidence.Stack) (root string, final bool) {
	for _, frame := range slices.Backward(stack) {
		if !goroutineWrappers.Has(frame.Func) && !strings.Contains(frame.Func, ".gowrap") {
			return frame.Func, true
		}
	}
	if len(stack) == 0 {
		return "", false
	}
	return stack[len(stack)-1].Func, false
}

// IsObserver reports whether the stack is the cost of brunt's own observing.
func IsObserver(stack evidence.Stack) bool {
	return observers.In(stack) || ServesObserver(stack) || len(stack) > 0 && isHookWork(stack)
}

// ServesObserver reports whether the stack is within a page of net/http/pprof's or of the probe's.
func ServesObserver(stack evidence.Stack) bool {
	inProbe := func(frame evidence.Frame) bool { return isProbePage(frame.Func) }
	return pprofPages.In(stack) || slices.ContainsFunc(stack, inProbe)
}

var pprofPages = NewSet("net/http/pprof")

func isProbePage(function string) bool {
	if !strings.Contains(function, "probe.(*pages).") && !strings.Contains(function, "probe.(*hookedPages).") {
		return false
	}
	path := Package(function)
	return strings.HasSuffix(path, "/bruntprobe") || strings.HasSuffix(path, "brunt/kit/probe")
}

// isHook reports whether the function is in the package that --build adds to the standard library.
func isHook(function string) bool {
	return strings.HasPrefix(function, "brunthook.") || strings.Contains(function, "/brunthook.")
}

// isHookWork reports whether a hook is running, and not code that it wraps.
func isHookWork(stack evidence.Stack) bool {
	i := slices.IndexFunc(stack, func(frame evidence.Frame) bool { return isHook(frame.Func) })
	return i >= 0 && !SocketIO.In(stack[:i]) && !handlers.In(stack[:i]) && ClientOf(stack[:i]) == nil
}

// WithoutHook returns the stack of a hook's event without the frames that logged it.
func WithoutHook(stack evidence.Stack) evidence.Stack {
	for len(stack) > 0 && (isHook(stack[0].Func) || Package(stack[0].Func) == "runtime/trace") {
		stack = stack[1:]
	}
	return stack
}

// IsSocketWrite takes any write that is not a file's, since some servers make the system call themselves.
func IsSocketWrite(stack evidence.Stack) bool {
	return leafNamed(stack, "write", "send") && !fileMethods.In(stack)
}

// IsSocketRead is the counterpart of IsSocketWrite.
func IsSocketRead(stack evidence.Stack) bool {
	return leafNamed(stack, "read", "recv") && !fileMethods.In(stack)
}

// IsDescriptorIO reports whether the stack is reading or writing through the runtime's poller.
func IsDescriptorIO(stack evidence.Stack) bool { return descriptorIO.In(stack) }

// IsPolling reports whether the stack is an event loop's wait for something to do.
func IsPolling(stack evidence.Stack) bool {
	const depth = 3
	leaves := stack[:min(len(stack), depth)]
	return leafNamed(leaves, "epollwait", "kevent") || unixPoll.In(leaves)
}

// leafNamed reports whether one of the innermost functions has a name that starts with one of the lower-case words.
func leafNamed(stack evidence.Stack, words ...string) bool {
	const depth = 4
	for _, frame := range stack[:min(len(stack), depth)] {
		name := frame.Func[strings.LastIndexByte(frame.Func, '.')+1:]
		for _, word := range words {
			if len(name) >= len(word) && strings.EqualFold(name[:len(word)], word) {
				return true
			}
		}
	}
	return false
}

// StarterIndex returns the place of the frame that started a goroutine, past wrappers such as errgroup's, or -1.
func StarterIndex(spawn evidence.Stack) int {
	return slices.IndexFunc(spawn, func(frame evidence.Frame) bool { return !goroutineWrappers.Has(frame.Func) })
}

var kindDescriptions = map[Kind]string{
	Running: "running", GC: "collecting garbage", Runnable: "waiting for a CPU", Lock: "waiting for a lock",
	Channel: "waiting for another goroutine", Pool: "waiting for a pooled connection", Network: "waiting on the network",
	Syscall: "in a system call", Sleep: "sleeping",
}

// Describe puts the kind in words: "waiting for a lock".
func (k Kind) Describe() string { return kindDescriptions[k] }
