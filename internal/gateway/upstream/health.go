package upstream

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	failuresToEject = 5
	// An ejection doubles with each relapse. With the slow start, the longest is under 30 s.
	firstEjection, longestEjection = time.Second, 16 * time.Second
)

// health is what is known of one address. It outlives reloads.
type health struct {
	inFlight atomic.Int64
	down     atomic.Bool // by its active checks
	troubled atomic.Bool // false spares a look at the rest

	mu       sync.Mutex // guards the rest
	failures int        // in a row
	ejection time.Duration
	back     time.Time // when it returned to service, or will
}

// standing orders servers, the best first.
type standing uint8

const (
	fit standing = iota
	starting
	ejected
	unfit
)

func (h *health) standing(lot float64, slowStart time.Duration) standing {
	if h.down.Load() {
		return unfit
	} else if !h.troubled.Load() {
		return fit
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch since := time.Since(h.back); {
	case since < 0:
		return ejected
	case since >= slowStart && h.failures == 0:
		h.ejection = 0
		h.troubled.Store(false)
	case lot > 0.1+0.9*float64(since)/float64(slowStart):
		return starting
	}
	return fit
}

func (h *health) startSlowly() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures, h.back = 0, time.Now()
	h.troubled.Store(true)
}

// State is "up", "starting", "ejected" or "down".
func (s *Server) State() string {
	return [...]string{"up", "starting", "ejected", "down"}[s.standing(1, s.upstream.SlowStart)]
}

// InFlight is the calls that it has now.
func (s *Server) InFlight() int64 { return s.inFlight.Load() }

// Report takes the outcome of a call, and what was seen if that was bad.
func (s *Server) Report(o Outcome, seen error) {
	if o < Good || o == Good && !s.troubled.Load() {
		return
	}
	// A request that fails everywhere must not leave all the load to a few.
	mayEject := o == Unreached || o != Good && s.upstream.canSpareOne()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures++; o == Good {
		s.failures = 0
		return
	}
	s.troubled.Store(true)
	if now := time.Now(); mayEject && now.After(s.back) && (o == Unreached || s.failures >= failuresToEject) {
		s.ejection = min(max(2*s.ejection, firstEjection), longestEjection)
		s.back = now.Add(s.ejection)
		s.upstream.around.Log.Warn("server ejected", "upstream", s.upstream.Name, "server", s.Name, "for", s.ejection, "error", seen)
	}
}

func (u *Upstream) canSpareOne() bool {
	servers, out := u.Servers(), 1
	for _, s := range servers {
		if s.standing(0, u.SlowStart) != fit {
			out++
		}
	}
	return 2*out <= len(servers)
}

func (s *Server) checkHealth(ctx context.Context) {
	u := s.upstream
	ticker := time.NewTicker(u.Health.Every)
	defer ticker.Stop()
	for contrary := 0; ; {
		err := s.check(ctx)
		switch down := s.down.Load(); {
		case ctx.Err() != nil:
			return
		case socket.IsShortage(err):
		case down == (err != nil):
			contrary = 0
		case down && contrary+1 >= u.Health.Passes:
			contrary = 0
			s.startSlowly()
			s.down.Store(false)
			u.around.Log.Info("server up", "upstream", u.Name, "server", s.Name)
		case !down && contrary+1 >= u.Health.Fails:
			contrary = 0
			s.down.Store(true)
			u.around.Log.Warn("server down", "upstream", u.Name, "server", s.Name, "error", err)
		default:
			contrary++
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (s *Server) check(ctx context.Context) error {
	u := s.upstream
	ctx, cancel := context.WithTimeout(ctx, u.Health.Timeout)
	defer cancel()
	request := &message.Head{Method: "GET", Target: u.Health.Path, Host: cmp.Or(u.Host, s.origin.Authority()), Length: message.Unknown}
	request.Header.Add("User-Agent", "brunt-gateway health check")
	status, err := s.Ask(ctx, request, Body{Whole: true}, true)
	if err == nil && status >= 400 {
		return fmt.Errorf("status %d", status)
	}
	return err
}
