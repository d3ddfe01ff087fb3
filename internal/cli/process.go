package cli

import (
	"context"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Process runs brunt as this process, and exits. The first signal interrupts
// the command, which saves what it has; a second one kills it.
func Process() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), endings...)
	// Some supervisors, such as timeout(1), signal both a process and its group. That counts as one signal.
	const sameSignalWithin = 200 * time.Millisecond
	context.AfterFunc(ctx, func() { time.AfterFunc(sameSignalWithin, restore) })
	// With this, a closed stdout or stderr is an error to handle, not a death in mid-run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	log.SetOutput(io.Discard) // net/http logs there when a port that we try is not HTTP/1
	os.Exit(Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
