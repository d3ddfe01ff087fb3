package script

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario/extract"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// flow is a list of steps, compiled.
type flow struct {
	name   string
	weight float64
	group  int
	code   []op
	feeds  []*source // the feeds that the flow takes a row from as it starts

	requests     []*request // in the order of the file
	logsOut      bool       // some step ends the session
	failedDryRun bool       // it failed with no branch forced
}

// slots counts what a runner needs room for.
type slots struct {
	variables, loops, streams int
	status                    *int  // the variable that holds the status, if any step uses it
	kept                      []int // the variables that setup gives a user
}

// renewal says when a user sets up again.
type renewal struct {
	every time.Duration
	on    *load.StatusSet // nil for none
}

// source is a feed in use.
type source struct {
	name          string
	columns       []string
	slots         []int
	isSecret      []bool // by column
	rows          feed.Rows
	random, stops bool
	isInline      bool // its row is in the scenario
	taken         atomic.Int64
}

// bind gives the variables a row, and reports false if there is none left.
func (f *source) bind(r *runner) bool {
	var i int64
	share := r.script.share
	own := int64(share.Count(f.rows.Len()))
	if f.random {
		i = int64(r.scope.Random.IntN(int(max(own, 1))))
	} else {
		i = f.taken.Add(1) - 1
		if f.stops && i >= own {
			r.script.ranOut.Store(&f.name)
			return false
		}
	}
	// Generators have a row in common only if they outnumber the rows.
	f.rows.Bind(int(share.Nth(i%max(own, 1)))%f.rows.Len(), r.scope.Vars, f.slots)
	return true
}

// position is a place in some code.
type position struct {
	code []op
	next int
}

// runner plays flows, or one branch of a flow. It implements load.Flow.
type runner struct {
	script    *Script
	loopIndex int          // the engine loop that runs this runner
	parent    *runner      // set if this runner plays a branch
	only      *flow        // if set, the flow to play in place of a choice by weight
	dryRun    *dryRunState // nil under load

	position
	flow     *flow
	back     position // where to resume after the setup; its code is nil outside the setup
	scope    template.Scope
	chance   rand.PCG
	loops    []loop
	streams  []load.Stream
	branches map[*fork][]load.Flow
	buffers
	page page // of a whole flow
	// received is the body that is being checked, and isCut says that it may be only the start.
	received extract.Body
	isCut    bool

	user            *virtualUser // nil while the flow waits for one
	sessionOwner    *virtualUser // the user whose session the flow shares, or nil
	sharedUser      virtualUser  // a copy of sessionOwner's session, which user then points to
	newSession      bool         // the flow begins with the setup, whether or not its user needs that
	loggedOut       bool
	waiting         bool // the runner is waiting for a response
	waitingBranches int  // how many runners of the flow are waiting for a response, including this one

	inFlight      *request // the request that is under way, or nil
	failed        bool
	inFirstSetup  bool // the user is in its first setup, and counts in Script.Newcomers
	renewed       bool // the session was already renewed for the request under way
	began, now    time.Duration
	paused, since time.Duration // the total time paused, and when the current pause began
}

func (s *Script) newRunner(loopIndex int, parent *runner) *runner {
	r := &runner{
		script:    s,
		loopIndex: loopIndex,
		parent:    parent,
		loops:     make([]loop, s.slots.loops),
		streams:   make([]load.Stream, s.slots.streams),
	}
	r.scope = template.Scope{Random: rand.New(&r.chance), Vars: make([]template.Value, s.slots.variables)}
	return r
}

// root is the runner of the whole flow.
func (r *runner) root() *runner {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

// Next implements load.Flow.
func (r *runner) Next(last *load.Completion) load.Step {
	switch {
	case last == nil && r.parent != nil: // its fork has set it up
	case last == nil && r.skipsDryRun():
		return load.Step{}
	case last == nil:
		if !r.begin() {
			r.release()
			return load.Step{End: load.End{Exhausted: true}}
		}
	case r.inFlight != nil:
		r.now = last.Done
		// A flow that starts late is timed from when it was due, as its requests are.
		for whole := r; whole != nil; whole = whole.parent {
			whole.began = min(whole.began, last.Due)
		}
		r.take(last)
	default:
		r.now = last.Done
		if r.since > 0 {
			r.paused += max(r.now-r.since, 0)
			r.since = 0
		}
	}
	if r.user == nil && !r.failed {
		if step, yields := r.awaitUser(); yields {
			return step
		}
	}
	for !r.failed {
		if r.next < len(r.code) {
			r.next++
			if step, yields := r.code[r.next-1].run(r); yields {
				r.setWaiting(step.Request != nil && r.inFlight.method != "")
				return step
			}
		} else if r.back.code != nil {
			r.endSetup()
		} else {
			break
		}
	}
	return load.Step{End: r.end()}
}

// begin reports false if a feed has run out.
func (r *runner) begin() bool {
	s := r.script
	// By the start's number, so that a seed gives the same flows however they interleave.
	r.chance.Seed(s.Seed, 1+uint64(s.share.Nth(s.starts.Add(1)-1)))
	r.flow = r.chooseFlow()
	r.position, r.back = position{code: r.flow.code}, position{}
	r.inFlight, r.page.url = nil, ""
	r.failed, r.renewed, r.loggedOut = false, false, false
	r.now = transport.Now()
	r.began = r.now
	r.paused, r.since = 0, 0
	clear(r.scope.Vars)

	r.newSession = s.users.newSessions > 0 && r.scope.Random.Float64() < s.users.newSessions
	if r.dryRun != nil && r.dryRun.target != nil && r.dryRun.target.flow == s.setup {
		r.newSession = true
	}
	if r.takeUser() && !r.enterSession() {
		return false
	}
	return r.bind(r.flow)
}

func (r *runner) chooseFlow() *flow {
	if r.only != nil {
		return r.only
	}
	flows := r.script.flows
	at := r.scope.Random.Float64() * r.script.weight
	for _, f := range flows {
		at -= f.weight
		if at < 0 {
			return f
		}
	}
	return flows[len(flows)-1]
}

// enterSession gives the flow its user's variables, and starts the setup if that is due.
// It reports false if a feed of the setup has run out.
func (r *runner) enterSession() bool {
	s, user := r.script, r.user
	r.scope.User = user.number
	if s.setup == nil {
		return true
	}
	for i, value := range user.kept {
		r.scope.Vars[s.slots.kept[i]] = value
	}
	if user.kept == nil && r.sessionOwner == nil && !r.bind(s.setup) {
		r.user = nil
		return false
	}
	if r.newSession {
		user.endSession()
	}
	if !user.ready || r.sessionIsOld() {
		r.keep()
		r.startSetup()
	}
	return true
}

func (r *runner) sessionIsOld() bool {
	every := r.script.renewal.every
	return every > 0 && r.now-r.user.readyAt >= every
}

var (
	errNobodyLoggedIn = errors.New("no user's setup ended in time, so the flow had no session to use")
	errNoRowForUser   = errors.New("a feed of the setup ran out")
)

// awaitUser is for a flow that began while there could be no more users, and none was logged in.
// It looks again at growing intervals. The wait is part of the flow's latency.
func (r *runner) awaitUser() (step load.Step, yields bool) {
	const minInterval, maxInterval = 2 * time.Millisecond, 250 * time.Millisecond
	if r.takeUser() {
		if !r.enterSession() {
			return r.refuse(errNoRowForUser)
		}
		return load.Step{}, false
	}
	waited := r.now - r.began
	if waited >= r.script.users.timeout {
		return r.refuse(errNobodyLoggedIn)
	}
	return load.Step{Pause: min(max(waited/4, minInterval), maxInterval)}, true
}

func (r *runner) bind(f *flow) bool {
	for _, source := range f.feeds {
		if !source.bind(r) {
			return false
		}
		for i, slot := range source.slots {
			if source.isSecret[i] {
				r.noteSecret(r.scope.Vars[slot].Text, f == r.script.setup)
			}
		}
	}
	return true
}

func (r *runner) keep() {
	user := r.user
	if len(user.kept) == 0 {
		user.kept = make([]template.Value, len(r.script.slots.kept))
	}
	for i, slot := range r.script.slots.kept {
		user.kept[i] = r.scope.Vars[slot]
	}
}

func (r *runner) startSetup() {
	r.script.setups.Add(1)
	if r.user.readyAt == 0 && r.parent == nil && !r.inFirstSetup {
		r.inFirstSetup = true
		r.script.newcomers.Add(1)
	}
	r.user.ready = false
	r.offerSession()
	// The new session's cookies must not reach flows that still have the old one's saved values.
	if r.sharesCookies() {
		r.user.jar = nil
	}
	r.back = r.position
	r.position = position{code: r.script.setup.code}
}

func (r *runner) leaveNewcomers() {
	if r.inFirstSetup {
		r.inFirstSetup = false
		r.script.newcomers.Add(-1)
	}
}

func (r *runner) endSetup() {
	r.leaveNewcomers()
	r.keep()
	r.user.ready = true
	r.user.readyAt = r.now
	r.root().loggedOut = false
	r.offerSession()
	r.position = r.back
	r.back = position{}
}

// Cut implements load.Flow.
func (r *runner) Cut(now time.Duration) load.End {
	r.now, r.failed, r.inFlight = now, true, nil
	return r.end()
}

func (r *runner) end() load.End {
	r.redirects.pending = false
	r.setWaiting(false)
	for i := range r.streams {
		r.streams[i].Close()
	}
	if r.parent != nil {
		r.parent.failed = r.parent.failed || r.failed
		return load.End{}
	}
	if r.dryRun != nil && r.dryRun.target == nil {
		r.flow.failedDryRun = r.failed
	}
	r.release()
	return load.End{Failed: r.failed, Group: r.flow.group, Took: r.now - r.began - r.paused}
}

func (r *runner) release() {
	r.leaveNewcomers()
	r.releaseUser()
}
