package proxy

import "github.com/brunt-dev/brunt/internal/gateway/upstream"

// leasePinned finds the client's own upstream connection, if it has one or needs one. Package upstream says why.
func (x *exchange) leasePinned() {
	var proxiedFor string
	if x.proxied {
		proxiedFor = x.fromText
	}
	x.lease = x.peer.pins.Lease(x, x.route.upstream, x.request.Header, proxiedFor)
	if x.lease != nil {
		x.touch() // A wait for the connection is not the upstream's time.
	}
}

// identifiedByConnection reports whether the upstream may know the user by something other than the request.
func (x *exchange) identifiedByConnection() bool {
	return x.lease != nil || x.peer.pins.Has(x.route.upstream) || upstream.HasConnectionCredentials(x.request.Header)
}

// awaitHandshakeUpload lets the upload finish if a challenge has overtaken it. To stop it would close the
// connection on which the challenge must be answered.
func (x *exchange) awaitHandshakeUpload() {
	if x.lease == nil || x.uploaded == nil || x.response.Close || !upstream.ContinuesHandshake(&x.response) {
		return
	}
	select {
	case <-x.uploaded:
	case <-x.Context().Done():
	}
}
