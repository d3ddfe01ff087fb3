package lastgood

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

type key [sha256.Size]byte

// Question is a request as the cache sees it.
type Question struct {
	policy *config.Degrade
	header message.Header
	anyone key // what is asked for
	caller key // and by whom
}

// Nobody can list the headers that might carry an API key. So every header is taken to
// identify the caller, but for these. Of them, those that a reply's Vary names still count.
var (
	harmless = strings.Fields(`accept accept-charset accept-encoding accept-language b3 baggage cache-control cdn-loop cf-connecting-ip cf-ray
		content-type dnt forwarded if-modified-since if-none-match origin pragma priority referer sentry-trace traceparent tracestate
		upgrade-insecure-requests user-agent via x-amzn-trace-id x-cloud-trace-context x-correlation-id x-forwarded-for x-forwarded-host
		x-forwarded-port x-forwarded-proto x-real-ip x-request-id x-requested-with`)
	harmlessFamilies = []string{"sec-ch-", "sec-fetch-", "x-b3-"}
)

func identifies(name string, policy *config.Degrade) bool {
	same := func(other string) bool { return message.Equal(name, other) }
	return !slices.ContainsFunc(harmless, same) && !slices.ContainsFunc(policy.Ignore, same) &&
		!slices.ContainsFunc(harmlessFamilies, func(family string) bool { return message.Equal(name[:min(len(name), len(family))], family) })
}

// Ask takes a request that has its forwarding headers, claims and client certificate
// among its fields, and has not yet been rewritten.
func Ask(route *config.Route, request *message.Head) *Question {
	q := &Question{policy: &route.Degrade, header: slices.Clone(request.Header)}
	h := q.header
	text := appendTexts(make([]byte, 0, 512), route.Match, route.Upstream, route.JWT, strconv.FormatBool(q.policy.Shared), request.Host, request.Target, h.Get("X-Forwarded-Proto"), h.Get("X-Forwarded-Host"))
	q.anyone = sha256.Sum256(appendTexts(text, "anyone"))
	var own message.Header
	for _, f := range h {
		if identifies(f.Name, q.policy) {
			own.Add(strings.ToLower(f.Name), f.Value)
		}
	}
	slices.SortStableFunc(own, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range own {
		text = appendTexts(text, f.Name, f.Value)
	}
	q.caller = sha256.Sum256(text)
	return q
}

// variant tells apart the replies under one key that vary by those headers.
func (q *Question) variant(under key, vary []string) key {
	text := under[:]
	for _, name := range vary {
		values := slices.Collect(q.header.Values(name))
		text = appendTexts(append(appendTexts(text, name), byte(len(values))), values...)
	}
	return sha256.Sum256(text)
}

// appendTexts gives each its length, so that no two lists come out alike.
func appendTexts(to []byte, texts ...string) []byte {
	for _, text := range texts {
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}
