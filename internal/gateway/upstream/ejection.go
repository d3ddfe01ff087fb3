package upstream

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A failed request does not show that its server is broken, because it might have failed on any. So after a
// failure, the next similar request that was due on that server is diverted to another, as a control. If it
// succeeds there, that is a strike against the first. Any success of its own clears a server.

const (
	strikesToEject = 5
	// While other servers fail too, chance alone makes short runs of strikes, so a longer one is needed.
	strikesAmidFailures = 15
	failuresRememberFor = time.Minute
	// After this many different failures in a row, a less similar request will do as a control.
	manyFailures = 5
	maxFailures  = 16
	// An ejection doubles with each relapse. With the slow start, the longest is under 30 s.
	firstEjection, longestEjection = time.Second, 16 * time.Second
)

// Attempt describes a request, so that it can be compared with others.
type Attempt struct {
	Method, Host, Target string
	// Key is what a hash balances by, or empty.
	Key string
	// Waited is how long the server took to answer, or was waited for.
	Waited time.Duration
	// Unanswered says that the wait ended in a timeout, or with the client leaving.
	Unanswered bool

	control *control // set by Divert
}

// IsControl reports whether Divert made the request a control. A success needs its Waited only then.
func (a *Attempt) IsControl() bool { return a.control != nil }

// control links a diverted request to the failure that it checks.
type control struct {
	suspect *Server
	failure failure
}

// failure is what is remembered of a failed request.
type failure struct {
	exact, shape, key uint64
	hungFor           time.Duration // zero if the server answered
}

func (f failure) isSameRequest(other failure) bool {
	return f.exact == other.exact && f.key == other.key
}

func (a *Attempt) asFailure() failure {
	f := failure{exact: xxhash.Sum64String(a.Method + " " + a.Host + a.Target), shape: a.shape()}
	f.key = xxhash.Sum64String(a.Key)
	if a.Unanswered {
		f.hungFor = a.Waited
	}
	return f
}

// shape is the same for requests that differ only in their query, or in segments that look like identifiers.
func (a *Attempt) shape() uint64 {
	path, _, _ := strings.Cut(a.Target, "?")
	hash := xxhash.Sum64String(a.Method) ^ xxhash.Sum64String(a.Host)
	for segment := range strings.SplitSeq(path, "/") {
		if strings.ContainsAny(segment, "0123456789") {
			segment = "*"
		}
		hash = scramble(hash ^ xxhash.Sum64String(segment))
	}
	return hash
}

// evidence is what has happened to a server since its last success. It is never changed, but replaced as a whole.
type evidence struct {
	failures     []failure // all different, the latest last
	lastError    error
	wantsControl bool // there has been a failure since the last control
	strikes      int
}

// revise replaces the server's evidence with what change makes of a copy, and returns that. The copy is zero if there
// was none, and nil clears it. change is called again if another request has replaced the evidence meanwhile.
func (h *health) revise(change func(evidence) *evidence) *evidence {
	for {
		var draft evidence
		before := h.evidence.Load()
		if before != nil {
			draft = *before
		}
		after := change(draft)
		if h.evidence.CompareAndSwap(before, after) {
			return after
		}
	}
}

// failuresExcept returns a new slice, with room for one more.
func (e *evidence) failuresExcept(isLeftOut func(failure) bool) []failure {
	failures := append(make([]failure, 0, len(e.failures)+1), e.failures...)
	return slices.DeleteFunc(failures, isLeftOut)
}

// checkedBy returns the failure for which a request can be the control.
func (e *evidence) checkedBy(request failure) (failure, bool) {
	for _, f := range e.failures {
		if f.isSameRequest(request) {
			return f, true
		}
	}
	// A request that is only similar may be one that this server can serve. Half of those stay, to clear it.
	if rand.IntN(2) == 0 {
		return failure{}, false
	}
	shapes := map[uint64]bool{}
	for _, f := range e.failures {
		if f.shape == request.shape && (f.key == request.key || len(e.failures) >= manyFailures) {
			return f, true
		}
		shapes[f.shape] = true
	}
	if len(shapes) >= manyFailures {
		return e.failures[len(e.failures)-1], true
	}
	return failure{}, false
}

// Divert takes the server that Pick chose, and returns the one to call: s, unless the request is to be a control.
func (s *Server) Divert(a *Attempt) *Server {
	u := s.upstream
	if s.evidence.Load() == nil || len(u.Servers()) == 1 {
		return s
	}
	checked, wanted := s.claimControl(a)
	if !wanted {
		return s
	}
	other := u.Pick(a.Key, []*Server{s})
	if other == nil || other.standing(0, u.SlowStart) != fit {
		return s
	}
	a.control = &control{s, checked}
	return other
}

// claimControl lets only one request be the control for a failure.
func (s *Server) claimControl(a *Attempt) (failure, bool) {
	before := s.evidence.Load()
	if before == nil || !before.wantsControl {
		return failure{}, false
	}
	checked, found := before.checkedBy(a.asFailure())
	if !found {
		return failure{}, false
	}
	after := *before
	after.wantsControl = false
	return checked, s.evidence.CompareAndSwap(before, &after)
}

// Report takes the outcome of an attempt, and what was seen if that was bad.
func (s *Server) Report(a *Attempt, o Outcome, seen error) {
	checked := a.control
	a.control = nil
	switch o {
	case Unknown, Abandoned:
	case Unreached:
		s.eject(seen)
	case Good:
		s.noteSuccess()
		if checked != nil {
			checked.succeeded(a.Waited)
		}
	default:
		s.noteFailure(a.asFailure(), seen)
		if checked != nil {
			checked.failed()
		}
	}
}

func (s *Server) noteSuccess() {
	// Reading first spares the cores a write to memory that they share.
	if s.evidence.Load() != nil {
		s.evidence.Store(nil)
	}
}

func (s *Server) noteFailure(f failure, seen error) {
	s.failedAt.Store(new(time.Now()))
	s.revise(func(e evidence) *evidence {
		e.failures = append(e.failuresExcept(f.isSameRequest), f)
		if len(e.failures) > maxFailures {
			e.failures = e.failures[1:]
		}
		e.lastError = seen
		e.wantsControl = true
		return &e
	})
}

// failed forgets the failure, which was the request's own and not the server's.
func (c *control) failed() {
	c.suspect.revise(func(e evidence) *evidence {
		e.failures = e.failuresExcept(func(f failure) bool { return f.shape == c.failure.shape })
		e.wantsControl = len(e.failures) > 0 // The others have yet to be checked.
		// A server that is recovering keeps its strikes until it has had a success.
		if len(e.failures) == 0 && c.suspect.recovery.Load() == nil {
			return nil
		}
		return &e
	})
}

func (c *control) succeeded(took time.Duration) {
	// A long poll is slow on every server, even when it is answered.
	if c.failure.hungFor > 0 && took > c.failure.hungFor/2 {
		return
	}
	s, needed := c.suspect, strikesToEject
	if s.othersFailed() {
		needed = strikesAmidFailures
	}
	strikes, seen := s.strike()
	if strikes >= needed && s.upstream.canSpareOne() {
		s.eject(seen)
	}
}

// strike adds one, unless the server has had a success since the control began.
func (s *Server) strike() (strikes int, seen error) {
	after := s.revise(func(e evidence) *evidence {
		if len(e.failures) > 0 {
			e.strikes++
		}
		if e.strikes == 0 {
			return nil
		}
		return &e
	})
	if after == nil {
		return 0, nil
	}
	return after.strikes, after.lastError
}

func (s *Server) othersFailed() bool {
	return slices.ContainsFunc(s.upstream.Servers(), func(other *Server) bool {
		failedAt := other.failedAt.Load()
		return other.health != s.health && failedAt != nil && time.Since(*failedAt) < failuresRememberFor
	})
}

// canSpareOne reports whether half of the servers would remain after an ejection.
func (u *Upstream) canSpareOne() bool {
	servers, out := u.Servers(), 1
	for _, s := range servers {
		if s.standing(0, u.SlowStart) != fit {
			out++
		}
	}
	return 2*out <= len(servers)
}

// eject does nothing to a server that is out already.
func (s *Server) eject(seen error) {
	var ejection time.Duration
	for replaced := false; !replaced; {
		now, before := time.Now(), s.recovery.Load()
		if before != nil && now.Before(before.back) {
			return
		}
		ejection = min(max(2*before.lastEjection(), firstEjection), longestEjection)
		replaced = s.recovery.CompareAndSwap(before, &recovery{back: now.Add(ejection), ejection: ejection})
	}
	u := s.upstream
	u.deps.Log.Warn("server ejected", "upstream", u.Name, "server", s.Name, "for", ejection, "error", seen)
}
