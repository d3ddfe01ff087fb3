package script

import (
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario/cookie"
)

// This file sends a step's request, and judges its response.

// run sends the request.
func (q *request) run(r *runner) (load.Step, bool) {
	mayRenew := q.method != "" && r.parent == nil && r.back.code == nil && !r.redirects.pending
	if mayRenew && r.sessionIsOld() {
		r.next--
		r.startSetup()
		return load.Step{}, false
	}
	r.inFlight = q
	if cap(r.wire) > transport.MaxReused {
		r.wire = nil
	}
	isFixed := q.fixed != nil && (r.user.jar == nil || q.method == "")
	if isFixed && q.method != "" {
		r.site, r.target = q.site, append(r.target[:0], q.fixedTarget...)
	}
	if isFixed && r.dryRun == nil && !q.streams {
		return load.Step{Request: q.fixed}, true
	}
	if isFixed {
		r.request = *q.fixed
	} else if err := q.renderFor(r); err != nil {
		r.request = load.Request{Group: q.traits.Group, Invalid: q.name + ": " + err.Error()}
		return load.Step{Request: &r.request}, true
	}
	if q.streams {
		r.request.Stream = &r.streams[q.stream]
		if q.method != "" {
			r.request.Stream.Keep = q.keeps
		}
	}
	if r.dryRun != nil {
		r.request.Capture = load.WholeResponse
	}
	return load.Step{Request: &r.request}, true
}

// renderFor renders the step's next request: its first, or one that a redirect asked for.
func (q *request) renderFor(r *runner) error {
	if r.redirects.pending {
		r.redirects.pending = false
		r.request = q.traits
		return q.renderHead(&r.buffers, &r.scope, r.user.jar)
	}
	r.reset()
	if q.submission != nil {
		return q.renderSubmission(r)
	}
	return q.render(&r.buffers, &r.scope, r.user.jar)
}

// take judges the response to the request under way.
func (r *runner) take(last *load.Completion) {
	q, s := r.inFlight, r.script
	r.inFlight = nil
	if last.Response != nil && s.cookies && q.method != "" {
		r.takeCookies(last)
	}
	if s.slots.status != nil && q.method != "" {
		r.scope.Vars[*s.slots.status] = statusValue(last.Status)
	}
	lacksLogin := q.checkLogin(last)
	isRedirect := q.follows && !lacksLogin && r.followRedirect(q, last)
	if !isRedirect {
		r.judge(q, last, lacksLogin)
	}
	if r.dryRun != nil {
		r.dryRun.exchanges = append(r.dryRun.exchanges, r.exchange(q, last))
	}
	r.failed = last.Cause != load.NoError && !q.optional
}

// judge takes a step's last response. It starts the setup again if the scenario asks for that.
func (r *runner) judge(q *request, last *load.Completion, lacksLogin bool) {
	on := r.script.renewal.on
	refused := lacksLogin || last.Cause == load.BadStatus
	inSetup := r.back.code != nil
	renews := refused && on != nil && on.Has(last.Status) && !r.renewed && !inSetup
	if !inSetup {
		r.renewed = renews
	}
	switch {
	case renews:
		last.Fail(load.NoError, "")
		r.next--
		r.startSetup()
	case last.Cause == load.NoError && (len(q.checks)+len(q.saves) > 0 || q.keepsPage):
		if problem := q.examine(r, last); problem != "" {
			last.Fail(load.Check, problem)
		}
	}
	if q.endsSession || q.startsSession && last.Cause == load.NoError {
		r.root().loggedOut = q.endsSession
	}
}

func (r *runner) takeCookies(last *load.Completion) {
	for line := range last.Response.Values("set-cookie") {
		now := time.Now()
		received, ok := cookie.Parse(string(line), now)
		if !ok {
			continue
		}
		if r.user.jar == nil {
			r.user.jar = new(cookie.Jar)
		}
		r.noteSecret(received.Value, r.back.code != nil)
		r.user.jar.Set(r.site.claim(received), r.place(), now)
	}
}
