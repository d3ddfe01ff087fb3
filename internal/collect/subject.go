// Package collect looks inside a running service, and reduces what it sees to an evidence.Observation. It records what
// happened, and package diagnose says what that means.
//
// A Subject is the ways to see one process. Each way is a package beneath this one. Those that give counters implement
// snapshot.Source, and are polled. Database servers implement database.Server. Package pprof fetches profiles and the
// execution trace, which package trace reads. A Recording gathers all of it around one load, keeps it as files, and
// parses nothing until the load is over.
package collect

import (
	"context"
	"errors"
	"fmt"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/gctrace"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/collect/prometheus"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/internal/collect/probe"
)

// Subject is the ways to see one process. Any may be missing.
type Subject struct {
	Pprof   *pprof.Client
	Metrics *prometheus.Page
	PID     int // the id of a process on this machine
	GCTrace gctrace.Source
	// Databases has the servers that the process calls.
	Databases []*database.Source
}

// Visible reports whether there is any way to see the process.
func (s Subject) Visible() bool {
	return s.Pprof != nil || s.Metrics != nil || s.PID != 0 || s.Databases != nil
}

// String tells the process from others.
func (s Subject) String() string {
	switch {
	case s.Pprof != nil:
		return s.Pprof.Host()
	case s.Metrics != nil:
		return s.Metrics.Host()
	case s.PID == 0 && s.Databases != nil:
		return s.Databases[0].String()
	}
	return fmt.Sprint("process ", s.PID)
}

func (s Subject) fetches() (n int64) {
	if s.Pprof != nil {
		n += s.Pprof.Fetches()
	}
	if s.Metrics != nil {
		n += s.Metrics.Fetches()
	}
	return n
}

// errOutOfDescriptors is the reason for not fetching a page of a process that could not accept the connection.
var errOutOfDescriptors = errors.New("the service has no file descriptor left to accept a connection with")

// isOutOfDescriptors is known only for a process on this machine.
func (s Subject) isOutOfDescriptors() bool {
	return s.PID != 0 && proc.Process(s.PID).IsOutOfDescriptors()
}

// sources lists the subject's from the least exact to the most.
func (s Subject) sources() []snapshot.Source {
	if s.isOutOfDescriptors() {
		s.Metrics, s.Pprof = nil, nil
	}
	var sources []snapshot.Source
	if s.Metrics != nil {
		sources = append(sources, s.Metrics)
	}
	if s.GCTrace != nil {
		sources = append(sources, s.GCTrace)
	}
	if client := probe.Behind(s.Pprof); client != nil {
		sources = append(sources, client)
	}
	if s.PID != 0 {
		sources = append(sources, proc.Process(s.PID))
	}
	return sources
}

// poll takes each figure from the best source that has it. A source that fails leaves the others' figures in place.
func (s Subject) poll(ctx context.Context) (snapshot.Snapshot, error) {
	var now snapshot.Snapshot
	var problems []error
	for _, source := range s.sources() {
		problems = append(problems, source.Poll(ctx, &now))
	}
	return now, errors.Join(problems...)
}

// Remember returns a function that reports whether the process has restarted
// since now. Plain pprof can't tell.
func (s Subject) Remember(ctx context.Context) (restarted func(context.Context) bool) {
	then, _ := s.poll(ctx)
	return func(ctx context.Context) bool {
		now, _ := s.poll(ctx)
		return !then.SameProcess(now)
	}
}
