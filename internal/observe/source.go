package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

const (
	pprofPath = "/debug/pprof/"
	statePage = "../brunt/state"
	// maxDownload bounds each profile and trace.
	maxDownload = 128 << 20
)

// Source is a service's net/http/pprof pages.
type Source struct {
	*site
	isProbe bool // known once Check has passed
}

// NewSource makes a source of "host:port" or a URL, with or without /debug/pprof,
// or of a probe at "unix:PATH".
func NewSource(address string, access Access) (*Source, error) {
	if socket, isUnix := strings.CutPrefix(address, "unix:"); isUnix && strings.Trim(socket, "0123456789") != "" {
		s := socketSource(socket, access)
		s.name = address
		return s, nil
	}
	s, err := newSite(address, access)
	if err != nil {
		return nil, err
	}
	base := s.base
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/")+"/", ""
	if prefix, _, found := strings.Cut(base.Path, pprofPath); found || !strings.HasSuffix(base.Path, "/pprof/") {
		base.Path = strings.TrimRight(prefix, "/") + pprofPath
	}
	return &Source{site: s}, nil
}

// NewSocketSource makes a source of a probe on a Unix socket.
func NewSocketSource(socket string) *Source { return socketSource(socket, Access{}) }

func socketSource(socket string, access Access) *Source {
	access.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	s, _ := NewSource("probe", access)
	return s
}

// Check reports whether pprof's index answers in time. Many services answer 200
// to any path, so it reads the page. Older versions of Go escape its equals signs.
func (s *Source) Check(ctx context.Context, within time.Duration) error {
	page, err := s.index(ctx, within)
	if err == nil && !(bytes.Contains(page, []byte("goroutine?debug")) && bytes.Contains(page, []byte("heap?debug"))) {
		return errors.New("the page there is not the index of net/http/pprof")
	}
	s.isProbe = bytes.Contains(page, []byte(statePage))
	return err
}

func (s *Source) index(ctx context.Context, within time.Duration) ([]byte, error) {
	return s.fetch(ctx, "", nil, within, 256<<10)
}

// await reports whether the source answers, or does again once its tunnel is back.
func (s *Source) await(ctx context.Context) bool {
	return s.persist(ctx, func() error {
		_, err := s.index(ctx, patience)
		return err
	}) == nil
}

// state returns nil unless the source is a probe, and answers.
func (s *Source) state(ctx context.Context, query url.Values) *probe.State {
	if s == nil || !s.isProbe {
		return nil
	}
	state := new(probe.State)
	if page, err := s.fetch(ctx, statePage, query, patience, 1<<20); err != nil || json.Unmarshal(page, state) != nil {
		return nil
	}
	return state
}
