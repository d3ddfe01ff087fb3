package proxy

import (
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

const degradedMark = "Brunt-Degraded"

// degrade answers with a substitute, if the route has one for this request.
func (x *exchange) degrade(why *problem) bool {
	if why == noKeys { // The request has not passed the route's guards.
		return false
	}
	now := time.Now()
	if last := x.findStale(now); last != nil {
		header := slices.Clone(last.Header)
		header.Set("Age", last.Age(now))
		x.route.counts.Stale.Add(1)
		x.substitute("stale", why, 200, header, last.Body)
		return true
	}
	// Nobody is told that a write succeeded, unless the route names that very method.
	static, method := x.route.Degrade.Static, x.request.Method
	isOtherMethod := method != "GET" && method != "HEAD" && method != x.route.Method
	if static == nil || isOtherMethod || x.request.Upgrade != "" {
		return false
	}
	header := slices.Clone(static.Header)
	if header.Get("Cache-Control") == "" {
		header.Add("Cache-Control", "no-store")
	}
	x.route.counts.Static.Add(1)
	x.substitute("static", why, static.Status, header, static.Body)
	return true
}

func (x *exchange) substitute(kind string, why *problem, status int, header message.Header, body []byte) {
	x.degraded, x.problem, x.failed = kind, why, status >= 500
	header.Set(degradedMark, kind)
	x.answer(status, header, body)
}
