package proxy

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/kit/limiter"
)

const maxShadows = 256

// castShadow follows the real response's head, so that a request that was shed has none.
func (x *exchange) castShadow(status int) {
	p, r, h := x.proxy, x.route, &x.request
	isForbiddenMethod := !r.Shadow.Unsafe && !message.IsSafe(h.Method)
	if rand.Float64() >= r.Shadow.Share || isForbiddenMethod || h.Upgrade != "" {
		return
	}
	// A copy would replay the user's credentials, or go without the connection that stands for them.
	copyable := x.body.Whole && !x.identifiedByConnection()
	if p.shadows.Add(1) > maxShadows || !copyable {
		p.shadows.Add(-1)
		r.counts.ShadowSkipped.Add(1)
		return
	}
	request := &message.Head{
		Method:        h.Method,
		Target:        h.Target,
		Host:          cmp.Or(r.shadow.Host, x.host),
		Header:        slices.Clone(h.Header),
		Length:        h.Length,
		Chunked:       h.Chunked,
		TakesTrailers: h.TakesTrailers,
	}
	request.Header.Set(shadowMark, "1")
	body := upstream.Body{Start: bytes.Clone(x.body.Start), Whole: true, Trailer: slices.Clone(x.body.Trailer)}
	key, _ := x.key(r.shadow.HashBy)
	go func() {
		defer p.shadows.Add(-1)
		switch theirs, sent := p.askShadow(r.shadow, key, request, body); {
		case !sent:
			r.counts.ShadowSkipped.Add(1)
		case theirs == 0:
			r.counts.ShadowFailed.Add(1)
		case theirs == status:
			r.counts.ShadowSame.Add(1)
		default:
			r.counts.ShadowDiffered.Add(1)
		}
	}()
}

// askShadow returns no status if there was no response.
func (p *Proxy) askShadow(
	u *upstream.Upstream, key string, request *message.Head, body upstream.Body,
) (status int, sent bool) {
	ctx, cancel := context.WithTimeout(context.Background(), u.Timeout)
	defer cancel()
	var pass upstream.Pass
	err := u.Admit(ctx, upstream.Admission{Priority: limiter.Low}, &pass)
	server := u.Pick(key, nil)
	if err != nil || server == nil {
		pass.End(upstream.Unknown)
		return 0, false
	}
	attempt := upstream.Attempt{Method: request.Method, Host: request.Host, Target: request.Target, Key: key}
	server = server.Divert(&attempt)
	status, err = server.Ask(ctx, request, body, false)
	if needsFreshConnection(err, request.Method, body) {
		status, err = server.Ask(ctx, request, body, true)
	}
	outcome := upstream.OutcomeOf(status)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		outcome = upstream.Overloaded
	default:
		outcome, _ = p.judgeError(err)
	}
	pass.End(outcome)
	server.Report(&attempt, outcome, err)
	return status, outcome != upstream.Unknown
}
