package experiment

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/kit/probe"
)

// findSubject works out how the target can be observed. It fails if a way that
// the user named doesn't work.
func (s *session) findSubject(ctx context.Context) error {
	if s.NoObserve {
		return nil
	}
	if s.subject.PID = s.PID; s.PID != 0 {
		if _, err := probe.ReadProcess(s.PID); err != nil {
			return fmt.Errorf("--pid: there is no process %d in /proc. No load was sent", s.PID)
		}
	}
	if s.launched != nil {
		s.subject.PID = s.launched.serverPID(s.Request.Port())
	}
	// A service that we have just started may open its second listener a little later.
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		err := s.findPprof(ctx)
		if s.subject.Pprof != nil || ctx.Err() != nil {
			return nil
		}
		if s.launched != nil && time.Since(began) < time.Second {
			continue
		}
		if s.Pprof != nil {
			return fmt.Errorf("--pprof: no profiles at %s: %w. No load was sent", s.Pprof, err)
		}
		if s.endpoint.Err == nil {
			s.note(`For a diagnosis to the line, let brunt start the service with --build PKG, or have it import _ "net/http/pprof" (--pprof names another port).`)
		}
		return nil
	}
}

func (s *session) findPprof(ctx context.Context) (err error) {
	candidates, within := []*observe.Source{s.Pprof}, 5*time.Second
	if s.Pprof == nil {
		candidates, within = s.launched.sources(s.Request.Port()), time.Second
		if s.endpoint.Err == nil {
			candidates = append(candidates, s.originSource())
		}
	}
	for _, source := range candidates {
		if err = source.Check(ctx, within); err == nil {
			s.subject.Pprof = source
			break
		}
	}
	return err
}

// originSource is pprof on the target's own origin, which gets the same credentials.
func (s *session) originSource() *observe.Source {
	r := s.Request
	header := http.Header{}
	for _, f := range r.Headers {
		header.Add(f.Name, f.Value)
	}
	for _, ofTheBody := range []string{"Accept-Encoding", "Content-Type", "Content-Length", "Transfer-Encoding", "Range", "Expect"} {
		header.Del(ofTheBody)
	}
	origin := *r.URL
	origin.Path, origin.RawPath, origin.RawQuery, origin.Fragment = "", "", "", ""
	source, _ := observe.NewSource(origin.String(), header, r.TLS()) // the URL has been checked
	return source
}
