package importer

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// usersFeed names the feed that a recorded login takes its user from.
const usersFeed = "users"

var (
	identityName = regexp.MustCompile(`(?i)e-?mail|user_?name|(^|[\[._-])(user|login|log|account|identity|identifier|name|uid)(_?id)?\]?$`)
	// userPath is a segment that a user's name follows.
	userPath         = regexp.MustCompile(`(?i)^(u|users?|profiles?|accounts?|members?|people)$`)
	loginPath        = regexp.MustCompile(`(?i)log[-_]?[io]n|sign[-_]?in|session|auth`)
	registrationPath = regexp.MustCompile(`(?i)regist|sign[-_]?up|/join\b|reset|forgot`)
)

// credentials are what a user typed to log in.
type credentials struct{ identity, password pair }

// credentialsOf reports false if c sends no password.
func credentialsOf(c *call) (found credentials, ok bool) {
	if encoded, isBasic := strings.CutPrefix(c.header("Authorization"), "Basic "); isBasic {
		both, err := base64.StdEncoding.DecodeString(encoded)
		user, password, _ := strings.Cut(string(both), ":")
		// OAuth sends a client's own secret in this way.
		isClient := slices.ContainsFunc(c.form, named("grant_type"))
		if err == nil && !isClient && isText(user) {
			return credentials{pair{"username", withoutMarks(user)}, pair{"password", password}}, true
		}
	}
	for _, u := range c.values() {
		switch {
		case u.place != inField:
		case isPasswordName(u.name) && !ok:
			found.password, ok = pair{"password", u.value}, true
		case identityName.MatchString(u.name) && found.identity.value == "":
			found.identity = pair{"username", u.value}
			if strings.Contains(strings.ToLower(u.name), "mail") {
				found.identity.name = "email"
			}
		}
	}
	return found, ok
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
	typed, _ := credentialsOf(d.calls[login])
	// A login of two pages has the user's name in the first.
	for i := login - 1; i >= 0 && typed.identity.value == ""; i-- {
		if d.calls[i].writes() {
			earlier, _ := credentialsOf(d.calls[i])
			typed.identity = earlier.identity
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
			isIdentity := u.place == inField && identityName.MatchString(u.name) || u.place == inPath && userPath.MatchString(u.name)
			switch {
			case u.value == typed.password.value && isPasswordName(u.name):
				return password
			case u.value == typed.identity.value && isIdentity:
				return identity
			}
			return ""
		})
	}
	columns := "password"
	if typed.identity.value != "" {
		d.user = append(d.user, typed.identity)
		columns = typed.identity.name + " and password"
	}
	d.user = append(d.user, typed.password)
	d.remarks = append(d.remarks, "For many users, name a file with the columns "+columns+", as in "+usersFeed+": users.csv.")
}

// splitSetup makes the setup of the calls up to the login, and of an exchange of its code for a token.
func (d *draft) splitSetup(login int) {
	const exchangeWithin = 10
	if login < 0 {
		return
	}
	end := login + 1
	for i := end; i < min(login+exchangeWithin, len(d.calls)); i++ {
		c := d.calls[i]
		sendsCode := slices.ContainsFunc(c.values(), func(u use) bool { return u.value == "authorization_code" })
		if sendsCode || strings.Contains(c.url, "code="+markOpen) {
			end = i + 1
		}
	}
	if end < len(d.calls) {
		d.setup, d.calls = d.calls[:end:end], d.calls[end:]
	}
}
