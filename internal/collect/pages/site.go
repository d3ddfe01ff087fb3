// Package pages fetches a service's debug pages over HTTP, with limits on their size and time, and waits for a tunnel
// that has dropped.
package pages

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/redact"
)

// Patience is how long a fetch may take beyond the time it asks for. An
// overloaded service is slow to answer these too.
const Patience = 15 * time.Second

// Access is what it takes to fetch a service's pages. The zero value will do
// for most.
type Access struct {
	Header http.Header
	TLS    *tls.Config
	// Dial, if not nil, makes every connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Reconnect is how long to wait for a dropped tunnel to come back.
	Reconnect time.Duration
}

// Site fetches pages beneath one URL.
type Site struct {
	Base    *url.URL
	Name    string // in place of Base, for a socket that the user named
	Access  Access
	client  *http.Client
	fetches atomic.Int64
	gone    atomic.Bool // it was waited for in vain, and has not answered since
}

// New takes "host:port", ":port" or a URL.
func New(address string, access Access) (*Site, error) {
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	isWebURL := err == nil && (base.Scheme == "http" || base.Scheme == "https")
	if !isWebURL || base.Hostname() == "" {
		return nil, errors.New("write host:port, or an http or https URL")
	}
	return &Site{Base: base, Access: access, client: &http.Client{
		// On a kept connection, Go's client would silently repeat a failed fetch.
		Transport: &http.Transport{
			DisableKeepAlives:  true,
			DisableCompression: true,
			TLSClientConfig:    access.TLS,
			DialContext:        access.Dial,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// String is the address, without credentials.
func (s *Site) String() string {
	return cmp.Or(s.Name, s.Base.Scheme+"://"+s.Base.Host+redact.Target(s.Base.Path))
}

// AddSecrets adds the credentials that are sent to the site.
func (s *Site) AddSecrets(secrets *redact.Secrets) {
	secrets.AddURL(s.Base)
	for name, values := range s.Access.Header {
		for _, value := range values {
			secrets.AddHeader(name, value)
		}
	}
}

// Host is the address's "host:port", or "unix:PATH".
func (s *Site) Host() string { return cmp.Or(s.Name, s.Base.Host) }

// ErrBusy means that someone else is taking the same kind of profile.
var ErrBusy = errors.New("another profiler is using it")

// ErrGatewayAdmin means that profiles were asked of the admin address of a brunt-gateway.
var ErrGatewayAdmin = errors.New("that is the admin address of a brunt-gateway, which serves profiles only at an " +
	"address of their own. Add `probe: 127.0.0.1:6060` to its file and reload it, or start it with --probe 6060, " +
	"and give brunt that address")

// ErrProbeToken means that a kit/probe was not sent the token that it has.
var ErrProbeToken = errors.New("the probe answers only with its token; " +
	"pass --pprof ADDRESS and --pprof-header 'Authorization: Bearer TOKEN'")

// Refusal is a status other than 200.
type Refusal int

func (r Refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", int(r), http.StatusText(int(r)))
}

// Fetch returns whatever arrived, also with an error.
func (s *Site) Fetch(
	ctx context.Context, page string, query url.Values, within time.Duration, limit int64,
) ([]byte, error) {
	return s.Send(ctx, http.MethodGet, page, query, within, limit)
}

// Send is Fetch with another method.
func (s *Site) Send(
	ctx context.Context, method, page string, query url.Values, within time.Duration, limit int64,
) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, within, fmt.Errorf("no answer within %s", within.Round(time.Second)))
	defer cancel()
	u := *s.Base
	if page != "" {
		u.Path = path.Join(u.Path, page)
	}
	all := u.Query()
	for name, values := range query {
		all[name] = values
	}
	u.RawQuery = all.Encode()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, redact.WithoutURL(err)
	}
	if s.Access.Header != nil {
		request.Header, request.Host = s.Access.Header, s.Access.Header.Get("Host")
	}
	s.fetches.Add(1)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, redact.WithoutURL(err)
	}
	defer response.Body.Close()
	s.gone.Store(false)
	if response.StatusCode == http.StatusInternalServerError && response.Header.Get("X-Go-Pprof") != "" {
		return nil, ErrBusy
	}
	if response.StatusCode == http.StatusNotFound && response.Header.Get("Brunt-Gateway") == "admin" {
		return nil, ErrGatewayAdmin
	}
	if response.Header.Get("WWW-Authenticate") == `Bearer realm="brunt probe"` {
		return nil, ErrProbeToken
	}
	if response.StatusCode != http.StatusOK {
		return nil, Refusal(response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], TooLarge(limit)
	}
	return data, err
}

// TooLarge is the error for something that is over a limit in bytes.
func TooLarge(limit int64) error {
	if limit%(1<<20) != 0 {
		return fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

// Persist repeats try for as long as it fails as a dropped tunnel would, up to
// the time allowed for reconnecting.
func (s *Site) Persist(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(s.Access.Reconnect)
	for {
		err := try()
		if !IsDropped(err) || s.gone.Load() || ctx.Err() != nil {
			return err
		}
		if time.Now().After(deadline) {
			s.gone.Store(true)
			return err
		}
		Pause(ctx, 200*time.Millisecond)
	}
}

// IsDropped reports whether a connection could not be made, or broke.
func IsDropped(err error) bool {
	failed, ofNetwork := errors.AsType[*net.OpError](err)
	// TLS reports an alert as an operation too.
	return ofNetwork && !strings.HasSuffix(failed.Op, " error") || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) ||
		err != nil && strings.Contains(err.Error(), "server closed idle connection") // which net/http doesn't export
}

// Pause sleeps, unless the context ends first.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Fetches counts the requests that have been sent.
func (s *Site) Fetches() int64 { return s.fetches.Load() }

// Seconds is the query that asks a page to last for d. It is nil for zero.
func Seconds(d time.Duration) url.Values {
	if d == 0 {
		return nil
	}
	return url.Values{"seconds": {strconv.FormatFloat(d.Round(10*time.Millisecond).Seconds(), 'f', -1, 64)}}
}
