package script

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/cookie"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// This file decides which user runs each flow.
//
// A flow takes the user that has been idle for longest, or else a new one. If there may be
// no more users, it runs on a copy of a busy user's session. It waits only
// while nobody is logged in at all.
//
// A user belongs to the runner that took it. Other runners read only its offer, under the pool's lock.

const (
	// minWaitingUsers is how many users may wait for a response before flows share sessions,
	// unless the scenario asks for more users than that.
	minWaitingUsers = 50
	// pausedPerWaiting is how many pausing users allow one more to wait. A large crowd has more
	// requests under way than a small one, even if the service is healthy.
	pausedPerWaiting = 4
)

// session is what a user keeps from flow to flow.
type session struct {
	kept    []template.Value // by slots.kept; nil until the user has its rows
	jar     *cookie.Jar      // nil until it is given a cookie
	ready   bool             // the setup has ended well
	readyAt time.Duration
}

// copyFrom makes s a copy of other that has the same cookie jar.
func (s *session) copyFrom(other *session) {
	kept := append(s.kept[:0], other.kept...)
	*s = *other
	s.kept = kept
}

// virtualUser is a simulated person.
type virtualUser struct {
	number int
	session

	// The rest is guarded by the pool's lock.
	offer        session      // the session that sharing flows copy
	sharingFlows int          // flows that are running on a copy
	next         *virtualUser // in a userQueue
}

// userQueue is users that are between flows, the longest idle first.
type userQueue struct{ first, last *virtualUser }

func (q *userQueue) push(u *virtualUser) {
	u.next = nil
	if q.first == nil {
		q.first = u
	} else {
		q.last.next = u
	}
	q.last = u
}

// pop returns nil if the queue is empty.
func (q *userQueue) pop() *virtualUser {
	u := q.first
	if u != nil {
		q.first = u.next
	}
	return u
}

// userPool is this process's users. Its limits are this process's share of the scenario's.
type userPool struct {
	min         int64
	max         int64   // zero if the scenario names none
	maxWaiting  int64   // applies to the open model, if there is no max
	newSessions float64 // the share of flows that take the setup again

	// open and timeout are copied from the plan that is running.
	open    bool
	timeout time.Duration

	count   atomic.Int64
	waiting atomic.Int64 // users that wait for a response; flows on a shared session don't count
	shared  atomic.Uint64

	// visitors has each loop's idle users of a script without a setup, which need no lock.
	visitors [load.MaxLoops]userQueue

	mu        sync.Mutex
	idle      userQueue
	all       []*virtualUser
	nextOwner int
}

// Setups is how many times a user has begun the setup.
func (s *Script) Setups() uint64 { return s.setups.Load() }

// Users is how many different users this process has made.
func (s *Script) Users() int64 { return s.users.count.Load() }

// Newcomers is how many of this process's users are now in their first setup.
func (s *Script) Newcomers() int64 { return s.newcomers.Load() }

// SharedFlows is how many flows have run as a user that was busy with another flow.
func (s *Script) SharedFlows() uint64 { return s.users.shared.Load() }

func (p *userPool) newUser(share load.Share) *virtualUser {
	return &virtualUser{number: 1 + int(share.Nth(p.count.Add(1)-1))}
}

// takeIdle returns nil if there is no idle user, or if there are too few users yet.
func (p *userPool) takeIdle(from *userQueue) *virtualUser {
	if p.count.Load() < p.min {
		return nil
	}
	return from.pop()
}

// mayGrow reports whether there may be another user. logsIn says that its flow would log in anyway.
func (p *userPool) mayGrow(logsIn bool) bool {
	count := p.count.Load()
	if p.max > 0 {
		return count < p.max
	}
	if !p.open || logsIn || count < p.min {
		return true
	}
	waiting := p.waiting.Load()
	return waiting < p.maxWaiting+(count-waiting)/pausedPerWaiting
}

// findSessionOwner returns the next user in turn that is logged in, or nil.
// For a flow that logs in by itself, it is enough that the user once was.
func (p *userPool) findSessionOwner(logsIn bool) *virtualUser {
	for range p.all {
		p.nextOwner = (p.nextOwner + 1) % len(p.all)
		owner := p.all[p.nextOwner]
		if owner.offer.ready || logsIn && owner.offer.readyAt != 0 {
			return owner
		}
	}
	return nil
}

// forget ends every session. No flow may be under way.
func (p *userPool) forget() {
	for _, u := range p.all {
		u.endSession()
		u.offer.ready = false
	}
}

// endSession has the user start its next setup without cookies.
func (s *session) endSession() {
	s.ready = false
	s.jar = nil
}

// takeUser gives r a user, and reports false if it must wait for one to log in.
func (r *runner) takeUser() bool {
	p := &r.script.users
	if r.script.setup == nil {
		r.user = p.takeIdle(&p.visitors[r.loopIndex])
		if r.user == nil {
			r.user = p.newUser(r.script.share)
		}
		r.user.jar = nil // with nobody logged in, each flow is a new visitor
		return true
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	r.user = p.takeIdle(&p.idle)
	if r.user == nil && p.mayGrow(r.newSession) {
		r.user = p.newUser(r.script.share)
		p.all = append(p.all, r.user)
	}
	if r.user == nil {
		return r.shareSession()
	}
	if r.flow.logsOut {
		// It must not end a session that other flows are using.
		r.newSession = r.newSession || r.user.sharingFlows > 0
		r.user.offer.ready = false
	}
	return true
}

// shareSession runs the flow on a copy of another user's session, and reports false if there is none to share.
// The pool must be locked.
func (r *runner) shareSession() bool {
	p := &r.script.users
	r.newSession = r.newSession || r.flow.logsOut
	r.sessionOwner = p.findSessionOwner(r.newSession)
	if r.sessionOwner == nil {
		return false
	}
	r.sessionOwner.sharingFlows++
	p.shared.Add(1)
	r.sharedUser.number = r.sessionOwner.number
	r.sharedUser.copyFrom(&r.sessionOwner.offer)
	r.user = &r.sharedUser
	return true
}

// offerSession tells sharing flows of the state of r's session, which has begun or ended a setup.
func (r *runner) offerSession() {
	r = r.root()
	owner := r.user
	if r.sessionOwner != nil {
		if r.newSession { // it is this flow's alone
			return
		}
		owner = r.sessionOwner
	}
	p := &r.script.users
	p.mu.Lock()
	defer p.mu.Unlock()
	owner.offer.copyFrom(&r.user.session)
	owner.offer.ready = r.user.ready && !r.flow.logsOut
}

// sharesCookies reports whether another flow may be using r's cookie jar.
func (r *runner) sharesCookies() bool {
	root := r.root()
	p := &r.script.users
	p.mu.Lock()
	defer p.mu.Unlock()
	return root.sessionOwner != nil || root.user.sharingFlows > 0
}

// releaseUser is for the end of a flow.
func (r *runner) releaseUser() {
	user, owner := r.user, r.sessionOwner
	r.user, r.sessionOwner = nil, nil
	if user == nil {
		return
	}
	p := &r.script.users
	if r.script.setup == nil {
		p.visitors[r.loopIndex].push(user)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if owner != nil {
		owner.sharingFlows--
		return
	}
	if r.loggedOut {
		user.endSession()
	}
	if user.offer.ready != user.ready {
		user.offer.copyFrom(&user.session)
	}
	p.idle.push(user)
}

// setWaiting notes whether r, which may be a branch, waits for a response.
func (r *runner) setWaiting(waiting bool) {
	if waiting == r.waiting || r.script.setup == nil {
		return
	}
	r.waiting = waiting
	root := r.root()
	if root.sessionOwner != nil {
		return
	}
	if waiting {
		root.waitingBranches++
		if root.waitingBranches == 1 {
			r.script.users.waiting.Add(1)
		}
		return
	}
	root.waitingBranches--
	if root.waitingBranches == 0 {
		r.script.users.waiting.Add(-1)
	}
}
