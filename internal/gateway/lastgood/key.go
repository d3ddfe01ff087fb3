package lastgood

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

type key [sha256.Size]byte

// Lookup is a request as the cache sees it.
type Lookup struct {
	policy *config.Degrade
	header message.Header
	head   bool      // its method is HEAD
	asked  time.Time // before it was sent upstream

	primaries []string // of Redis, as they were known before that

	anyone key // the key of the shared response
	caller key // the key of this caller's own response

	// These are scopes, which invalidate.go explains.
	resources   []key // the path, as the client and as the upstream name it
	sharedScope key   // the shared responses for the URL
	callerScope key   // the responses for the URL of all who have this caller's credentials
	credentials []key // the responses for any URL with the same Authorization, certificate or cookies
	refused     key   // marks this caller as one who may not have the shared response
}

// Nobody can list the headers by which an upstream might tell callers apart: it may go by an API key, the
// address in X-Forwarded-For, a tenant in Baggage, Origin or User-Agent. So every header is part of a caller's key
// but for these, which name one request or say how to deliver it. Those that a response's Vary names still count.
var anonymous = strings.Fields(`accept-encoding cache-control pragma priority if-modified-since if-none-match
	b3 x-b3-traceid x-b3-spanid x-b3-parentspanid x-b3-sampled x-b3-flags cf-ray sentry-trace traceparent
	x-amzn-trace-id x-cloud-trace-context x-correlation-id x-request-id`)

func identifies(name string, policy *config.Degrade) bool {
	same := func(other string) bool { return message.Equal(name, other) }
	return !slices.ContainsFunc(anonymous, same) && !slices.ContainsFunc(policy.Ignore, same)
}

// ignoredHeaders is the headers that differ from one of a client's requests to the next, or with the way that it came.
// They are part of a caller's key, but a refusal holds whatever they are.
var ignoredHeaders = strings.Fields(`accept accept-language content-type dnt if-match if-range if-unmodified-since range
	referer tracestate upgrade-insecure-requests user-agent via x-requested-with forwarded x-forwarded-for`)

func isIgnoredHeader(name string) bool {
	same := func(other string) bool { return message.Equal(name, other) }
	return message.HasPrefix(name, "Sec-") || slices.ContainsFunc(ignoredHeaders, same)
}

// Ask must be called before the request is sent upstream. It takes a request that has its forwarding headers, claims
// and client certificate among its fields, and has not yet been rewritten. upstreamHost is the Host that will be sent,
// and address is the client's, as X-Forwarded-For shows it.
func (c *Cache) Ask(route *config.Route, request *message.Head, upstreamHost, address string) *Lookup {
	q := &Lookup{policy: &route.Degrade, header: slices.Clone(request.Header), head: request.Method == "HEAD"}
	h := q.header
	url := appendTexts(make([]byte, 0, 1024), request.Host, request.Target)
	for _, name := range [...]string{
		"X-Forwarded-Proto", "X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Prefix",
	} {
		url = appendValues(url, h, name)
	}
	// A response that was kept under other settings may not be the right one under these.
	settings := fmt.Sprint(route.Match, "\n", route.Upstream, "\n", route.JWT, "\n", upstreamHost, "\n",
		route.Strip, q.policy.Stale, q.policy.Shared, q.policy.Ignore, route.Request)
	q.anyone = hash(url, "anyone", settings)
	q.caller = hash(url, "caller", settings, q.identity(func(string) bool { return false }))

	q.resources = resourceScopes([]Resource{
		{request.Host, request.Target},
		{upstreamHost, router.Strip(request.Target, route.Strip)},
	})
	authorization := h.Get("Authorization") + h.Get("Client-Cert")
	var identity string
	switch {
	case authorization != "":
		identity = authorization
		q.credentials = []key{hash(nil, "credentials", request.Host, authorization)}
	case h.Get("Cookie") != "":
		identity = string(appendValues(nil, h, "Cookie"))
		q.credentials = []key{hash(nil, "cookies", request.Host, identity)}
	case identifies("X-Forwarded-For", q.policy):
		identity = q.identity(isIgnoredHeader) + address
	default:
		identity = q.identity(isIgnoredHeader)
	}
	q.sharedScope = hash(url, "shared scope")
	q.callerScope = hash(url, "caller scope", identity)
	q.refused = hash(url, "refused", identity)
	if c.remote != nil {
		q.primaries = c.remote.store.Primaries()
	}
	q.asked = c.watch(q)
	return q
}

// identity is all the headers that might tell this caller from another, but for those to omit.
func (q *Lookup) identity(omit func(name string) bool) string {
	var own message.Header
	for _, f := range q.header {
		if identifies(f.Name, q.policy) && !omit(f.Name) {
			own.Add(strings.ToLower(f.Name), f.Value)
		}
	}
	slices.SortStableFunc(own, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	var text []byte
	for _, f := range own {
		text = appendTexts(text, f.Name, f.Value)
	}
	return string(text)
}

// scopes are those that the response under a key belongs to.
func (q *Lookup) scopes(under key) []key {
	if under == q.anyone {
		return slices.Concat(q.resources, []key{q.sharedScope})
	}
	return slices.Concat(q.resources, []key{q.callerScope}, q.credentials)
}

// variant tells apart the responses under one key that vary by those headers.
func (q *Lookup) variant(under key, vary []string) key {
	text := under[:]
	for _, name := range vary {
		text = appendValues(appendTexts(text, name), q.header, name)
	}
	return sha256.Sum256(text)
}

// hash may write beyond the length of start.
func hash(start []byte, texts ...string) key { return sha256.Sum256(appendTexts(start, texts...)) }

func appendValues(to []byte, h message.Header, name string) []byte {
	values := slices.Collect(h.Values(name))
	return appendTexts(binary.AppendUvarint(to, uint64(len(values))), values...)
}

// appendTexts gives each its length, so that no two lists come out alike.
func appendTexts(to []byte, texts ...string) []byte {
	for _, text := range texts {
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}
