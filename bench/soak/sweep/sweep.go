//go:build linux

// Package sweep lets the soak see what a process holds, apart from its garbage. Left alone, the live heap is as of the
// last collection, which tends to fall in a fault, and RSS has whatever pages the runtime has not yet given back.
package sweep

import (
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// Signal asks a process that called OnSignal to collect its garbage and give back its free pages.
const Signal = syscall.SIGUSR1

// OnSignal has this process answer Signal from now on.
func OnSignal() {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, Signal)
	go func() {
		for range asked {
			debug.FreeOSMemory()
		}
	}()
}
