package observe

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

const (
	pprofPath = "/debug/pprof/"
	// maxDownload bounds each profile and trace.
	maxDownload = 128 << 20
	// patience is how long a fetch may take beyond the time it asks for. An
	// overloaded service is slow to answer these too.
	patience = 15 * time.Second
)

// Source is a service's net/http/pprof pages.
type Source struct {
	base    *url.URL
	header  http.Header
	client  *http.Client
	isProbe bool // known once Check has passed
}

// NewSource makes a source of "host:port" or a URL, with or without
// /debug/pprof. header is sent with every fetch; it and config may be nil.
func NewSource(address string, header http.Header, config *tls.Config) (*Source, error) {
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
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/")+"/", ""
	if prefix, _, found := strings.Cut(base.Path, pprofPath); found || !strings.HasSuffix(base.Path, "/pprof/") {
		base.Path = strings.TrimRight(prefix, "/") + pprofPath
	}
	return &Source{base: base, header: header, client: &http.Client{
		// On a kept connection, Go's client would silently repeat a failed fetch.
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: config},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// NewSocketSource makes a source of a probe on a Unix socket.
func NewSocketSource(socket string) *Source {
	s, _ := NewSource("probe", nil, nil)
	s.client.Transport.(*http.Transport).DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return s
}

// String is the source's address, without credentials.
func (s *Source) String() string { return s.base.Scheme + "://" + s.base.Host + s.base.Path }

// Check reports whether pprof's index answers in time. Many services answer 200
// to any path, so it reads the page.
func (s *Source) Check(ctx context.Context, within time.Duration) error {
	page, err := s.fetch(ctx, "", nil, within, 256<<10)
	if err == nil && !(bytes.Contains(page, []byte("goroutine?debug=")) && bytes.Contains(page, []byte("heap?debug="))) {
		return errors.New("the page there is not the index of net/http/pprof")
	}
	s.isProbe = bytes.Contains(page, []byte(statePage))
	return err
}

const statePage = "../brunt/state"

// state returns nil unless the source is a probe, and answers.
func (s *Source) state(ctx context.Context) *probe.State {
	if s == nil || !s.isProbe {
		return nil
	}
	state := new(probe.State)
	if page, err := s.fetch(ctx, statePage, nil, patience, 1<<20); err != nil || json.Unmarshal(page, state) != nil {
		return nil
	}
	return state
}

// fetch returns whatever arrived, also with an error.
func (s *Source) fetch(ctx context.Context, page string, query url.Values, within time.Duration, limit int64) ([]byte, error) {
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if s.header != nil {
		request.Header, request.Host = s.header, s.header.Get("Host")
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusInternalServerError && reply.Header.Get("X-Go-Pprof") != "" {
		return nil, errors.New("another profiler is using it")
	}
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return data, err
}

// withoutURL drops the URL from err, since its query may hold a secret.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
