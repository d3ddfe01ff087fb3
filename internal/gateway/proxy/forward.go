package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/http2"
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
	}
	if refused := x.requestAdmission(priorities[x.route.Tier]); refused != nil {
		return refused
	} else if x.queued {
		x.touch()
	}
	outcome, failed := x.attempts()
	x.endPass(outcome, true)
	x.invalidateStale(failed == nil)
	if failed != nil {
		return failed
	}
	x.lease.Observe(&x.response)
	x.awaitHandshakeUpload()
	if x.route.shadow != nil {
		x.castShadow(x.response.Status)
	}
	x.failed = outcome != upstream.Good
	if x.failed && x.degrade(serverError) {
		return nil
	}
	x.relay()
	return nil
}

// requestAdmission asks the breaker and the limiter to admit the request.
// A long poll skips both, since its duration says nothing about the upstream's load.
func (x *exchange) requestAdmission(priority limiter.Priority) *problem {
	if x.route.LongPoll {
		return nil
	}
	path, query, _ := strings.Cut(x.target, "?")
	class := limiter.ClassOf(x.request.Method, path, query)
	admission := upstream.Admission{Priority: priority, Class: class, Breaker: x.route.breaker}
	switch x.route.upstream.Admit(borrowed{x}, admission, &x.pass) {
	case nil:
		return nil
	case breaker.ErrOpen:
		return breakerOpen
	}
	return cmp.Or(x.cause.Load(), overloaded)
}

// attempts ends with the final response's head, or a problem. A request goes again only if
// none of it was sent, or if we have all of it and its method says that twice is as once.
func (x *exchange) attempts() (upstream.Outcome, *problem) {
	u := x.route.upstream
	x.leasePinned()
	attempt := x.describe()
	x.server = x.firstServer(&attempt)
	if x.server == nil {
		return upstream.Unknown, noServer
	}
	u.EarnRetries()
	var tried []*upstream.Server
	for retries := 0; ; {
		err := x.attemptServer()
		outcome, failed := x.judge(err)
		x.report(&attempt, outcome, err)
		if retries > 0 {
			u.ReportRetry(&attempt, outcome)
		}
		if outcome == upstream.Good || outcome == upstream.Unknown || x.cause.Load() != nil {
			return outcome, failed
		}
		tried = append(tried, x.server)
		var next *upstream.Server
		switch {
		case outcome == upstream.Unreached && x.uploaded == nil: // It costs the upstream nothing, so needs no budget.
			next = u.Pick(attempt.Key, tried)
		case retries < u.Retries && x.mayRetry(err) && u.SpendRetry(&attempt):
			next = cmp.Or(u.Pick(attempt.Key, tried), x.server)
			retries++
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

func (x *exchange) describe() upstream.Attempt {
	attempt := upstream.Attempt{Method: x.request.Method, Host: x.request.Host, Target: x.request.Target}
	if u := x.route.upstream; u.Balance == config.Hash {
		attempt.Key, _ = x.key(u.HashBy)
	}
	return attempt
}

// firstServer returns nil if every server is down.
func (x *exchange) firstServer(attempt *upstream.Attempt) *upstream.Server {
	u := x.route.upstream
	if pinned := x.lease.Server(u); pinned != nil {
		return pinned
	}
	picked := u.Pick(attempt.Key, nil)
	if picked == nil {
		return nil
	}
	return picked.Divert(attempt)
}

// attemptServer tries once more if only the connection was at fault.
func (x *exchange) attemptServer() error {
	err := x.attempt(false)
	if !needsFreshConnection(err, x.request.Method, x.body) || x.cause.Load() != nil {
		return err
	}
	x.hangUp()
	x.touch()
	return x.attempt(true)
}

// needsFreshConnection reports whether only its connection failed a request, and it may go again.
func needsFreshConnection(err error, method string, body upstream.Body) bool {
	return body.Whole && (err == upstream.ErrStale && message.IsIdempotent(method) || err == upstream.ErrUnprocessed)
}

// mayRetry takes the error of an attempt, or nil if that got a response.
func (x *exchange) mayRetry(err error) bool {
	// On another connection, the request would be of another user or handshake.
	pinned := x.lease != nil
	if pinned || !x.body.Whole || !message.IsIdempotent(x.request.Method) {
		return false
	}
	if err != nil {
		return true
	}
	return x.response.Status >= 502 && x.response.Status <= 504 && x.response.Header.Get("Retry-After") == ""
}

// expectResponse sets how long the upstream has to begin its response.
func (x *exchange) expectResponse() {
	h, idle := x.request.Header, x.route.upstream.StreamIdle
	switch {
	case !upstream.IsStream(h):
		x.expected = expectation{x.route.Timeout, false}
	case upstream.IsGRPC(h):
		// Nothing tells a unary call from a stream whose first message is long in coming, but for its deadline.
		x.expected = expectation{max(idle, x.route.Timeout), true}
		timeout, stated := http2.ParseTimeout(h.Get("Grpc-Timeout"))
		x.deadline = stated && timeout <= x.expected.patience
		if x.deadline {
			x.expected.patience = max(timeout, time.Millisecond)
			x.deadlineAt = time.Now().Add(timeout)
		}
	case x.body.Whole:
		x.expected = expectation{x.route.Timeout, false}
	default:
		x.expected = expectation{idle, true}
	}
}

func (x *exchange) needs(fresh bool) upstream.Needs {
	h, http1 := &x.request, x.protocol != "HTTP/2"
	return upstream.Needs{
		Fresh: fresh, Upgrade: h.Upgrade != "", PeekForTrailer: http1,
		GRPC: h.TakesTrailers && upstream.IsGRPC(h.Header), Lease: x.lease,
	}
}

var errInterim = errors.New("too many interim responses, or a switch of protocols that was not asked for")

func (x *exchange) attempt(fresh bool) error {
	x.expectResponse()
	call, err := x.send(fresh)
	if err != nil {
		return err
	}
	if x.body.Whole {
		return x.awaitResponse(call)
	}
	if !upstream.MayRefuse(call) {
		x.startUpload(call, false)
		return x.awaitResponse(call)
	}
	upload := newResendable(call, &x.proxy.keptUploads)
	x.startUpload(upload, false)
	err = x.awaitResponse(call)
	if err != upstream.ErrUnprocessed {
		upload.settle()
		return err
	}
	err = x.resendUpload(upload)
	upload.settle()
	if err != nil {
		return err
	}
	return x.awaitResponse(x.call)
}

// send begins a call with the request's head, and as much of its body as was gathered.
func (x *exchange) send(fresh bool) (upstream.Call, error) {
	call, err := x.server.Connect(x, &x.slot, x.needs(fresh))
	if err != nil {
		return nil, err
	}
	x.setCall(call)
	err = call.Send(&x.request, x.body)
	x.sent = x.sent || !errors.Is(err, upstream.ErrUnreached)
	return call, err
}

// awaitResponse reads the final response's head, and passes on any interim ones.
func (x *exchange) awaitResponse(call upstream.Call) error {
	const maxInterim = 32
	for range maxInterim {
		switch err := call.Response(&x.response); {
		case err != nil || x.response.Status >= 200:
			return err
		case x.response.Status == 101 && x.request.Upgrade != "" && message.Equal(x.response.Upgrade, x.request.Upgrade):
			return nil
		case x.response.Status == 101:
			return errInterim
		case x.response.Status != 100: // which the client has had from us, if it asked
			x.touch()
			x.writing.Store(true)
			x.client.inform(&x.response)
			x.touch()
			x.writing.Store(false)
		}
	}
	return errInterim
}

func (x *exchange) judge(err error) (upstream.Outcome, *problem) {
	const grpcUnavailable = "14"
	switch cause := x.cause.Load(); {
	case err == nil && x.response.Header.Get("Grpc-Status") == grpcUnavailable:
		return upstream.Overloaded, nil
	case err == nil:
		return upstream.OutcomeOf(x.response.Status), nil
	case cause == clientGone && !x.body.Whole && !x.isUploaded.Load():
		// The upstream was still waiting for the client, so its time says nothing of its load.
		return upstream.Unknown, cause
	case cause == clientGone, cause == upstreamSlow && x.deadline:
		return upstream.Abandoned, cause
	case cause == upstreamSlow:
		return upstream.Overloaded, cause
	case cause != nil:
		return upstream.Unknown, cause
	case x.deadline && !time.Now().Before(x.deadlineAt):
		// The upstream reset the stream at the client's deadline, just before the gateway's own timer fired.
		return upstream.Abandoned, upstreamSlow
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
	return upstream.Failed, badResponse
}

var errNoResponse = errors.New("no response in time")

// report tells the server how an attempt went.
func (x *exchange) report(attempt *upstream.Attempt, outcome upstream.Outcome, err error) {
	// If clients are less patient than we are, their leaving is all that shows a server that hangs.
	const longWait = time.Second
	if outcome == upstream.Good && !attempt.IsControl() {
		x.server.Report(attempt, outcome, nil)
		return
	}
	attempt.Waited = clock() - time.Duration(x.moved.Load())
	gaveUp := outcome == upstream.Abandoned && x.body.Whole && !x.route.LongPoll && attempt.Waited >= longWait
	timedOut := outcome == upstream.Overloaded && err != nil
	attempt.Unanswered = gaveUp || timedOut
	switch {
	case attempt.Unanswered:
		outcome, err = upstream.Overloaded, errNoResponse
	case err == nil:
		err = fmt.Errorf("status %d", x.response.Status)
	}
	x.server.Report(attempt, outcome, err)
}

// hangUp ends the call to the upstream, if there is one.
func (x *exchange) hangUp() {
	if call := x.call; call != nil {
		x.stopUpload()
		x.setCall(nil)
		call.Finish()
	}
}
