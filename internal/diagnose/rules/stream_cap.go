package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var streamCap = register(&Rule{
	ID:      "stream-cap",
	Meaning: "Calls wait for an HTTP/2 stream: the service's to a gRPC upstream, or brunt's to the service.",
	Needs:   []*Need{needsWaits},
	Knob:    SizeKnob,
	check:   checkStreamCap,
})

const streamCapFix = "Raise the server's limit on concurrent streams (grpc.MaxConcurrentStreams, " +
	"HTTP2Config.MaxConcurrentStreams, nginx's http2_max_concurrent_streams), or spread the calls over more connections."

func checkStreamCap(m *model.Model) []*cause {
	var causes []*cause
	for _, pool := range m.FullOfKind(model.ConnectionPool) {
		if !pool.Client.Streams {
			continue
		}
		c := fullPool(m, pool)
		c.Summary = fmt.Sprintf("%s is spent at %s waiting for a free HTTP/2 stream to %s.",
			waitShare(m, pool.Wait), c.Site, pool.Client.Dependency)
		c.Evidence = append(c.Evidence, fmt.Sprintf("about %.0f streams are in use at any time", pool.Busy))
		c.Fix = streamCapFix
		causes = append(causes, c)
	}
	return causes
}

// StreamCap is the finding for a service whose own limit kept brunt's requests waiting, for the given share of their
// time, on so many connections.
func StreamCap(limit, connections int, share float64) Finding {
	return Finding{
		ID: streamCap.ID, Confidence: "suspected", Share: share, Fix: streamCapFix,
		Summary: fmt.Sprintf("%s of a request's time is spent waiting for a stream: the server allows %d at once on a connection.",
			percent(share), limit),
		Evidence: []string{
			fmt.Sprintf("all %d streams that -c %d gives were in use", limit*connections, connections),
			"a request that has one is answered as quickly as ever",
		},
	}
}
