// Package target builds, starts and stops the service under test.
//
// Build runs go build with an overlay that adds the probe and the hooks, so none of the user's files changes. Export
// copies a git revision aside for that. Start runs a Command in a process group of its own and, if it has Limits, in a
// cgroup. It keeps the start and the end of the output. On Unix, a guard process ends the service even if brunt is
// killed.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/gctrace"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"
)

// stopGrace is how long a service has to end by itself before it is killed.
const stopGrace = 3 * time.Second

// Command is how to start a service.
type Command struct {
	Args   []string // the program and its arguments; no shell sees them
	Env    []string // added to ours
	Limits Limits
	// Unpinned leaves the cores unsplit, for a service that is not the target.
	Unpinned bool

	scratch      string // a temporary folder of ours, to remove if we are killed
	spareDaemons bool   // what leaves the process group is not ours to end
}

// Service is a running command and everything that it starts.
type Service struct {
	// Cores is those that it was pinned to, with this process on the others, or
	// nil if there were too few to split.
	Cores []int

	command *exec.Cmd
	group   *group
	cgroup  cgroup
	output  *output
	drained chan struct{}
	ended   chan struct{}
	kills   uint64 // by the kernel's OOM killer, before it started
	stop    sync.Once
}

// Start starts the command in a process group of its own, which cannot outlive
// this process. On Linux, neither can descendants that leave the group, and a command that
// succeeds counts as running for as long as they do. Call Stop when done.
func Start(c Command) (*Service, error) {
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return nil, fmt.Errorf("the service could not be started: %w", err)
	}
	limited, err := newCgroup(c.Limits)
	if err != nil {
		return nil, err
	}
	c.Args = limited.enter(c.Args)
	reader, writer, err := os.Pipe()
	if err != nil {
		limited.remove()
		return nil, err
	}
	defer writer.Close()
	s := &Service{
		command: exec.Command(c.Args[0], c.Args[1:]...),
		cgroup:  limited,
		output:  new(output),
		drained: make(chan struct{}),
		ended:   make(chan struct{}),
		kills:   oomKills(),
	}
	s.command.Stdout, s.command.Stderr = writer, writer
	s.command.Env = append(os.Environ(), c.Env...)
	s.command.Env = append(s.command.Env, withGCTrace(s.command.Env))
	start := func() (err error) {
		s.group, err = startGroup(s.command, c, limited.dirs)
		return err
	}
	if c.Unpinned {
		err = start()
	} else {
		s.Cores, err = onItsOwnCores(start)
	}
	if err != nil {
		reader.Close()
		limited.remove()
		return nil, fmt.Errorf("the service could not be started: %w", err)
	}
	// A service that fills its pipe stops, and we would be its bottleneck.
	go func() {
		defer close(s.drained)
		defer reader.Close()
		s.output.drain(reader)
	}()
	go func() {
		defer close(s.ended)
		if s.command.Wait() == nil {
			s.group.awaitDaemons()
		}
	}()
	return s, nil
}

// withGCTrace is the environment's GODEBUG with our setting first, so that the user's wins.
func withGCTrace(environment []string) string {
	theirs := ""
	for _, setting := range environment {
		if value, found := strings.CutPrefix(setting, "GODEBUG="); found {
			theirs = value
		}
	}
	return strings.TrimSuffix("GODEBUG=gctrace=1,"+theirs, ",")
}

// Death says how the command ended, or is empty while it runs.
func (s *Service) Death() string {
	select {
	case <-s.ended:
	default:
		return ""
	}
	state := s.command.ProcessState
	if s.cgroup.outOfMemory() {
		return "was killed for going over its memory limit"
	}
	// A wrapper such as `go run` or a shell turns its child's signal into a status.
	if !state.Success() && oomKills() > s.kills {
		return "was killed, and the kernel's out-of-memory killer ran meanwhile (" + state.String() + ")"
	}
	if state.Exited() {
		return fmt.Sprintf("exited with status %d", state.ExitCode())
	}
	return "ended on " + state.String()
}

// Await calls answers until it reports true. It fails if the command ends first.
func (s *Service) Await(ctx context.Context, within time.Duration, answers func(context.Context) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, within,
		fmt.Errorf("the service did not answer within %s; check that it listens where the URL points", within))
	defer cancel()
	for !answers(ctx) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.ended:
			if s.command.ProcessState.Success() {
				return errors.New("the service " + s.Death() + " before it answered; it must stay in the foreground")
			}
			return errors.New("the service " + s.Death() + " before it answered")
		}
	}
	return nil
}

// Run runs a command to its end, and then ends whatever it left running in its process group.
// It spares daemons, since the command may be there to restart one.
func Run(ctx context.Context, c Command, within time.Duration) (output string, err error) {
	c.Unpinned = true
	c.spareDaemons = true
	s, err := Start(c)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	select {
	case <-s.ended:
		if !s.command.ProcessState.Success() {
			err = errors.New("it " + s.Death())
		}
	case <-time.After(within):
		err = fmt.Errorf("it took more than the limit of %s", within)
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.Stop()
	return s.Output(), err
}

// PID is the command's, which is also the id of its process group.
func (s *Service) PID() int { return s.command.Process.Pid }

// Owns reports whether the process is the command's or a descendant of it.
// Only Linux can tell of one that has left the process group.
func (s *Service) Owns(pid int) bool { return s.group.owns(pid) }

// Stop asks the command and its descendants to end, and kills what remains. It may be called again.
func (s *Service) Stop() {
	s.stop.Do(func() {
		deadline := time.Now().Add(stopGrace)
		s.group.terminate(deadline)
		// The pipe closes when the last process that could write to it has gone.
		select {
		case <-s.drained:
		case <-time.After(time.Until(deadline)):
		}
		s.group.kill()
		select {
		case <-s.ended:
		case <-time.After(stopGrace): // a daemon is now another user's, and can't be killed
		}
		s.cgroup.remove()
		select {
		case <-s.drained:
		case <-time.After(stopGrace): // something left the group and holds the pipe
		}
	})
}

// Output is what the service has written so far, without its collector's lines.
// Of more than a mebibyte, the middle is left out.
func (s *Service) Output() string { return s.output.text() }

// Collections is what a Go service's collector has said so far.
func (s *Service) Collections() gctrace.Totals {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	return s.output.collections
}

// Runtime is the part of Collections that a recording compares.
func (s *Service) Runtime() snapshot.Runtime { return s.Collections().Runtime }
