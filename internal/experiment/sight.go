package experiment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/prometheus"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Sight is the ways to see the service that the user named. The i-th of Pprof
// and of Metrics are one process, and PID is the first.
type Sight struct {
	Pprof   []*pprof.Client
	Metrics []*prometheus.Page
	PID     int      // of a local process; zero if unknown
	Src     []string // folders with its source
	// Databases go with the first process.
	Databases []*database.Source
}

// Reconnect is how long a dropped tunnel is waited for.
const Reconnect = 10 * time.Second

// namedWithin is how long a page that the user named has to answer.
const namedWithin = 5 * time.Second

// subjects always has one, which may be invisible. It fails if a way doesn't work.
func (s Sight) subjects(ctx context.Context) ([]collect.Subject, error) {
	subjects := make([]collect.Subject, max(len(s.Pprof), len(s.Metrics), 1))
	subjects[0].PID, subjects[0].Databases = s.PID, s.Databases
	if s.PID != 0 {
		if _, err := probe.ReadProcess(s.PID); err != nil {
			return nil, fmt.Errorf("--pid: there is no process %d in /proc", s.PID)
		}
	}
	for i, source := range s.Pprof {
		if err := source.Check(ctx, namedWithin); err != nil {
			return nil, explainNoProfiles(source, err)
		}
		subjects[i].Pprof = source
	}
	for i, page := range s.Metrics {
		if err := page.Check(ctx, namedWithin); err != nil {
			return nil, fmt.Errorf("--metrics: no metrics at %s: %w", page, err)
		}
		subjects[i].Metrics = page
	}
	return subjects, nil
}

// explainNoProfiles says what to do about an address that failed its check.
func explainNoProfiles(source *pprof.Client, err error) error {
	if errors.Is(err, pages.ErrGatewayAdmin) || errors.Is(err, pages.ErrProbeToken) {
		return fmt.Errorf("no profiles at %s: %w", source.Host(), err)
	}
	return fmt.Errorf("no profiles at %s, where net/http/pprof or kit/probe should answer: %w", source, err)
}

// findSubjects works out how the target can be observed.
func (s *session) findSubjects(ctx context.Context) error {
	if s.NoObserve {
		return nil
	}
	// A service that we have just started may open its second listener a little later.
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		subjects, err := s.Sight.subjects(ctx)
		if err == nil && subjects[0].Pprof == nil {
			subjects[0].Pprof = s.discoverPprof(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case s.launched != nil && time.Since(began) < time.Second && (err != nil || subjects[0].Pprof == nil && (s.launched.lives == 1 || s.launched.hasPprof)):
			continue
		case err != nil:
			return fmt.Errorf("%w. No load was sent", err)
		case s.launched != nil:
			subjects[0].PID, subjects[0].GCTrace = s.launched.serverPID(s.Script.Request.Port()), s.launched.Runtime
			s.launched.hasPprof = subjects[0].Pprof != nil
		}
		if s.subjects = slices.DeleteFunc(subjects, func(s collect.Subject) bool { return !s.Visible() }); len(s.subjects) == 0 && s.endpoint.Err == nil {
			s.note(`For a diagnosis to the line, let brunt start the service with --build PKG, or have it import _ "net/http/pprof" (--pprof names another port).`)
		}
		return nil
	}
}

// discoverPprof returns nil if there is none to be found.
func (s *session) discoverPprof(ctx context.Context) *pprof.Client {
	candidates := s.launched.sources(s.Script.Request.Port())
	if s.endpoint.Err == nil {
		candidates = append(candidates, s.originSource())
	}
	var refusal error
	for _, source := range candidates {
		err := source.Check(ctx, time.Second)
		if err == nil {
			return source
		}
		if errors.Is(err, pages.ErrProbeToken) {
			refusal = explainNoProfiles(source, err)
		}
	}
	if refusal != nil {
		s.note("There are " + refusal.Error() + ".")
	}
	return nil
}

// watchForRestarts returns a function that warns of any since now.
func (e *examination) watchForRestarts(ctx context.Context) (check func()) {
	var restarted []func(context.Context) bool
	subjects := e.subjects
	for _, subject := range subjects {
		restarted = append(restarted, subject.Remember(ctx))
	}
	return func() {
		for i, did := range restarted {
			if ctx.Err() == nil && did(ctx) {
				e.warn(fmt.Sprintf("the service at %s restarted during this command, so the figures are of more than one process; see why in its log, as it may have run out of memory", subjects[i]))
			}
		}
	}
}

// originSource is pprof on the target's own origin, which gets the same credentials.
func (s *session) originSource() *pprof.Client {
	r := s.Script.Request
	header := http.Header{}
	for _, f := range r.Headers {
		header.Add(f.Name, f.Value)
	}
	for _, ofTheBody := range []string{"Accept-Encoding", "Content-Type", "Content-Length", "Transfer-Encoding", "Range", "Expect"} {
		header.Del(ofTheBody)
	}
	access := pages.Access{Header: header, Reconnect: Reconnect}
	if r.HTTP2 = false; r.Secure() {
		access.TLS = r.TLS()
	}
	if d := r.Dialing; d.Socket != "" || d.Resolved != nil { // the name may not lead where the load goes
		access.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return s.endpoint.Routes()[0].Dial(ctx) }
	}
	source, _ := pprof.New(r.Origin().String(), access) // the URL has been checked
	return source
}
