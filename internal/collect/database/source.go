package database

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// sampleInterval is the mean time between two lists of sessions. Each is at a random moment, so that it does not
	// keep step with an even load.
	sampleInterval = 35 * time.Millisecond
	// lockInterval is the least time between two looks at who blocks whom. InnoDB renews that list only after 100 ms in
	// which nobody has read it.
	lockInterval = 120 * time.Millisecond
	// idleWindow is how long a server is watched before any load, to learn what its other clients run.
	idleWindow = 700 * time.Millisecond
	// maxFailedSamples in a row end the sampling of a window.
	maxFailedSamples = 3
)

// Source is a server that the user named. Its methods may be called from any goroutine, and take turns.
type Source struct {
	server Server

	mu    sync.Mutex
	facts Facts
	// idle has the statements that ran before any load, by their sqltext.Key.
	idle map[string]evidence.Statement
}

// NewSource does not connect yet.
func NewSource(server Server) *Source { return &Source{server: server} }

// Protocol is one of evidence's.
func (s *Source) Protocol() string { return s.server.Protocol() }

// Address is a host and a port, or a socket's path.
func (s *Source) Address() string { return s.server.Address() }

// Database is the name of the one that brunt connects to.
func (s *Source) Database() string { return s.server.Database() }

// String is "PostgreSQL at 127.0.0.1:5432".
func (s *Source) String() string {
	return golang.DependencyName(nil, s.Protocol()) + " at " + s.Address()
}

// AddSecrets adds the server's credentials.
func (s *Source) AddSecrets(secrets *redact.Secrets) { s.server.AddSecrets(secrets) }

// Connect checks that the server can be read. It returns a statement to drop each index that a trial has left behind.
func (s *Source) Connect(ctx context.Context) (leftovers []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.facts, err = s.server.Connect(ctx)
	if err == nil {
		_, err = s.server.Counters(ctx, false)
	}
	return s.facts.Leftovers, s.Describe(err)
}

// Describe names the server in an error, and hides its credentials.
func (s *Source) Describe(err error) error {
	if err == nil {
		return nil
	}
	var secrets redact.Secrets
	s.server.AddSecrets(&secrets)
	return fmt.Errorf("%s: %s", s, strings.Join(strings.Fields(secrets.Text(err.Error())), " "))
}

// WatchIdle learns which statements run with no load from brunt. Only its first call does anything.
func (s *Source) WatchIdle(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		return
	}
	s.idle = map[string]evidence.Statement{}
	// A server that fails now will fail again under load, which gives the warning.
	w, _ := s.record(ctx, idleWindow)
	if w == nil {
		return
	}
	for _, statement := range w.reduce().Statements {
		s.idle[sqltext.Key(statement.Text)] = statement
	}
}

// Watch observes the server for a time. If the server is lost on the way, it returns an error, and what it had seen by
// then if that is anything.
func (s *Source) Watch(ctx context.Context, length time.Duration) (*evidence.Database, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, err := s.record(ctx, length)
	if w == nil {
		return nil, s.Describe(err)
	}
	d := w.reduce()
	d.Protocol, d.Address, d.Version = s.Protocol(), s.Address(), s.facts.Version
	d.Blindspots = append(d.Blindspots, s.facts.Blindspots...)
	for i := range d.Statements {
		statement := &d.Statements[i]
		idle := s.idle[sqltext.Key(statement.Text)]
		statement.IdleBusy, statement.IdleCalls = idle.Busy, idle.Calls
	}
	if server, hasPlans := s.server.(SQLServer); hasPlans && err == nil {
		addPlans(ctx, server, d, w)
	}
	slices.Sort(d.Blindspots)
	d.Blindspots = slices.Compact(d.Blindspots)
	return d, s.Describe(err)
}

// record returns nil if nothing could be read.
func (s *Source) record(ctx context.Context, length time.Duration) (*window, error) {
	end := time.Now().Add(length)
	facts, err := s.server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s.facts = facts
	w := newWindow()
	w.from, err = s.read(ctx, false)
	if err != nil {
		return nil, err
	}
	if server, hasSessions := s.server.(SQLServer); hasSessions {
		err = w.sampleUntil(ctx, server, end)
	} else {
		pages.Pause(ctx, time.Until(end))
	}
	if err == nil {
		w.to, err = s.read(ctx, true)
	}
	if err != nil && w.samples == 0 {
		return nil, err
	}
	if err != nil {
		w.to = reading{at: w.sampledAt}
	}
	return w, err
}

// reading is a server's counters, with its use of this machine.
type reading struct {
	Counters
	at   time.Time
	host proc.ServerUse
}

func (s *Source) read(ctx context.Context, withText bool) (reading, error) {
	asked := time.Now()
	counters, err := s.server.Counters(ctx, withText)
	r := reading{Counters: counters, at: asked.Add(time.Since(asked) / 2)}
	if isLocal(s.Address()) {
		r.host = proc.UseOf(s.Protocol())
	}
	return r, err
}

func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.HasPrefix(address, "/") || host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (w *window) sampleUntil(ctx context.Context, server SQLServer, end time.Time) error {
	var lockedAt time.Time
	var failures []error
	for ctx.Err() == nil && time.Now().Before(end) {
		withLocks := time.Since(lockedAt) >= lockInterval
		sample, err := server.Sample(ctx, withLocks)
		if withLocks {
			lockedAt = time.Now()
		}
		if err == nil {
			failures = nil
			w.add(sample)
		} else {
			failures = append(failures, err)
		}
		if len(failures) == maxFailedSamples {
			return failures[0]
		}
		pages.Pause(ctx, min(sampleInterval/2+rand.N(sampleInterval), time.Until(end)))
	}
	return errors.Join(failures[:min(len(failures), 1)]...)
}

// Writer returns the means to try indexes, or nil for a server that has none.
func (s *Source) Writer() IndexWriter {
	if server, hasIndexes := s.server.(SQLServer); hasIndexes {
		return server.Writer()
	}
	return nil
}

// Close ends the connection.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.server.Close()
}
