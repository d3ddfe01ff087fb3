package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/stats"
)

const streamCapFix = "Raise the server's limit on concurrent streams (grpc.MaxConcurrentStreams, HTTP2Config.MaxConcurrentStreams, nginx's http2_max_concurrent_streams), or spread the calls over more connections."

// outOfStreams is for a service that is the client.
func (c *evidenceCase) outOfStreams(through *client, queue wait, calling func(part) bool, site Site) Finding {
	f := c.poolTooSmall(through, queue, calling, site)
	busy, _ := c.loaded.calls(calling)
	f.ID, f.Fix = "stream-cap", streamCapFix
	f.Summary = fmt.Sprintf("%s of a request's time is spent at %s waiting for a free HTTP/2 stream to %s.", stats.FormatShare(queue.share), site, through.dependency)
	if f.Evidence = f.Evidence[:min(len(f.Evidence), 2)]; busy >= 0.5 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("about %.0f streams are in use at any time", busy))
	}
	return f
}

// StreamCap is for a service whose own limit kept requests waiting, for the given
// share of their time, on so many connections.
func StreamCap(limit, connections int, share float64) Finding {
	return Finding{
		ID: "stream-cap", Confidence: "suspected", Share: share, Fix: streamCapFix,
		Summary:  fmt.Sprintf("%s of a request's time is spent waiting for a stream: the server allows %d at once on a connection.", stats.FormatShare(share), limit),
		Evidence: []string{fmt.Sprintf("all %d streams that -c %d gives were in use", limit*connections, connections), "a request that has one is answered as quickly as ever"},
	}
}
