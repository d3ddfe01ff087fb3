package experiment

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Setup is what every experiment needs.
type Setup struct {
	Script      *script.Script
	HTTP2       h2.Options
	Connections int // or in the closed model, users; zero for the default
	Threads     int // zero for the default
	Timeout     time.Duration
	Warmup      time.Duration
	SLO         stats.SLO
	AbortOn     stats.SLO     // from stats.ParseTripwire
	Observe     ObserveConfig // with no Pprof, the target's own origin is tried
	NoObserve   bool
	Launch      Launch
	Reporter    ProgressReporter
	Proxies     *chaos.ProxySet // the script's proxies, running
	Fleet       *fleet.Fleet    // nil to send from this process
	// AllowDegraded counts a response with a Brunt-Degraded header as a success. Faults imply it.
	AllowDegraded bool
	// ReportFailures stores the samples of failed responses and of the service's log, which the terminal always shows.
	ReportFailures bool
	// Checkpoint, if not nil, is given the run now and then before it is finished, in case this process is killed.
	Checkpoint func(*store.Run)
}

// InputError is a mistake in what the user asked for, which showed only once the work had begun.
type InputError struct{ error }

// Defaults for Setup.Connections.
const (
	ClosedConnections = 10
	OpenConnections   = 10_000
	// streamsWithinCap lets the server say how many it takes, when the user has capped the connections.
	streamsWithinCap = 1000
)

func targetOf(s *script.Script) store.Target {
	r := s.Request
	t := store.Target{
		URL:       s.Shown,
		Headers:   r.ShownHeaders(),
		BodyBytes: len(r.Body),
		HTTP2:     r.HTTP2,
		File:      s.File,
		Digest:    s.Digest,
	}
	if s.File == "" {
		t.Method = r.EffectiveMethod()
	}
	return t
}

// generators is how many processes send the load.
func (s *Setup) generators() int {
	if s.Fleet == nil {
		return 1
	}
	return len(s.Fleet.Workers())
}

// connectionRoom is how many connections may be open in all. Workers get equal shares, so the tightest one decides.
func (s *Setup) connectionRoom() int {
	if s.Fleet == nil {
		return load.DescriptorRoom(max(s.Threads, 1))
	}
	return min(s.tightestWorker().Room*s.generators(), load.MaxConnections)
}

func (s *Setup) tightestWorker() fleet.Presence {
	return slices.MinFunc(s.Fleet.Workers(), func(a, b fleet.Presence) int { return cmp.Compare(a.Room, b.Room) })
}

// explainRoom says what limits the connections, and how to allow more.
func (s *Setup) explainRoom() string {
	if s.Fleet == nil {
		return "brunt may open no more files; raise `ulimit -n` to go higher"
	}
	w := s.tightestWorker()
	return fmt.Sprintf("the worker %s may open only %d connections, and all have equal shares; raise its `ulimit -n`",
		w.Name, w.Room)
}

// shareEvenly keeps any worker from having fewer connections or users for as many starts and rows.
func (s *Setup) shareEvenly(log *Log) error {
	asked, workers := s.Connections, s.generators()
	if asked > 0 && asked < workers {
		return InputError{fmt.Errorf("-c %d is for all workers together, and leaves some of the %d with none",
			asked, workers)}
	}
	s.Connections -= asked % workers
	if s.Connections != asked {
		log.warn(store.Routine, "-c %d was taken as %d, so that the %d workers have equal shares",
			asked, s.Connections, workers)
	}
	return nil
}

// chooseThreads fills in the default. serviceCores is those that a service of ours is pinned to.
func (s *Setup) chooseThreads(rate float64, local bool, serviceCores []int) {
	// A worker knows its own cores.
	if s.Threads != 0 || s.Fleet != nil {
		return
	}
	cores := runtime.NumCPU()
	if serviceCores != nil {
		cores -= len(serviceCores)
	} else if local {
		cores /= 2
	}
	s.Threads = load.UsualLoops(cores, rate)
}

// chooseConnections fills in the default connections and streams. It returns the users of the closed model.
func (s *Setup) chooseConnections(rate float64, log *Log) (users int) {
	limit, room, usual := load.DescriptorLimit(), s.connectionRoom(), OpenConnections*s.generators()
	users = cmp.Or(s.Connections, ClosedConnections*s.generators())
	// A user of the closed model has one stream of one connection, unless it is told otherwise or takes steps at once.
	switch {
	case rate == 0 && s.Script.Unit == script.Flows:
		s.Threads = min(s.Threads, users)
		s.Connections = max(users, min(usual, room))
	case rate == 0:
		s.HTTP2.Streams = cmp.Or(s.HTTP2.Streams, 1)
	case s.Connections > 0:
		s.HTTP2.Streams = cmp.Or(s.HTTP2.Streams, streamsWithinCap)
	}
	switch {
	case s.Connections > room && s.Fleet != nil:
		log.warn(store.Doubt, "-c %d is too many: %s", s.Connections, s.explainRoom())
	case s.Connections > room:
		log.warn(store.Doubt, "-c %d needs more file descriptors than this process may open (%d); raise `ulimit -n`",
			s.Connections, limit)
	case s.Connections > 0:
	case rate > 0:
		s.Connections = min(usual, room)
		if room < OpenConnections/20 && s.Fleet == nil {
			log.warn(store.Doubt, "this process may open only %d files, which caps connections at %d; raise `ulimit -n` before -c", limit, room)
		}
	default:
		s.Connections = users
	}
	s.Threads = min(s.Threads, s.Connections)
	return users
}
