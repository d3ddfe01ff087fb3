package lastgood

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// cachePolicy is how a response may be kept (RFC 9111). It may not if life is not positive.
type cachePolicy struct {
	life   time.Duration
	public bool
	vary   []string
}

var (
	// forbidding is found anywhere, so that a malformed header errs on the safe side.
	forbidding = []string{"private", "no-store", "no-cache"}
	// quotedText is any but a number.
	quotedText = regexp.MustCompile(`="\d*[^\d"](?:[^"\\]|\\.)*"?`)
)

func (q *Lookup) cachePolicy(response message.Header) cachePolicy {
	t := cachePolicy{life: q.policy.Stale}
	var public, strict bool
	fresh := map[string]time.Duration{}
	control := strings.ToLower(strings.Join(slices.Collect(response.Values("Cache-Control")), ","))
	if slices.ContainsFunc(forbidding, func(word string) bool { return strings.Contains(control, word) }) {
		return cachePolicy{}
	}
	for item := range strings.SplitSeq(quotedText.ReplaceAllString(control, ""), ",") {
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		switch name {
		case "public":
			public = true
		case "must-revalidate", "proxy-revalidate":
			strict = true
		case "max-age", "s-maxage":
			fresh[name] = seconds(value)
		}
	}
	// With max-age=0, even a shared cache must ask the upstream about each caller.
	// Some frameworks send "public, max-age=0" with every file, including those behind a login.
	maxAge, hasMaxAge := fresh["max-age"]
	neverFresh := hasMaxAge && maxAge == 0 && fresh["s-maxage"] == 0
	t.public = q.policy.Shared || public && !neverFresh
	// These forbid a response's use once it is no longer fresh.
	if life, stated := fresh["s-maxage"]; stated {
		t.life = min(t.life, life-seconds(response.Get("Age")))
	} else if strict {
		t.life = min(t.life, fresh["max-age"]-seconds(response.Get("Age")))
	}
	t.vary = slices.Collect(response.Items("Vary"))
	if response.Get("Content-Encoding") != "" {
		t.vary = append(t.vary, "Accept-Encoding")
	}
	// A response that starts a session may have something of that session in it.
	// Only credentials show that two requests are one person's: strangers may have the same cookies.
	signedIn := q.header.Get("Authorization")+q.header.Get("Client-Cert") != ""
	startsSession := response.Get("Set-Cookie") != ""
	t.public = t.public && !startsSession
	if slices.Contains(t.vary, "*") || startsSession && !signedIn {
		return cachePolicy{}
	}
	return t
}

func (q *Lookup) forbidsKeeping() bool {
	for item := range q.header.Items("Cache-Control") {
		if message.Equal(item, "no-store") {
			return true
		}
	}
	return false
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(strings.Trim(text, `" `), 10, 31)
	return time.Duration(n) * time.Second
}
