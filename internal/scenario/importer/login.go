package importer

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// usersFeed names the feed that a recorded login takes its user from.
const usersFeed = "users"

var (
	// identityNames match the name of a field that says who logs in. The most reliable pattern comes first.
	identityNames = []*regexp.Regexp{
		regexp.MustCompile(`(?i)e-?mail(_?address)?\]?$`),
		regexp.MustCompile(`(?i)user_?name\]?$|(^|[\[._-])(user|login|log|identity|identifier|uid|phone|mobile)(_?(id|name|number))?\]?$`),
		regexp.MustCompile(`(?i)(^|\[)(name|account(_?(id|name|number))?)\]?$`),
	}
	// argument finds one that is written out in a GraphQL query.
	argument = regexp.MustCompile(`(\w+)\s*:\s*"([^"\\]*)"`)
	// repeatsPassword matches the name of a field in which a user may type their password again.
	repeatsPassword = regexp.MustCompile(`(?i)passw|pwd|confirm|^(current|old)$|repeat|verif|again`)
	images          = regexp.MustCompile(`(?i)\.(png|jpe?g|gif|webp|avif)$`)
	// userPath is a segment that a user's name follows.
	userPath         = regexp.MustCompile(`(?i)^(u|users?|profiles?|accounts?|members?|people)$`)
	loginPath        = regexp.MustCompile(`(?i)log[-_]?[io]n|sign[-_]?in|session|auth`)
	registrationPath = regexp.MustCompile(`(?i)regist|sign[-_]?up|/join\b|reset|forgot`)
)

// credentials are what a user typed to log in.
type credentials struct {
	// These have the names of the feed's columns.
	identity, password pair
	identityField      string
}

// identityRank is lower for a surer name, and negative for none.
func identityRank(name string) int {
	return slices.IndexFunc(identityNames, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// typedFields lists those that a call sends, with the arguments of a GraphQL query.
func typedFields(c *call) (fields []pair) {
	for _, u := range c.values() {
		if u.place != inField {
			continue
		}
		fields = append(fields, pair{u.name, u.value})
		for _, m := range argument.FindAllStringSubmatch(u.value, -1) {
			fields = append(fields, pair{m[1], m[2]})
		}
	}
	return fields
}

// credentialsOf reports false if c sends no password.
func credentialsOf(c *call) (found credentials, ok bool) {
	if encoded, isBasic := strings.CutPrefix(c.header("Authorization"), "Basic "); isBasic {
		both, err := base64.StdEncoding.DecodeString(encoded)
		user, password, _ := strings.Cut(string(both), ":")
		// OAuth sends a client's own secret in this way.
		isClient := slices.ContainsFunc(c.form, named("grant_type"))
		if err == nil && !isClient && isText(user) {
			return credentials{
				identity: pair{"username", withoutMarks(user)},
				password: pair{"password", password},
			}, true
		}
	}
	bestRank := len(identityNames)
	var before pair
	for _, f := range typedFields(c) {
		switch rank := identityRank(f.name); {
		case isPasswordName(f.name) && !ok:
			found.password, ok = pair{"password", f.value}, true
		case rank >= 0 && rank < bestRank:
			bestRank, found.identityField = rank, f.name
			found.identity = pair{"username", f.value}
			if rank == 0 {
				found.identity.name = "email"
			}
		case !ok && !isCredential(f.name, f.value) && !isLink(f.value):
			before = f
		}
	}
	// A login form has the user's name just before the password, whatever it calls that.
	if ok && found.identity.value == "" && loginPath.MatchString(c.url) {
		found.identity, found.identityField = pair{"username", before.value}, before.name
	}
	return found, ok
}

// mergeAttempts makes one login of a mistyped one and those that follow it. The first keeps its own hidden fields,
// since the pages that gave those of the others are gone.
func (d *draft) mergeAttempts(login int) {
	first := d.calls[login]
	for {
		retry := d.findRetry(login)
		if retry < 0 {
			return
		}
		next := d.calls[retry]
		now, _ := credentialsOf(next)
		first.rewrite(func(u use) string {
			switch {
			case u.place != inField:
				return ""
			case isPasswordName(u.name):
				return now.password.value
			case u.name == now.identityField:
				return now.identity.value
			}
			return ""
		})
		first.response = next.response
		first.status = next.status
		first.follow = next.follow
		first.ended = next.ended
		d.calls = slices.Delete(d.calls, login+1, retry+1)
		d.note("A login was tried again with other credentials. Only the last try is kept.")
	}
}

// findRetry returns the index of a call that repeats a login with other credentials, or -1. A user who saw any new page
// in between had got in, so that is no retry.
func (d *draft) findRetry(login int) int {
	first := d.calls[login]
	seen := map[string]bool{}
	for i, c := range d.calls {
		address := c.urlWithoutQuery()
		switch {
		case i <= login:
			seen[address] = true
		case c.writes() && isSameAttempt(first, c):
		case c.writes():
			if !isRetry(first, c) {
				return -1
			}
			if c.status < 400 {
				return i
			}
		case !seen[address] && !c.isStatic() && !images.MatchString(address):
			return -1
		}
	}
	return -1
}

// isSameAttempt reports whether next sends the same credentials to the same place.
func isSameAttempt(first, next *call) bool {
	was, _ := credentialsOf(first)
	now, isAttempt := credentialsOf(next)
	return isAttempt && now == was && first.url == next.url
}

// firstAttempt returns the index of the earliest refused call that a login retries, or else that of the login.
func (d *draft) firstAttempt(login int) int {
	for i, c := range d.calls[:login] {
		if _, sendsPassword := credentialsOf(c); sendsPassword && c.status >= 400 && d.findRetry(i) == login {
			return i
		}
	}
	return login
}

// isRetry reports whether next sends other credentials to the same place. Where that place is not plainly a login, two
// calls for two users may be making them, so the user must be the same.
func isRetry(first, next *call) bool {
	was, _ := credentialsOf(first)
	now, isAttempt := credentialsOf(next)
	isSamePlace := first.urlWithoutQuery() == next.urlWithoutQuery() && graphQLOf(first) == graphQLOf(next)
	if !isAttempt || now == was || !isSamePlace {
		return false
	}
	return loginPath.MatchString(first.urlWithoutQuery()) || first.url == next.url && now.identity == was.identity
}

// isOrdinary reports whether a password is a short word or a number, which a request may also send for other reasons.
func isOrdinary(password string) bool {
	const longestWord = 11
	return isNumber(password) || len(password) <= longestWord &&
		!strings.ContainsFunc(password, func(r rune) bool { return !unicode.IsLetter(r) })
}

// findLogin returns the index of the call that logs in, or -1. It has the calls take the user's name and password from
// a feed.
func (d *draft) findLogin() int {
	login := -1
	for i, c := range d.calls {
		// A password alone may be one that a logged-in user confirms or changes.
		typed, sendsPassword := credentialsOf(c)
		namesUser := typed.identity.value != "" || loginPath.MatchString(c.url)
		if !sendsPassword || !namesUser || !c.writes() || c.status >= 400 {
			continue
		}
		isRegistration := registrationPath.MatchString(c.url) || c.status == 201 && strings.HasSuffix(c.url, "/users")
		if login < 0 || !isRegistration {
			login = i
		}
		if !isRegistration {
			break
		}
	}
	if login < 0 {
		return -1
	}
	login = d.firstAttempt(login)
	d.mergeAttempts(login)
	typed, _ := credentialsOf(d.calls[login])
	// A login of two pages has the user's name in the first.
	for i := login - 1; i >= 0 && typed.identity.value == ""; i-- {
		if d.calls[i].writes() {
			earlier, _ := credentialsOf(d.calls[i])
			typed.identity, typed.identityField = earlier.identity, earlier.identityField
		}
	}
	d.takeFromFeed(typed)
	return login
}

func (d *draft) takeFromFeed(typed credentials) {
	identity, password := marked(usersFeed+"."+typed.identity.name), marked(usersFeed+".password")
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(typed.identity.value+":"+typed.password.value))
	for _, c := range d.calls {
		if c.header("Authorization") == basic {
			c.remove("Authorization")
			c.user = identity + ":" + password
		}
		c.rewrite(func(u use) string {
			isIdentityField := u.place == inField && (u.name == typed.identityField || identityRank(u.name) >= 0)
			isPasswordField := isPasswordName(u.name) || repeatsPassword.MatchString(u.name) ||
				u.place == inField && passwordWord.MatchString(strings.ToLower(c.url)) && c.writes()
			isUserPath := u.place == inPath && userPath.MatchString(u.name)
			mayBePassword := u.place != inPath && (isPasswordField || !isOrdinary(u.value))
			switch {
			case u.value == typed.identity.value && (isIdentityField || isUserPath):
				return identity
			case u.value == typed.password.value && mayBePassword:
				return password
			case u.name == "query":
				return withArguments(u.value, typed, identity, password)
			}
			return ""
		})
	}
	columns := "password"
	if typed.identity.value != "" {
		d.user = append(d.user, typed.identity)
		columns = typed.identity.name + " and password"
	} else {
		d.note("No field of the login seems to name the user. If one does, give it a column of the feed, or all users are one.")
	}
	d.user = append(d.user, typed.password)
	d.remarks = append(d.remarks,
		"For many users, name a file with the columns "+columns+", as in "+usersFeed+": users.csv.")
}

// withArguments puts marks in the place of the credentials that a GraphQL query has written out.
func withArguments(query string, typed credentials, identity, password string) string {
	return argument.ReplaceAllStringFunc(query, func(match string) string {
		m := argument.FindStringSubmatch(match)
		switch {
		case isPasswordName(m[1]) && m[2] == typed.password.value:
			return m[1] + `: "` + password + `"`
		case m[1] == typed.identityField && m[2] == typed.identity.value:
			return m[1] + `: "` + identity + `"`
		}
		return match
	})
}

// splitSetup makes the setup of the calls up to the login, and of those that complete it, such as a consent page or an
// exchange of its code for a token.
func (d *draft) splitSetup(login int) {
	const exchangeWithin = 10
	if login < 0 {
		return
	}
	end := login + 1
	for i := end; i < min(login+exchangeWithin, len(d.calls)); i++ {
		c := d.calls[i]
		sendsCode := slices.ContainsFunc(c.values(), func(u use) bool { return u.value == "authorization_code" })
		isCallback := codeParameter.MatchString(c.url) && callbackSign.MatchString(c.url)
		getsCode := c.response != nil && c.response.hadCode || isCallback
		if sendsCode || getsCode || i == d.firstToGiveAuthorization() {
			end = i + 1
		}
	}
	if end < len(d.calls) {
		d.setup, d.calls = d.calls[:end:end], d.calls[end:]
	}
}

// codeParameter finds OAuth's code in a URL.
var codeParameter = regexp.MustCompile(`[?&]code=(` + markOpen + `|[^&]{8})`)

// callbackSign tells OAuth's callback from another URL with a code, such as a coupon's.
var callbackSign = regexp.MustCompile(`(?i)[?&]state=|callback|oidc|sso|redirect|` + loginPath.String())

// firstToGiveAuthorization returns the index of the call that saves the first token to be sent as Authorization, or -1.
func (d *draft) firstToGiveAuthorization() int {
	user := slices.IndexFunc(d.calls, func(c *call) bool { return hasMark(c.header("Authorization")) })
	if user < 0 {
		return -1
	}
	isSent := func(s save) bool { return strings.Contains(d.calls[user].header("Authorization"), marked(s.name)) }
	return slices.IndexFunc(d.calls, func(c *call) bool { return slices.ContainsFunc(c.saves, isSent) })
}
