package chaos

import (
	"cmp"
	"errors"
	"net"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
)

// Route is where a proxy listens, and where it sends what it gets.
type Route struct {
	Name       string
	Listen, To string // host:port
	HTTP       bool   // it reads the requests
}

// SetListen takes a port alone for one on loopback.
func (r *Route) SetListen(text string) error {
	host, port, ok := input.SplitAddress(text)
	if !ok {
		return errors.New("write a port, or a host and a port, such as 127.0.0.1:15432")
	}
	r.Listen = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	return nil
}

// SetTo never repeats text in its error: a database's URL has a password.
func (r *Route) SetTo(text string) error {
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL && strings.EqualFold(scheme, "http") {
		text, r.HTTP = strings.TrimSuffix(rest, "/"), true
		if strings.LastIndex(text, ":") <= strings.LastIndex(text, "]") {
			text += ":80"
		}
	}
	host, port, ok := input.SplitAddress(text)
	if !ok || port == "0" {
		return errors.New("write a host and a port, such as 127.0.0.1:5432; TLS and any other protocol pass through as they are")
	}
	r.To = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	return nil
}
