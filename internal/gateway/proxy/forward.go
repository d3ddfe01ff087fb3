package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
	"github.com/brunt-dev/brunt/kit/breaker"
	"github.com/brunt-dev/brunt/kit/limiter"
)

var priorities = [config.Tiers]limiter.Priority{limiter.Critical, limiter.Normal, limiter.Low}

// forward returns a problem only if the client has been sent nothing.
func (x *exchange) forward() *problem {
	if refused := x.gather(); refused != nil {
		return refused
	} else if refused := x.askLeave(priorities[x.route.Tier]); refused != nil {
		return refused
	} else if x.queued {
		x.touch()
	}
	outcome, failed := x.attempts()
	if x.endPass(outcome, true); failed != nil {
		return failed
	}
	if x.route.shadow != nil {
		x.castShadow(x.reply.Status)
	}
	if x.failed = outcome != upstream.Good; x.failed && x.degrade(serverError) {
		return nil
	}
	x.relay()
	return nil
}

// askLeave spares a long poll, whose time says nothing of the upstream's load.
func (x *exchange) askLeave(priority limiter.Priority) *problem {
	if x.route.LongPoll {
		return nil
	}
	path, query, _ := strings.Cut(x.target, "?")
	admission := upstream.Admission{Priority: priority, Class: limiter.ClassOf(x.request.Method, path, query), Breaker: x.route.breaker}
	switch x.route.upstream.Admit(borrowed{x}, admission, &x.pass) {
	case nil:
		return nil
	case breaker.ErrOpen:
		return breakerOpen
	}
	return cmp.Or(x.cause.Load(), overloaded)
}

// attempts ends with the final reply's head, or a problem. A request goes again only if
// none of it was sent, or if we have all of it and its method says that twice is as once.
func (x *exchange) attempts() (upstream.Outcome, *problem) {
	u, method := x.route.upstream, x.request.Method
	repeatable := x.body.Whole && message.IsIdempotent(method)
	var key string
	if u.Balance == config.Hash {
		key, _ = x.key(u.HashBy)
	}
	if x.server = u.Pick(key, nil); x.server == nil {
		return upstream.Unknown, noServer
	}
	u.Budget.Earn()
	var tried []*upstream.Server
	for retries, fresh := 0, false; ; {
		err := x.attempt(fresh)
		outcome, failed := x.judge(err)
		if outcome == upstream.Good {
			x.server.Report(outcome, nil)
			return outcome, nil
		} else if fresh = !fresh && needsFreshConnection(err, method, x.body) && x.cause.Load() == nil; fresh {
			x.hangUp()
			x.touch()
			continue
		}
		x.blame(outcome, err)
		tried = append(tried, x.server)
		var next *upstream.Server
		switch {
		case x.cause.Load() != nil || outcome == upstream.Unknown:
		case outcome == upstream.Unreached && x.uploaded == nil: // it costs the upstream nothing, so it needs no budget
			next = u.Pick(key, tried)
		case repeatable && retries < u.Retries && (err != nil || x.worthRetrying()) && u.Budget.Spend():
			next, retries = cmp.Or(u.Pick(key, tried), x.server), retries+1
		}
		if next == nil {
			return outcome, failed
		}
		x.proxy.meter.Retries.Add(1)
		x.hangUp()
		x.touch()
		x.server = next
	}
}

// needsFreshConnection reports whether only its connection failed a request, and it may go again.
func needsFreshConnection(err error, method string, body upstream.Body) bool {
	return body.Whole && (err == upstream.ErrStale && message.IsIdempotent(method) || err == upstream.ErrUnprocessed)
}

func (x *exchange) worthRetrying() bool {
	return x.reply.Status >= 502 && x.reply.Status <= 504 && x.reply.Header.Get("Retry-After") == ""
}

var errInterim = errors.New("too many interim replies, or a switch of protocols that was not asked for")

func (x *exchange) attempt(fresh bool) error {
	const mostInterim = 32
	u := x.route.upstream
	if !x.body.Whole && upstream.IsStream(x.request.Header) {
		x.expected = expectation{u.StreamIdle, true}
	} else {
		x.expected = expectation{x.route.Timeout, false}
	}
	call, err := x.server.Connect(x, &x.slot, upstream.Needs{Fresh: fresh, Upgrade: x.request.Upgrade != "", Foresight: x.protocol != "HTTP/2"})
	if err != nil {
		return err
	}
	x.setCall(call)
	if err := call.Send(&x.request, x.body); err != nil {
		return err
	} else if !x.body.Whole {
		x.startUpload(false)
	}
	for range mostInterim {
		switch err := call.Reply(&x.reply); {
		case err != nil || x.reply.Status >= 200:
			return err
		case x.reply.Status == 101 && x.request.Upgrade != "" && message.Equal(x.reply.Upgrade, x.request.Upgrade):
			return nil
		case x.reply.Status == 101:
			return errInterim
		case x.reply.Status != 100: // which the client has had from us, if it asked
			x.touch()
			x.writing.Store(true)
			x.client.inform(&x.reply)
			x.touch()
			x.writing.Store(false)
		}
	}
	return errInterim
}

func (x *exchange) judge(err error) (upstream.Outcome, *problem) {
	const grpcUnavailable = "14"
	switch cause := x.cause.Load(); {
	case err == nil && x.reply.Header.Get("Grpc-Status") == grpcUnavailable:
		return upstream.Overloaded, nil
	case err == nil:
		return upstream.OutcomeOf(x.reply.Status), nil
	case cause == clientGone:
		return upstream.Abandoned, cause
	case cause == upstreamSlow:
		return upstream.Overloaded, cause
	case cause != nil:
		return upstream.Unknown, cause
	}
	return x.proxy.judgeError(err)
}

// judgeError is for a call that we did not end ourselves.
func (p *Proxy) judgeError(err error) (upstream.Outcome, *problem) {
	switch {
	case socket.IsShortage(err):
		p.short(err)
		return upstream.Unknown, shortage
	case errors.Is(err, upstream.ErrUnreached):
		return upstream.Unreached, unreached
	}
	return upstream.Failed, badReply
}

// blame tells a server of an attempt that did not go well.
func (x *exchange) blame(outcome upstream.Outcome, err error) {
	// If clients are less patient than we are, their leaving is all that shows a server that hangs.
	const longWait = time.Second
	switch {
	case err == nil:
		err = fmt.Errorf("status %d", x.reply.Status)
	case x.cause.Load() == upstreamSlow, outcome == upstream.Abandoned && x.body.Whole && !x.route.LongPoll && clock()-time.Duration(x.moved.Load()) >= longWait:
		outcome, err = upstream.Overloaded, errors.New("no reply in time")
	}
	x.server.Report(outcome, err)
}

// hangUp ends the call to the upstream, if there is one.
func (x *exchange) hangUp() {
	if call := x.call; call != nil {
		x.stopUpload()
		x.setCall(nil)
		call.Finish()
	}
}
