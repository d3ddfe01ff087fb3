package scenario

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Dialing is how connections are made. The zero value is the usual way.
// The fields that are tagged to be left out never reach another process as part of it.
type Dialing struct {
	Authorities  *x509.CertPool          `json:"-"` // nil for the system's
	Certificates []tls.Certificate       `json:"-"`
	Resolved     map[string][]netip.Addr // by "host:port", in lower case
	Socket       string                  `json:"-"` // a Unix socket, for every connection
	Sources      []netip.Addr            `json:"-"`
	NoKeepAlive  bool
	Proxy        *Proxy // or nil
	// AlwaysTunnel has even plain HTTP/1.1 go through a tunnel of the proxy's, as a WebSocket must.
	AlwaysTunnel bool
}

// GobEncode encodes d for a worker. It goes through JSON, because gob can't be told to leave out a field.
func (d Dialing) GobEncode() ([]byte, error) { return json.Marshal(d) }

// GobDecode undoes GobEncode. Whatever data holds, it sets no socket and no source address.
func (d *Dialing) GobDecode(data []byte) error { return json.Unmarshal(data, d) }

// Resolve adds "HOST:PORT:ADDRESS[,ADDRESS]", as curl takes it.
func (d *Dialing) Resolve(text string) error {
	host, rest, _ := strings.Cut(text, ":")
	port, list, _ := strings.Cut(rest, ":")
	for item := range strings.SplitSeq(list, ",") {
		address, err := netip.ParseAddr(strings.Trim(item, "[] "))
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || host == "" {
			return errors.New("write HOST:PORT:ADDRESS, as in app.example:443:10.0.0.5")
		}
		if d.Resolved == nil {
			d.Resolved = map[string][]netip.Addr{}
		}
		name := strings.ToLower(host) + ":" + port
		d.Resolved[name] = append(d.Resolved[name], address.Unmap())
	}
	return nil
}

// Secure reports whether r goes over TLS.
func (r Request) Secure() bool {
	return r.URL.Scheme == "https" || r.URL.Scheme == "wss" || r.URL.Scheme == "grpcs"
}

// Origin is r's, as an http or https URL.
func (r Request) Origin() *url.URL {
	scheme := "http"
	if r.Secure() {
		scheme = "https"
	}
	return &url.URL{
		Scheme: scheme,
		User:   r.URL.User,
		Host:   r.URL.Host,
	}
}

// Port is the port to connect to.
func (r Request) Port() uint16 {
	if port, err := strconv.ParseUint(r.URL.Port(), 10, 16); err == nil {
		return uint16(port)
	}
	if r.Secure() {
		return 443
	}
	return 80
}

// TLS is the client's configuration, or nil without TLS. The server is asked for
// the name in the Host header.
func (r Request) TLS() *tls.Config {
	if !r.Secure() {
		return nil
	}
	name := r.Host()
	if host, _, err := net.SplitHostPort(name); err == nil {
		name = host
	}
	config := &tls.Config{
		ServerName:         strings.Trim(name, "[]"),
		InsecureSkipVerify: r.Insecure,
		RootCAs:            r.Dialing.Authorities,
		Certificates:       r.Dialing.Certificates,
		NextProtos:         []string{"http/1.1"},
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
	if r.HTTP2 { // the second makes a server that lacks the first say so, rather than hang up
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	return config
}

// Pinned is the addresses that stand in for r's host, or nil.
func (r Request) Pinned() []netip.Addr {
	return r.Dialing.Resolved[strings.ToLower(r.URL.Hostname())+":"+strconv.Itoa(int(r.Port()))]
}

// Endpoint is where r's connections go.
func (r Request) Endpoint(ctx context.Context) transport.Endpoint {
	d, addresses := r.Dialing, r.Pinned()
	if d.Proxy != nil {
		return r.proxyEndpoint(ctx)
	}
	if d.Socket != "" {
		addresses = []netip.Addr{netip.IPv4Unspecified()}
	}
	e := transport.Endpoint{TLS: r.TLS()}
	if addresses == nil {
		e = transport.Resolve(ctx, r.URL.Hostname(), r.Port(), r.TLS())
	}
	for _, address := range addresses {
		e.Addresses = append(e.Addresses, netip.AddrPortFrom(address, r.Port()))
	}
	e.Socket, e.Sources = d.Socket, d.Sources
	return e
}
