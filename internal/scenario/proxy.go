package scenario

import (
	"context"
	"encoding/base64"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Proxy is an HTTP proxy. It is sent plain HTTP/1.1 requests with their whole URLs, and asked for a tunnel for the
// rest.
type Proxy struct {
	Host string
	Port uint16
	// Authorization is the value of the Proxy-Authorization header, or empty.
	Authorization string
	Password      string // to redact
}

// SetProxy takes "http://[USER:PASSWORD@]HOST:PORT". The scheme may be left out. Its errors never repeat the text.
func (d *Dialing) SetProxy(text string) error {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" || u.Hostname() == "" {
		return errors.New("a proxy is written as http://HOST:PORT; brunt has no SOCKS, and no TLS to a proxy")
	}
	d.Proxy = &Proxy{Host: u.Hostname(), Port: Request{URL: u}.Port()}
	if u.User != nil {
		d.Proxy.Password, _ = u.User.Password()
		d.Proxy.Authorization = "Basic " +
			base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+d.Proxy.Password))
	}
	return nil
}

// Tunnels reports whether r's connections are tunnels through a proxy.
func (r Request) Tunnels() bool {
	return r.Dialing.Proxy != nil && (r.Secure() || r.HTTP2 || r.Dialing.AlwaysTunnel)
}

// isForwarded reports whether a proxy reads r and sends it on.
func (r Request) isForwarded() bool { return r.Dialing.Proxy != nil && !r.Tunnels() }

func (r Request) proxyEndpoint(ctx context.Context) transport.Endpoint {
	proxy := r.Dialing.Proxy
	e := transport.Resolve(ctx, proxy.Host, proxy.Port, r.TLS())
	e.Sources = r.Dialing.Sources
	if r.Tunnels() {
		address := net.JoinHostPort(r.URL.Hostname(), strconv.Itoa(int(r.Port())))
		e.Tunnel = transport.Tunnel{To: address, Authorization: proxy.Authorization}
	}
	return e
}
