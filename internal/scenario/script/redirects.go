package script

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
)

// maxRedirects is how many one step follows, as browsers do.
const maxRedirects = 20

// redirects is the state of a step that follows them.
type redirects struct {
	// pending says that the step's next request is to the target that is in the runner's buffers.
	pending bool
	count   int
	// leftSite says that a redirect, a link or a form led to another origin, which must not get the step's credentials.
	leftSite bool
}

// FollowsRedirects reports whether any step does.
func (s *Script) FollowsRedirects() bool {
	return slices.ContainsFunc(s.requests, func(q *request) bool { return q.follows })
}

func isFollowed(status int) bool {
	return load.IsRedirect(status) && status != http.StatusUseProxy && status != 306
}

// followRedirect has the step sent again to where its response leads, if that is a redirect. It reports whether it is,
// and fails one that can't be followed.
func (r *runner) followRedirect(q *request, last *load.Completion) bool {
	wasAnswered := last.Cause == load.NoError || last.Cause == load.BadStatus
	if !wasAnswered || !isFollowed(last.Status) || last.Response == nil {
		return false
	}
	location := last.Response.Get("location")
	if location == "" {
		return false
	}
	u, err := resolve(r.url(), location)
	if err == nil {
		err = q.goTo(&r.buffers, u, r.site)
	}
	if err == nil && r.redirects.count == maxRedirects {
		err = fmt.Errorf("there were %d before it", maxRedirects)
	}
	if err != nil {
		last.Fail(load.Check, q.name+": a redirect was not followed: "+err.Error())
		return true
	}

	// The step's expected status applies to its last response.
	last.Fail(load.NoError, "")
	r.redirects.pending = true
	r.redirects.count++
	if changesToGet(last.Status, r.method) {
		r.method, r.hasBody = http.MethodGet, false
	}
	r.next--
	return true
}

// changesToGet follows the Fetch standard.
func changesToGet(status int, method string) bool {
	if status == http.StatusSeeOther {
		return method != http.MethodHead
	}
	return method == http.MethodPost && (status == http.StatusMovedPermanently || status == http.StatusFound)
}

// skips reports whether a redirected request goes without one of its step's headers.
func (d redirects) skips(name string, hasBody bool) bool {
	if d.count == 0 && !d.leftSite {
		return false
	}
	lower := strings.ToLower(name)
	describesBody := strings.HasPrefix(lower, "content-") || lower == "origin"
	return describesBody && !hasBody && d.count > 0 || d.leftSite && redact.IsSecretName(name)
}
