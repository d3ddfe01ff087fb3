// Package cookie keeps one user's cookies as a browser does (RFC 6265bis). Names and values are sent back byte for
// byte, where net/http drops or quotes those that the older grammar does not allow.
package cookie

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// MaxCookies is how many a Jar holds. Past that, the oldest is dropped.
const MaxCookies = 180

// Place is where a request goes.
type Place struct {
	Host string // without a port, in lower case
	Path string
	// Secure says that the connection has TLS.
	Secure bool
}

// isTrusted reports whether Secure cookies may be sent. Browsers and curl allow them on loopback too.
func (p Place) isTrusted() bool {
	if p.Secure || p.Host == "localhost" || strings.HasSuffix(p.Host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(p.Host)
	return err == nil && address.IsLoopback()
}

// Jar is safe for concurrent use. The zero value is empty.
type Jar struct {
	mu sync.Mutex
	// cookies is in the order in which they are sent: the longest path first, and then the oldest.
	cookies []stored
	created int
}

type stored struct {
	Cookie
	created int
}

// Set takes a cookie that came from a place. It ignores one for a domain that the place is not in.
func (j *Jar) Set(c Cookie, from Place, now time.Time) {
	if c.Domain == "" {
		c.Domain, c.hostOnly = from.Host, true
	} else if !isWithin(from.Host, c.Domain) {
		return
	}
	if c.Path == "" {
		c.Path = defaultPath(from.Path)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	at := slices.IndexFunc(j.cookies, func(old stored) bool {
		return old.Name == c.Name && old.Domain == c.Domain && old.hostOnly == c.hostOnly && old.Path == c.Path
	})
	switch {
	case at >= 0 && c.hasExpired(now):
		j.cookies = slices.Delete(j.cookies, at, at+1)
	case at >= 0:
		j.cookies[at].Cookie = c
	case !c.hasExpired(now):
		j.insert(c)
	}
}

func (j *Jar) insert(c Cookie) {
	if len(j.cookies) == MaxCookies {
		oldest := slices.MinFunc(j.cookies, func(a, b stored) int { return a.created - b.created })
		j.cookies = slices.DeleteFunc(j.cookies, func(old stored) bool { return old.created == oldest.created })
	}
	at := len(j.cookies)
	for at > 0 && len(j.cookies[at-1].Path) < len(c.Path) {
		at--
	}
	j.created++
	j.cookies = slices.Insert(j.cookies, at, stored{c, j.created})
}

// AppendHeader appends the value of the Cookie header for a place, which may be nothing. j may be nil.
func (j *Jar) AppendHeader(dst []byte, to Place, now time.Time) []byte {
	if j == nil {
		return dst
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	start := len(dst)
	for i := range j.cookies {
		c := &j.cookies[i]
		if !c.isFor(to, now) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, "; "...)
		}
		if c.Name != "" {
			dst = append(append(dst, c.Name...), '=')
		}
		dst = append(dst, c.Value...)
	}
	return dst
}

// Get returns the value of a cookie of a host, whatever its path. j may be nil.
func (j *Jar) Get(name, host string, now time.Time) (value string, found bool) {
	if j == nil {
		return "", false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range j.cookies {
		if c := &j.cookies[i]; c.Name == name && c.isForHost(host) && !c.hasExpired(now) {
			return c.Value, true
		}
	}
	return "", false
}

func (c *Cookie) hasExpired(now time.Time) bool { return !c.Expires.IsZero() && !c.Expires.After(now) }

func (c *Cookie) isForHost(host string) bool {
	return host == c.Domain || !c.hostOnly && isWithin(host, c.Domain)
}

func (c *Cookie) isFor(to Place, now time.Time) bool {
	rest, isBeneath := strings.CutPrefix(to.Path, c.Path)
	pathMatches := isBeneath && (rest == "" || rest[0] == '/' || strings.HasSuffix(c.Path, "/"))
	return pathMatches && c.isForHost(to.Host) && !c.hasExpired(now) && (!c.Secure || to.isTrusted())
}

// isWithin reports whether host is domain, or a name beneath it.
func isWithin(host, domain string) bool {
	before, hasSuffix := strings.CutSuffix(host, domain)
	if !hasSuffix || before == "" {
		return hasSuffix
	}
	_, notAnAddress := netip.ParseAddr(host)
	return notAnAddress != nil && strings.HasSuffix(before, ".")
}

// defaultPath is the folder of a request's path.
func defaultPath(path string) string {
	if end := strings.LastIndexByte(path, '/'); end > 0 {
		return strings.Clone(path[:end])
	}
	return "/"
}
