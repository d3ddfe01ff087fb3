package proxy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// prepareLookup takes a request that has not yet been rewritten.
func (x *exchange) prepareLookup() {
	r, h := x.route, &x.request
	reads := h.Method == "GET" || h.Method == "HEAD"
	if r.Degrade.Stale > 0 && reads && !h.HasBody() && h.Upgrade == "" {
		x.lookup = x.table.parts.Cache.Ask(r.Route, h, cmp.Or(r.upstream.Host, h.Host), x.fromText)
	}
}

// findStale returns nil if there is no stale response that this client may have.
func (x *exchange) findStale(now time.Time) *lastgood.Response {
	if x.lookup == nil || x.identifiedByConnection() {
		return nil
	}
	return x.table.parts.Cache.Find(x.lookup, now)
}

// considerKeeping shows the cache the head of the upstream's response. It returns nil unless that is to be kept.
func (x *exchange) considerKeeping() *lastgood.Response {
	if x.lookup == nil {
		return nil
	}
	kept := x.table.parts.Cache.Consider(x.lookup, &x.response, time.Now())
	if x.identifiedByConnection() || upstream.IsStream(x.response.Header) {
		return nil
	}
	return kept
}

// invalidateStale withdraws the stale responses that a write may have made wrong (RFC 9111, section 4.4).
// answered says that the head of the upstream's response is in x.response.
func (x *exchange) invalidateStale(answered bool) {
	// Use the current cache, since a reload may have replaced the one that the request began with.
	t := x.proxy.table.Load()
	wrote := x.sent && !message.IsSafe(x.request.Method)
	refused := answered && changedNothing(x.response.Status)
	if t.parts.Cache == nil || !wrote || refused {
		return
	}
	resources := make([]lastgood.Resource, 0, 8)
	resources = append(resources, lastgood.Resource{Host: x.host, Target: x.target})
	resources = append(resources, lastgood.Resource{Host: x.request.Host, Target: x.request.Target})
	if answered {
		resources = x.appendNamed(resources, x.response.Header.Get("Location"))
		resources = x.appendNamed(resources, x.response.Header.Get("Content-Location"))
	}
	if !slices.ContainsFunc(resources, t.mayHaveStale) && !t.hasStaleAlias(x.route) {
		return
	}
	var longest time.Duration
	for i := range t.routes {
		longest = max(longest, t.routes[i].Degrade.Stale)
	}
	t.parts.Cache.Invalidate(resources, longest)
}

// changedNothing reports whether a status says that a write was refused. After any other error it may have been
// applied, and a 404 or 410 says that the resource is gone anyway.
func changedNothing(status int) bool {
	return status/100 == 4 && status != 404 && status != 410 || status == 501 || status == 503
}

// appendNamed adds the resource that a response's header names, unless that is on another host.
func (x *exchange) appendNamed(resources []lastgood.Resource, reference string) []lastgood.Resource {
	if reference == "" {
		return resources
	}
	named, err := url.Parse(reference)
	if err != nil || named.Opaque != "" || named.Host != "" && !x.isOwnHost(named.Hostname(), router.Hostname) {
		return resources
	}
	base, err := url.ParseRequestURI(x.request.Path())
	if err != nil {
		return resources
	}
	path := cmp.Or(base.ResolveReference(named).EscapedPath(), "/")
	// The upstream may or may not have put the prefix in.
	return append(resources,
		lastgood.Resource{Host: x.host, Target: path},
		lastgood.Resource{Host: x.host, Target: x.prefix + path},
		lastgood.Resource{Host: x.request.Host, Target: path})
}

// mayHaveStale reports whether a GET for a resource, in any of its spellings, goes by a route with stale responses.
func (t *table) mayHaveStale(r lastgood.Resource) bool {
	path, _, _ := strings.Cut(r.Target, "?")
	loose := router.Loosest(path)
	for _, spelling := range [...]string{path, loose, cmp.Or(strings.TrimSuffix(loose, "/"), "/")} {
		index := t.Router.MatchFolded("GET", r.Host, spelling)
		if index != router.None && t.routes[index].Degrade.Stale > 0 {
			return true
		}
	}
	return false
}

// hasStaleAlias reports whether a route with stale responses reaches the same upstream under another path or host.
func (t *table) hasStaleAlias(written *route) bool {
	for i := range t.routes {
		r := &t.routes[i]
		renames := r.Strip > 0 || r.upstream.Host != ""
		if r.Degrade.Stale > 0 && r.Upstream == written.Upstream && renames {
			return true
		}
	}
	return false
}
