package fleet

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/redact"
)

// Broker is how to reach NATS.
type Broker struct {
	URL         string      // or several, with commas; it may have a password or a token
	Credentials string      // a .creds file
	TLS         *tls.Config // nil to go by the URL and the server
}

// String has no secret.
func (b Broker) String() string { return redact.Servers(b.URL) }

// connect fails at once if there is no server. Later, it reconnects for as long as it takes.
func (b Broker) connect(name string, more ...nats.Option) (*nats.Conn, error) {
	options := append([]nats.Option{
		nats.Name(name), nats.Timeout(lostAfter), nats.MaxReconnects(-1), nats.ReconnectWait(heartbeat), nats.PingInterval(2 * time.Second), nats.FlusherTimeout(abandonAfter),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default one prints
	}, more...)
	if b.Credentials != "" {
		options = append(options, nats.UserCredentials(b.Credentials))
	}
	if b.TLS != nil {
		options = append(options, nats.Secure(b.TLS))
	}
	conn, err := nats.Connect(b.URL, options...)
	switch {
	case err == nil:
		return conn, nil
	case strings.HasPrefix(err.Error(), "parse "): // which would quote the password
		return nil, errors.New("--nats is a URL such as nats://127.0.0.1:4222; escape any % or / in its password")
	}
	return nil, fmt.Errorf("connecting to NATS at %s: %s", b, strings.TrimPrefix(err.Error(), "nats: "))
}
