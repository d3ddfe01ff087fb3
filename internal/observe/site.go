package observe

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
	"strings"
	"sync/atomic"
	"time"
)

// patience is how long a fetch may take beyond the time it asks for. An
// overloaded service is slow to answer these too.
const patience = 15 * time.Second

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

// site fetches pages beneath one URL.
type site struct {
	base    *url.URL
	name    string // in place of base, for a socket that the user named
	access  Access
	client  *http.Client
	fetches atomic.Int64
	gone    atomic.Bool // it was waited for in vain, and has not answered since
}

func newSite(address string, access Access) (*site, error) {
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("write host:port, or an http or https URL")
	}
	return &site{base: base, access: access, client: &http.Client{
		// On a kept connection, Go's client would silently repeat a failed fetch.
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: access.TLS, DialContext: access.Dial},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// String is the address, without credentials.
func (s *site) String() string { return cmp.Or(s.name, s.base.Scheme+"://"+s.base.Host+s.base.Path) }

// Host is the address's "host:port", or "unix:PATH".
func (s *site) Host() string { return cmp.Or(s.name, s.base.Host) }

// ErrBusy means that someone else is taking the same kind of profile.
var ErrBusy = errors.New("another profiler is using it")

// refusal is a status other than 200.
type refusal int

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", int(r), http.StatusText(int(r)))
}

// fetch returns whatever arrived, also with an error.
func (s *site) fetch(ctx context.Context, page string, query url.Values, within time.Duration, limit int64) ([]byte, error) {
	return s.send(ctx, http.MethodGet, page, query, within, limit)
}

func (s *site) send(ctx context.Context, method, page string, query url.Values, within time.Duration, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, within, fmt.Errorf("no answer within %s", within.Round(time.Second)))
	defer cancel()
	u := *s.base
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
		return nil, withoutURL(err)
	}
	if s.access.Header != nil {
		request.Header, request.Host = s.access.Header, s.access.Header.Get("Host")
	}
	s.fetches.Add(1)
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer reply.Body.Close()
	s.gone.Store(false)
	if reply.StatusCode == http.StatusInternalServerError && reply.Header.Get("X-Go-Pprof") != "" {
		return nil, ErrBusy
	}
	if reply.StatusCode != http.StatusOK {
		return nil, refusal(reply.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int64) error {
	if limit%(1<<20) != 0 {
		return fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

// persist repeats try for as long as it fails as a dropped tunnel would, up to
// the time allowed for reconnecting.
func (s *site) persist(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(s.access.Reconnect)
	for {
		err := try()
		if !isDropped(err) || s.gone.Load() || ctx.Err() != nil {
			return err
		}
		if time.Now().After(deadline) {
			s.gone.Store(true)
			return err
		}
		pause(ctx, 200*time.Millisecond)
	}
}

// isDropped reports whether a connection could not be made, or broke.
func isDropped(err error) bool {
	failed, ofNetwork := errors.AsType[*net.OpError](err)
	// TLS reports an alert as an operation too.
	return ofNetwork && !strings.HasSuffix(failed.Op, " error") || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		err != nil && strings.Contains(err.Error(), "server closed idle connection") // which net/http doesn't export
}

// withoutURL drops the URL from err, since its query may hold a secret.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
