// Package pprof fetches and parses the profiles of net/http/pprof, which kit/probe serves too.
package pprof

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
)

const (
	pprofPath = "/debug/pprof/"
	// StatePage is kit/probe's own page, as its index links to it.
	StatePage = "../brunt/state"
	// MaxDownload bounds each profile and trace.
	MaxDownload = 128 << 20
)

// Client is a service's net/http/pprof pages.
type Client struct {
	*pages.Site
	isProbe bool // known once Check has passed
}

// New makes a client of "host:port" or a URL, with or without /debug/pprof,
// or of a probe at "unix:PATH".
func New(address string, access pages.Access) (*Client, error) {
	if socket, isUnix := strings.CutPrefix(address, "unix:"); isUnix && strings.Trim(socket, "0123456789") != "" {
		s := socketClient(socket, access)
		s.Name = address
		return s, nil
	}
	s, err := pages.New(address, access)
	if err != nil {
		return nil, err
	}
	base := s.Base
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/")+"/", ""
	if prefix, _, found := strings.Cut(base.Path, pprofPath); found || !strings.HasSuffix(base.Path, "/pprof/") {
		base.Path = strings.TrimRight(prefix, "/") + pprofPath
	}
	return &Client{Site: s}, nil
}

// NewSocket makes a client of a probe on a Unix socket.
func NewSocket(socket string) *Client { return socketClient(socket, pages.Access{}) }

func socketClient(socket string, access pages.Access) *Client {
	access.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	s, _ := New("probe", access)
	return s
}

// Check reports whether pprof's index answers in time. Many services answer 200
// to any path, so it reads the page. Older versions of Go escape its equals signs.
func (s *Client) Check(ctx context.Context, within time.Duration) error {
	page, err := s.Index(ctx, within)
	if err == nil && !(bytes.Contains(page, []byte("goroutine?debug")) && bytes.Contains(page, []byte("heap?debug"))) {
		return errors.New("the page there is not the index of net/http/pprof")
	}
	s.isProbe = bytes.Contains(page, []byte(StatePage))
	return err
}

// Index fetches the list of profiles.
func (s *Client) Index(ctx context.Context, within time.Duration) ([]byte, error) {
	return s.Fetch(ctx, "", nil, within, 256<<10)
}

// Await reports whether the client answers, or does again once its tunnel is back.
func (s *Client) Await(ctx context.Context) bool {
	return s.Persist(ctx, func() error {
		_, err := s.Index(ctx, pages.Patience)
		return err
	}) == nil
}

// IsProbe reports whether the pages are kit/probe's. That is known once Check has passed.
func (s *Client) IsProbe() bool { return s.isProbe }
