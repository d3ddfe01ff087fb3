package script

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
)

// This file notices that a user is not logged in. A web application seldom says so
// with an error status: it redirects to its login page, or shows the form again.

// loginCheck is what a step's responses are checked for. The zero value checks nothing.
type loginCheck struct {
	// redirectProblem is the failure's detail if the step is redirected to a login page.
	redirectProblem string
	// formProblem is the failure's detail if the response is a login form.
	formProblem string
	// paths are the scenario's own login pages, besides the usual ones.
	paths []string
	// providers makes the pages of an identity provider count too. A login may go on to one.
	providers bool
}

var (
	// loginPages and providerPages are the ends of the usual paths, without an extension.
	loginPages = []string{
		"/login", "/log-in", "/log_in", "/logon", "/signin", "/sign-in", "/sign_in",
		"/wp-login", "/session/new", "/sessions/new",
	}
	providerPages = []string{
		"/sso", "/oauth/authorize", "/oauth2/authorize", "/v2.0/authorize", "/connect/authorize",
		"/oauth2/start", "/oauth2/auth", "/oauth2/v2/auth", "/openid-connect/auth",
	}

	sessionPath = regexp.MustCompile(`(?i)/(sessions?|auth|authenticate|login_check|j_security_check)/?$`)
	logoutWord  = regexp.MustCompile(`(?i)(\b|_)(log[-_ ]?(out|off)|sign[-_ ]?out)\b`)
	// accountPath matches the pages that properly end at the login page, such as a registration.
	accountPath   = regexp.MustCompile(`(?i)\b(register|registration|sign[-_]?up|activate|forgot)\b|password`)
	homePath      = regexp.MustCompile(`(?i)^(/index\.\w+)?$`)
	passwordField = regexp.MustCompile(`(?i)(pass(word|wd|phrase|code)|\bpass|pwd)\b`)
	passwordInput = regexp.MustCompile(`(?i)<input[^>]*\stype\s*=\s*["']?password`)
)

// pathOf returns the path of a URL or a request target, without a final slash.
func pathOf(address []byte) []byte {
	if end := bytes.IndexAny(address, "?#;"); end >= 0 {
		address = address[:end]
	}
	if scheme, rest, found := bytes.Cut(address, []byte("//")); found && bytes.IndexByte(scheme, '/') < 0 {
		start := bytes.IndexByte(rest, '/')
		if start < 0 {
			return nil
		}
		address = rest[start:]
	}
	return bytes.TrimSuffix(address, []byte("/"))
}

// endsInPage reports whether path, which may be relative, ends in one of pages.
func endsInPage(path []byte, pages []string) bool {
	if dot := bytes.LastIndexByte(path, '.'); dot > bytes.LastIndexByte(path, '/') {
		path = path[:dot]
	}
	for _, page := range pages {
		if len(path) == len(page)-1 {
			page = page[1:]
		}
		if len(path) >= len(page) && bytes.EqualFold(path[len(path)-len(page):], []byte(page)) {
			return true
		}
	}
	return false
}

func (c *loginCheck) isLoginPage(location []byte) bool {
	// An OAuth provider may send its code to the application's login page.
	if bytes.Contains(location, []byte("code=")) && bytes.Contains(location, []byte("state=")) && !c.providers {
		return false
	}
	path := pathOf(location)
	for _, own := range c.paths {
		if string(path) == own {
			return true
		}
	}
	return endsInPage(path, loginPages) || c.providers && endsInPage(path, providerPages)
}

// checkLogin fails a successful response that shows the user not to be logged in, and reports whether it did.
func (q *request) checkLogin(last *load.Completion) bool {
	if last.Cause != load.NoError || last.Response == nil {
		return false
	}
	if q.login.redirectProblem != "" && load.IsRedirect(last.Status) {
		for location := range last.Response.Values("location") {
			if q.login.isLoginPage(location) {
				last.Fail(load.Check, q.login.redirectProblem)
				return true
			}
		}
	}
	if q.login.formProblem != "" && last.Status == http.StatusOK {
		// A page that offers to log out has its password field for another purpose.
		body, _ := q.bodyOf(last)
		if passwordInput.Match(body) && !logoutWord.Match(body) {
			last.Fail(load.Check, q.login.formProblem)
			return true
		}
	}
	return false
}

// address is the step's path and query, without the values that change.
func (q *request) address() string {
	if q.target == nil && q.origin.URL != nil {
		return q.origin.URL.RequestURI()
	}
	return q.target.Outline()
}

func (q *request) path() string { return string(pathOf([]byte(q.address()))) }

func (q *request) isHTTP() bool { return q.protocol == plainHTTP && q.method != "" }

func (q *request) onlyReads() bool { return q.method == http.MethodGet || q.method == http.MethodHead }

func (q *request) asksForLoginPage() bool {
	path := []byte(q.path())
	return endsInPage(path, loginPages) || endsInPage(path, providerPages)
}

func (q *request) hasLoginPath() bool {
	return q.asksForLoginPage() || sessionPath.MatchString(q.path())
}

func (q *request) sendsPassword() bool {
	const maxLoginBody = 16 << 10
	if len(q.bodies) == 0 {
		return false
	}
	body := q.bodies[0].Outline()
	return len(body) <= maxLoginBody && passwordField.MatchString(body)
}

// logsIn reports whether the step seems to send credentials.
func (q *request) logsIn() bool {
	if q.method != http.MethodPost || !q.isHTTP() || accountPath.MatchString(q.path()) {
		return false
	}
	return q.hasLoginPath() || q.sendsPassword()
}

// logsOut reports whether the step seems to end the session.
func (q *request) logsOut() bool {
	if q.method == http.MethodDelete && q.hasLoginPath() {
		return true
	}
	return q.isHTTP() && logoutWord.MatchString(q.address())
}

func (q *request) savesLocation() bool {
	return slices.ContainsFunc(q.saves, func(s save) bool { return s.header == "location" })
}

// judgesRedirects reports whether the user has said which statuses or redirects the step should get.
func (q *request) judgesRedirects() bool {
	namesLocation := func(c check) bool { return c.header == "location" && c.want != nil }
	return q.traits.Expect != nil || slices.ContainsFunc(q.checks, namesLocation)
}

// lastLogin returns the index of the last step that logs in, or -1.
func lastLogin(steps []*request) int {
	for i, q := range slices.Backward(steps) {
		if q.logsIn() {
			return i
		}
	}
	return -1
}

// loginPaths returns the paths of the setup's login and of its form. It leaves out the home page
// and whatever the flows request, since a logged-in user may be sent there too.
// If no step looks like a login, the first POST is taken for it, and certain is false.
func (s *Script) loginPaths() (paths []string, certain bool) {
	if s.setup == nil {
		return nil, false
	}
	steps := s.setup.requests
	at := slices.IndexFunc(steps, func(q *request) bool { return q.logsIn() && q.hasLoginPath() })
	if at < 0 {
		at = lastLogin(steps)
	}
	certain = at >= 0
	if !certain {
		at = slices.IndexFunc(steps, func(q *request) bool { return q.method == http.MethodPost })
	}
	if at < 0 {
		return nil, false
	}
	paths = append(paths, steps[at].path())
	if at > 0 && steps[at-1].onlyReads() && len(steps[at-1].saves) > 0 {
		paths = append(paths, steps[at-1].path())
	}
	for _, f := range s.flows {
		for _, q := range f.requests {
			paths = slices.DeleteFunc(paths, func(path string) bool { return path == q.path() })
		}
	}
	return slices.DeleteFunc(paths, homePath.MatchString), certain
}

// addLoginChecks gives a check to every step of a scenario that needs a logged-in user, and to the logins.
func (s *Script) addLoginChecks() {
	if s.setup != nil {
		addFlowLoginChecks(s.setup, false, nil, false)
	}
	paths, certain := s.loginPaths()
	for _, f := range s.flows {
		addFlowLoginChecks(f, s.setup != nil, paths, certain)
	}
}

// addFlowLoginChecks follows a flow from its start, where the user may be loggedIn already.
// paths and certain are the results of loginPaths.
func addFlowLoginChecks(f *flow, loggedIn bool, paths []string, certain bool) {
	loggedOut := false
	loginAt := lastLogin(f.requests)
	for i, q := range f.requests {
		switch {
		case !q.isHTTP():
		case q.logsOut():
			q.endsSession = true
			f.logsOut = true
			loggedOut = true
		case q.logsIn() && (!loggedIn || loggedOut || q.asksForLoginPage()):
			// A login of several pages is judged by its last.
			if loginGoesOn(f.requests[i+1:]) {
				continue
			}
			// Elsewhere, a password may be a new account's, and that properly leads to the login page.
			if f.name == SetupName || q.hasLoginPath() {
				q.addCredentialsCheck()
			}
			q.startsSession = true
			loggedIn, loggedOut = true, false
		case loggedOut:
		case !loggedIn && (q.savesLocation() || i < loginAt):
			// The redirect is this visitor's way to the login.
		case certain || q.onlyReads():
			q.addSessionCheck(paths, loggedIn)
		default:
			q.addSessionCheck(nil, loggedIn)
		}
	}
}

// loginGoesOn reports whether the next step that sends anything is part of a login too.
func loginGoesOn(later []*request) bool {
	next := slices.IndexFunc(later, func(q *request) bool { return !q.onlyReads() || q.logsOut() })
	return next >= 0 && later[next].logsIn()
}

// addCredentialsCheck is for a step that logs in.
func (q *request) addCredentialsCheck() {
	const advice = ", so the login failed; check the user name and password. If this response is right, give the step "
	if q.judgesRedirects() {
		return
	}
	q.login.redirectProblem = q.name + " was redirected back to the login page" + advice +
		"its status, as in expect: 302"
	if q.sendsPassword() && len(q.checks) == 0 {
		q.login.formProblem = q.name + " was answered with the login form again" + advice + "expect: 200"
		q.traits.Capture = load.WholeResponse
	}
}

// addSessionCheck is for a step that should not be sent to a login page: a usual one, or one of paths.
func (q *request) addSessionCheck(paths []string, loggedIn bool) {
	if q.judgesRedirects() || q.asksForLoginPage() || accountPath.MatchString(q.path()) {
		return
	}
	problem := q.name + " was redirected to a login page, so "
	if loggedIn {
		problem += "the login failed or the session has ended; check the user name and password, " +
			"or log in again with renew: {on: [302, 303]}"
	} else {
		problem += "only the redirect would be measured; log in with a scenario's setup, or send a cookie with -H"
	}
	problem += ". If the redirect is right, name its status with expect or --expect-status"
	q.login = loginCheck{redirectProblem: problem, paths: paths, providers: true}
}

// addURLLoginCheck is for the request of a command line.
func (q *request) addURLLoginCheck() {
	if !q.isHTTP() || q.logsOut() || q.origin.Expect != nil {
		return
	}
	if q.method == http.MethodPost && q.asksForLoginPage() {
		q.login.redirectProblem = "the request was redirected back to the login page, so the login failed; " +
			"check the user name and password. If the redirect is right, name its status with --expect-status"
		return
	}
	q.addSessionCheck(nil, false)
	q.login.redirectProblem = strings.Replace(q.login.redirectProblem, q.name, "the request", 1)
}

// singleFlow is the flow of a script that is only this fixed request.
func (q *request) singleFlow() *load.Single {
	return &load.Single{Request: q.fixed, CheckRedirect: func(last *load.Completion) { q.checkLogin(last) }}
}
