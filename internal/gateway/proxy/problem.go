package proxy

import (
	"errors"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// problem is why a request did not get all of an upstream's response. The client is told
// the text, which says nothing of what is behind the gateway. Logs and metrics have the name.
type problem struct {
	status     int
	name, text string
}

// statusGone is what nginx, too, logs for a client that left.
const statusGone = 499

var (
	dotSegments    = &problem{400, "bad_request", "the path has a . or .. segment"}
	ambiguous      = &problem{400, "bad_request", "the path can be read as that of another route"}
	repeatedKey    = &problem{400, "bad_request", "a header that identifies the caller is given twice"}
	noToken        = &problem{401, "unauthorized", "this needs one bearer token"}
	noRoute        = &problem{404, "no_route", "no route matches"}
	wrongMethod    = &problem{405, "no_route", "no route matches with this method"}
	slowClient     = &problem{408, "slow_client", "the request took too long to arrive"}
	tooLarge       = &problem{413, "too_large", "the body is too large"}
	rateLimited    = &problem{429, "rate_limited", "too many requests"}
	clientGone     = &problem{statusGone, "client_gone", ""}
	unreached      = &problem{502, "unreached", "the upstream can't be reached"}
	badResponse    = &problem{502, "bad_reply", "the upstream gave no valid response"}
	brokenResponse = &problem{502, "broken_reply", ""}
	serverError    = &problem{502, "server_error", ""} // a 5xx that a substitute replaced
	overloaded     = &problem{503, "shed", "the upstream is overloaded"}
	breakerOpen    = &problem{503, "breaker_open", "the upstream is failing"}
	noServer       = &problem{503, "no_server", "the upstream has no healthy server"}
	shortage       = &problem{503, "shortage", "the gateway is overloaded"}
	upstreamSlow   = &problem{504, "timeout", "the upstream took too long"}
)

// fromClient is the problem that an error in reading a request stands for.
func fromClient(err error) *problem {
	if refused, ok := errors.AsType[*message.Error](err); ok {
		return &problem{refused.Status, "bad_request", refused.Why}
	}
	return clientGone
}
