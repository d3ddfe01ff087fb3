package script

import (
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// flow is a list of steps, compiled.
type flow struct {
	name   string
	weight float64
	part   int
	code   []op
	feeds  []*source // that it takes a row from as it starts
}

// slots counts what a runner needs room for.
type slots struct {
	variables, loops, streams int
	status                    *int  // the variable for that, if any step asks
	kept                      []int // the variables that setup gives a member
}

// renewal says when a member sets up again.
type renewal struct {
	every time.Duration
	on    *load.StatusSet // nil for none
}

// source is a feed in use.
type source struct {
	name          string
	columns       []string
	slots         []int
	rows          feed.Rows
	random, stops bool
	taken         atomic.Int64
}

// bind gives the variables a row, and reports false if there is none left.
func (f *source) bind(r *runner) bool {
	var i int64
	share := r.script.share
	own := int64(share.Count(f.rows.Len()))
	if f.random {
		i = int64(r.scope.Random.IntN(int(max(own, 1))))
	} else if i = f.taken.Add(1) - 1; f.stops && i >= own {
		r.script.ranOut.Store(&f.name)
		return false
	}
	// Generators have a row in common only if they outnumber the rows.
	f.rows.Bind(int(share.Nth(i%max(own, 1)))%f.rows.Len(), r.scope.Vars, f.slots)
	return true
}

// member is a simulated person, who runs one flow at a time.
type member struct {
	number  int
	kept    []template.Value // by slots.kept; nil until it has its rows
	jar     http.CookieJar   // nil until it is given a cookie
	ready   bool
	readyAt time.Duration
}

// seat is one loop's members that are between flows, the longest idle first.
type seat struct{ idle []*member }

// Setups is how many times a user has begun the setup.
func (s *Script) Setups() uint64 { return s.setups.Load() }

// Users is how many different users this process has made.
func (s *Script) Users() int64 { return s.members.Load() }

// Newcomers is how many of this process's users are now in their first setup.
func (s *Script) Newcomers() int64 { return s.newcomers.Load() }

func (s *Script) takeMember(at *seat) *member {
	if len(at.idle) == 0 || s.members.Load() < s.leastMembers {
		return &member{number: 1 + int(s.share.Nth(s.members.Add(1)-1))}
	}
	m := at.idle[0]
	if len(at.idle) == 1 { // so that the common case allocates nothing
		at.idle = at.idle[:0]
	} else {
		at.idle = at.idle[1:]
	}
	return m
}

// position is a place in some code.
type position struct {
	code []op
	next int
}

// runner plays flows, or one branch of a flow. It implements load.Flow.
type runner struct {
	script *Script
	seat   *seat
	parent *runner // of a branch
	only   *flow   // to play, in place of a choice by weight
	watch  func(Exchange)

	position
	flow     *flow
	member   *member
	back     position // to go on from after setup; its code is nil outside that
	scope    template.Scope
	chance   rand.PCG
	loops    []loop
	streams  []load.Stream
	branches map[*fork][]load.Flow
	buffers

	asked         *request // that is under way
	failed        bool
	newcomer      bool // it counts in Script.Newcomers
	renewed       bool // for the request under way
	began, now    time.Duration
	paused, since time.Duration // in all; when the pause under way began
}

func (s *Script) newRunner(at *seat, parent *runner) *runner {
	r := &runner{script: s, seat: at, parent: parent, loops: make([]loop, s.slots.loops), streams: make([]load.Stream, s.slots.streams)}
	r.scope = template.Scope{Random: rand.New(&r.chance), Vars: make([]template.Value, s.slots.variables)}
	return r
}

// Next implements load.Flow.
func (r *runner) Next(last *load.Completion) load.Step {
	switch {
	case last == nil && r.parent != nil: // its fork has set it up
	case last == nil:
		if !r.begin() {
			r.release()
			return load.Step{End: load.End{Exhausted: true}}
		}
	case r.asked != nil:
		r.now = last.Done
		// A flow that starts late is timed from when it was due, as its requests are.
		for whole := r; whole != nil; whole = whole.parent {
			whole.began = min(whole.began, last.Due)
		}
		r.take(last)
	default:
		if r.now = last.Done; r.since > 0 {
			r.paused, r.since = r.paused+max(r.now-r.since, 0), 0
		}
	}
	for !r.failed {
		if r.next < len(r.code) {
			r.next++
			if step, yields := r.code[r.next-1].run(r); yields {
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
	r.flow, r.member = r.only, s.takeMember(r.seat)
	if r.flow == nil {
		r.flow = s.flows[0]
		for i, at := 1, r.scope.Random.Float64()*s.weight-r.flow.weight; at >= 0 && i < len(s.flows); i++ {
			r.flow, at = s.flows[i], at-s.flows[i].weight
		}
	}
	m := r.member
	r.position, r.back, r.asked, r.failed, r.renewed = position{code: r.flow.code}, position{}, nil, false, false
	r.now, r.paused, r.since, r.scope.User = transport.Now(), 0, 0, m.number
	r.began = r.now
	clear(r.scope.Vars)
	for i, value := range m.kept {
		r.scope.Vars[s.slots.kept[i]] = value
	}
	if s.setup == nil {
		m.jar = nil // with nobody logged in, each flow is a new visitor
	} else if m.kept == nil && !r.bind(s.setup) {
		r.member = nil
		return false
	} else if !m.ready || s.renewal.every > 0 && r.now-m.readyAt >= s.renewal.every {
		r.keep()
		r.startSetup()
	}
	return r.bind(r.flow)
}

func (r *runner) bind(f *flow) bool {
	for _, source := range f.feeds {
		if !source.bind(r) {
			return false
		}
	}
	return true
}

func (r *runner) keep() {
	m := r.member
	if m.kept == nil {
		m.kept = make([]template.Value, len(r.script.slots.kept))
	}
	for i, slot := range r.script.slots.kept {
		m.kept[i] = r.scope.Vars[slot]
	}
}

func (r *runner) startSetup() {
	if r.script.setups.Add(1); r.member.readyAt == 0 && r.parent == nil && !r.newcomer {
		r.newcomer = true
		r.script.newcomers.Add(1)
	}
	r.member.ready, r.back, r.position = false, r.position, position{code: r.script.setup.code}
}

func (r *runner) leaveNewcomers() {
	if r.newcomer {
		r.newcomer = false
		r.script.newcomers.Add(-1)
	}
}

func (r *runner) endSetup() {
	r.leaveNewcomers()
	r.keep()
	r.member.ready, r.member.readyAt, r.position, r.back = true, r.now, r.back, position{}
}

// Cut implements load.Flow.
func (r *runner) Cut(now time.Duration) load.End {
	r.now, r.failed, r.asked = now, true, nil
	return r.end()
}

func (r *runner) end() load.End {
	for i := range r.streams {
		r.streams[i].Close()
	}
	if r.parent != nil {
		r.parent.failed = r.parent.failed || r.failed
		return load.End{}
	}
	r.release()
	return load.End{Failed: r.failed, Part: r.flow.part, Took: r.now - r.began - r.paused}
}

func (r *runner) release() {
	r.leaveNewcomers()
	if r.member != nil {
		r.seat.idle, r.member = append(r.seat.idle, r.member), nil
	}
}

// run sends the request.
func (q *request) run(r *runner) (load.Step, bool) {
	if every := r.script.renewal.every; every > 0 && q.method != "" && r.parent == nil && r.back.code == nil && r.now-r.member.readyAt >= every {
		r.next--
		r.startSetup()
		return load.Step{}, false
	}
	r.asked = q
	if cap(r.wire) > transport.MaxReused {
		r.wire = nil
	}
	if q.fixed != nil && r.member.jar == nil && r.watch == nil && !q.streams {
		return load.Step{Request: q.fixed}, true
	}
	if q.fixed != nil && (r.member.jar == nil || q.method == "") {
		r.request = *q.fixed
	} else if err := q.render(&r.buffers, &r.scope, r.member.jar); err != nil {
		r.request = load.Request{Part: q.traits.Part, Invalid: q.name + ": " + err.Error()}
		return load.Step{Request: &r.request}, true
	}
	if q.streams {
		if r.request.Stream = &r.streams[q.stream]; q.method != "" {
			r.request.Stream.Keep = q.keeps
		}
	}
	if r.watch != nil {
		r.request.Capture = load.WholeReply
	}
	return load.Step{Request: &r.request}, true
}

// take judges the reply to the request under way.
func (r *runner) take(last *load.Completion) {
	q, s := r.asked, r.script
	if r.asked = nil; last.Reply != nil && s.cookies && q.method != "" {
		r.takeCookies(q, last)
	}
	if s.slots.status != nil && q.method != "" {
		r.scope.Vars[*s.slots.status] = statusValue(last.Status)
	}
	renews := last.Cause == load.BadStatus && s.renewal.on != nil && s.renewal.on.Has(last.Status) && !r.renewed && r.back.code == nil
	if r.back.code == nil {
		r.renewed = renews
	}
	if renews { // the scenario expects that now and then
		last.Fail(load.NoError, "")
		r.next--
		r.startSetup()
	} else if last.Cause == load.NoError && len(q.checks)+len(q.saves) > 0 {
		if problem := q.examine(r, last); problem != "" {
			last.Fail(load.Check, problem)
		}
	}
	if r.watch != nil {
		r.watch(r.exchange(q, last))
	}
	r.failed = last.Cause != load.NoError && !q.optional
}

func (r *runner) takeCookies(q *request, last *load.Completion) {
	for line := range last.Reply.Values("set-cookie") {
		cookie, err := http.ParseSetCookie(string(line))
		if err != nil {
			continue
		}
		if r.member.jar == nil {
			r.member.jar, _ = cookiejar.New(nil)
		}
		target := r.target
		if fixed, rest := q.target.Cut(); len(rest) == 0 {
			target = []byte(fixed)
		}
		r.member.jar.SetCookies(q.url(target), []*http.Cookie{cookie})
	}
}
