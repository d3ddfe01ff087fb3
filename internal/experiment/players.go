package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// player sends a session's load, from this process or from workers.
type player interface {
	Play(context.Context, load.Plan, script.Cue, func(*load.Progress) bool) (*load.Result, []script.Exchange)
	Forget()
	Trim(keep int)
	Idle() int
	Close()
}

func (s *session) openPlayer(ctx context.Context, rate float64) (err error) {
	sizes := script.Sizes{Loops: s.Threads, Connections: s.Connections, HTTP2: s.HTTP2, Timeout: s.Timeout}
	var theirs bool
	if s.Fleet != nil {
		s.engine, err = s.Fleet.Open(ctx, s.Script, sizes, rate)
		_, theirs = errors.AsType[fleet.Mistake](err)
	} else {
		s.engine, err = s.Script.NewPlayer(ctx, sizes)
		_, unreachable := errors.AsType[script.Unreachable](err)
		theirs = err != nil && !unreachable
	}
	if theirs {
		return InputError{err}
	}
	return err
}

// room is how many connections may be open in all. They are dealt out evenly, so the tightest worker decides.
func (s Setup) room() int {
	if s.Fleet == nil {
		return load.DescriptorRoom(max(s.Threads, 1))
	}
	return min(s.tightest().Room*s.generators(), load.MaxConnections)
}

func (s Setup) tightest() fleet.Presence {
	return slices.MinFunc(s.Fleet.Workers(), func(a, b fleet.Presence) int { return cmp.Compare(a.Room, b.Room) })
}

// cramped says who decides the room, and how to widen it.
func (s Setup) cramped() string {
	if s.Fleet == nil {
		return "brunt may open no more files; raise `ulimit -n` to go higher"
	}
	w := s.tightest()
	return fmt.Sprintf("the worker %s may open only %d connections, and all have equal shares; raise its `ulimit -n`", w.Name, w.Room)
}

// blameTightest makes a worker's want of descriptors a limit of that worker's.
func (s *session) blameTightest(result *load.Result) {
	if limit, _ := result.Limit(s.SLO); s.Fleet == nil || limit != load.ByConnections || s.Connections < s.room() {
		return
	}
	w := s.tightest()
	for i, m := range result.Members {
		if m.Name == w.Name {
			result.Members[i].Strain = fmt.Sprintf("it may open only %d connections, and all have equal shares; raise its `ulimit -n`", w.Room)
		}
	}
}

// shareEvenly keeps any worker from having fewer connections or users for as many starts and rows.
func (s *session) shareEvenly() error {
	asked, n := s.Connections, s.generators()
	if asked > 0 && asked < n {
		return InputError{fmt.Errorf("-c %d is for all workers together, and leaves some of the %d with none", asked, n)}
	} else if s.Connections -= asked % n; s.Connections != asked {
		s.warn(fmt.Sprintf("-c %d was taken as %d, so that the %d workers have equal shares", asked, s.Connections, n))
	}
	return nil
}

func (s Setup) generators() int {
	if s.Fleet == nil {
		return 1
	}
	return len(s.Fleet.Workers())
}

// sendsFromHere reports whether any of the load comes from this machine.
func (s *session) sendsFromHere() bool {
	if s.Fleet == nil {
		return true
	}
	machine, _ := os.Hostname()
	workers := s.Fleet.Workers()
	host := s.Script.Request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if far := slices.IndexFunc(workers, func(w fleet.Presence) bool { return w.Machine != machine }); far >= 0 && (address.IsLoopback() || strings.EqualFold(host, "localhost")) {
		s.warn(fmt.Sprintf("to the worker %s, %s is its own machine and not this one", workers[far].Name, host))
	}
	return slices.ContainsFunc(workers, func(w fleet.Presence) bool { return w.Machine == machine })
}

// checkpoint keeps what workers have measured, in case this process is killed. It takes little of a long run's time.
func (s *session) checkpoint(p *load.Progress) {
	const every = 2 * time.Second
	if s.Checkpoint == nil || p.SoFar == nil || p.Elapsed < time.Second || time.Now().Before(s.nextCheckpoint) {
		return
	}
	began, partial := time.Now(), *s.run
	partial.SetLoad(p.SoFar())
	partial.Stopped, partial.Files = store.Unfinished, nil
	s.Checkpoint(&partial)
	s.nextCheckpoint = time.Now().Add(max(every, 50*time.Since(began)))
}
