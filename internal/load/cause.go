package load

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"syscall"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Cause is why a request failed.
type Cause uint8

// The causes. Their String forms are the keys of a result's "errors".
const (
	NoError Cause = iota
	Timeout
	Refused
	Reset
	Truncated
	Protocol
	TLS
	DNS
	BadStatus
	Check
	Local
	Degraded
	causeCount
)

func (c Cause) String() string {
	return [causeCount]string{
		"", "timeout", "refused", "reset", "truncated", "protocol", "tls", "dns", "status", "check", "local", "degraded",
	}[c]
}

// errnoCauses gives each error by its POSIX and, if it differs, Winsock number.
var errnoCauses = []struct {
	errnos []syscall.Errno
	cause  Cause
	detail string
}{
	{[]syscall.Errno{syscall.ECONNREFUSED, 10061}, Refused, "nothing is listening there; check the host and port"},
	{
		[]syscall.Errno{syscall.EHOSTUNREACH, syscall.ENETUNREACH, syscall.EAFNOSUPPORT, 10051, 10065}, Refused,
		"there is no route to the host",
	},
	{[]syscall.Errno{syscall.EACCES, syscall.EPERM, 10013}, Refused, "a firewall on this host forbids the connection"},
	{
		[]syscall.Errno{syscall.EMFILE, syscall.ENFILE, 10024}, Local,
		"brunt ran out of file descriptors; raise `ulimit -n` or lower -c",
	},
	{
		[]syscall.Errno{syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, 10048, 10049}, Local,
		"this host ran out of local ports; keep connections alive, lower -c or widen the port range",
	},
	{
		[]syscall.Errno{syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC, 10055}, Local,
		"this host ran out of socket memory; lower -c",
	},
	{[]syscall.Errno{syscall.ETIMEDOUT, 10060}, Timeout, "the host stopped answering TCP"},
	{
		[]syscall.Errno{syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE, 10053, 10054}, Reset,
		"the server reset the connection; see its log for a crash or a connection limit",
	},
}

// Classify names the cause of a connection's error, and puts it in words that
// say what to do.
func Classify(err error) (Cause, string) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		for _, known := range errnoCauses {
			if slices.Contains(known.errnos, errno) {
				return known.cause, known.detail
			}
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Refused, "there is no such Unix socket"
	} else if errors.Is(err, syscall.EAGAIN) {
		return Refused, "the Unix socket's listen queue is full"
	}
	if refusal, ok := errors.AsType[*transport.TunnelError](err); ok {
		return Refused, refusal.Error()
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return DNS, "the name " + dns.Name + " did not resolve: " + dns.Err
	}
	if handshake, ok := errors.AsType[*transport.HandshakeError](err); ok {
		return TLS, describeHandshake(handshake.Err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Reset, "the server closed the connection without responding; see its log for a panic or a connection limit"
	}
	// TLS 1.3 refuses a client only after the handshake, with an alert.
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "remote error" || op.Op == "local error") {
		return TLS, err.Error()
	}
	return Reset, err.Error()
}

func describeHandshake(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the certificate's issuer is not trusted here; name it with --cacert, or add --insecure to skip the check"
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return invalid.Err.Error() + "; add --insecure to skip the check"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS on that port; try http://"
	}
	return "the handshake failed: " + err.Error()
}
