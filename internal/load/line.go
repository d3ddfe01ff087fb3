package load

import "github.com/brunt-dev/brunt/internal/load/transport"

// Line is a driver's connection, which is dialled at each address in turn. The
// zero value is hung up.
type Line struct {
	transport.Conn // nil while hung up
	route          transport.Route
	untried        int
}

// Dial hangs up, and starts a connection.
func (l *Line) Dial(host Host, to *transport.Rotation, h transport.Handler) error {
	l.HangUp()
	if to.Err != nil {
		return to.Err
	}
	l.untried = len(to.Addresses)
	return l.dialNext(host, to, h)
}

func (l *Line) dialNext(host Host, to *transport.Rotation, h transport.Handler) (err error) {
	l.route, l.untried = to.Next(), l.untried-1
	l.Conn, err = host.Poller.Dial(l.route, to.TLS, h)
	if err != nil {
		return l.Retry(host, to, h, err)
	}
	return nil
}

// Retry takes the error of a connection that never opened. It returns nil if
// another address is being tried.
func (l *Line) Retry(host Host, to *transport.Rotation, h transport.Handler, err error) error {
	l.HangUp()
	// A host without IPv6 answers an IPv6 address as if it had no ports left.
	if cause, _ := Classify(err); l.untried == 0 || cause != Refused && cause != Local {
		return err
	}
	to.Refused(l.route)
	return l.dialNext(host, to, h)
}

// HangUp closes the connection, if there is one.
func (l *Line) HangUp() {
	if l.Conn != nil {
		l.Close()
		l.Conn = nil
	}
}
