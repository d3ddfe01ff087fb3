package experiment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/prometheus"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Observer looks inside the service.
type Observer interface {
	// Attach finds the ways to see the service. It is called again whenever that has been started anew.
	Attach(context.Context) error
	// Subjects lists the processes that can be recorded. It may be empty.
	Subjects() []collect.Subject
	// Usage is what the first process has used so far, or the zero value. An exact count of its allocation costs it
	// more.
	Usage(ctx context.Context, exactAllocation bool) collect.Usage
	// Disconnect ends the connections to databases. A later recording opens them again.
	Disconnect()
}

// blindObserver sees nothing.
type blindObserver struct{}

func (blindObserver) Attach(context.Context) error              { return nil }
func (blindObserver) Subjects() []collect.Subject               { return nil }
func (blindObserver) Usage(context.Context, bool) collect.Usage { return collect.Usage{} }
func (blindObserver) Disconnect()                               {}

// ObserveConfig is the ways to see the service that the user named. The i-th of Pprof and of Metrics are one process,
// and PID is the first.
type ObserveConfig struct {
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
func (c ObserveConfig) subjects(ctx context.Context) ([]collect.Subject, error) {
	subjects := make([]collect.Subject, max(len(c.Pprof), len(c.Metrics), 1))
	subjects[0].PID, subjects[0].Databases = c.PID, c.Databases
	if c.PID != 0 {
		if _, err := probe.ReadProcess(c.PID); err != nil {
			return nil, fmt.Errorf("--pid: there is no process %d in /proc", c.PID)
		}
	}
	for i, source := range c.Pprof {
		if err := source.Check(ctx, namedWithin); err != nil {
			return nil, explainNoProfiles(source, err)
		}
		subjects[i].Pprof = source
	}
	for i, page := range c.Metrics {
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

// liveObserver sees a real service, in the ways that the user named and those that it can discover.
type liveObserver struct {
	setup    *Setup
	endpoint transport.Endpoint
	process  *process // nil unless brunt starts the service
	log      *Log

	subjects []collect.Subject
	// lacksPprof says that the service's last process served no profiles, so the next is not waited for.
	lacksPprof bool
}

func (o *liveObserver) Subjects() []collect.Subject { return o.subjects }

func (o *liveObserver) Usage(ctx context.Context, exactAllocation bool) collect.Usage {
	if len(o.subjects) == 0 {
		return collect.Usage{}
	}
	return o.subjects[0].Usage(ctx, exactAllocation)
}

func (o *liveObserver) Disconnect() { o.setup.Observe.closeDatabases() }

func (o *liveObserver) Attach(ctx context.Context) error {
	subjects, err := o.findSubjects(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w. No load was sent", err)
	}
	if o.process != nil {
		subjects[0].PID, subjects[0].GCTrace = o.process.serverPID(), o.process.running.Runtime
		o.lacksPprof = subjects[0].Pprof == nil
	}
	o.subjects = slices.DeleteFunc(subjects, func(s collect.Subject) bool { return !s.Visible() })
	if len(o.subjects) == 0 && o.endpoint.Err == nil {
		o.log.note(`For a diagnosis to the line, let brunt start the service with --build PKG, ` +
			`or have it import _ "net/http/pprof" (--pprof names another port). ` +
			`To diagnose its queries, in any language, name its database with --postgres, --mysql or --redis.`)
	}
	return nil
}

// findSubjects tries for a second if we have just started the service, which may open its second listener a little
// later.
func (o *liveObserver) findSubjects(ctx context.Context) ([]collect.Subject, error) {
	for began := time.Now(); ; pages.Pause(ctx, 100*time.Millisecond) {
		subjects, err := o.setup.Observe.subjects(ctx)
		if err == nil && subjects[0].Pprof == nil {
			subjects[0].Pprof = o.discoverPprof(ctx)
		}
		isComplete := err == nil && (subjects[0].Pprof != nil || o.lacksPprof)
		if isComplete || o.process == nil || time.Since(began) >= time.Second || ctx.Err() != nil {
			return subjects, err
		}
	}
}

// discoverPprof returns nil if there is none to be found.
func (o *liveObserver) discoverPprof(ctx context.Context) *pprof.Client {
	var candidates []*pprof.Client
	if o.process != nil {
		candidates = o.process.profileSources()
	}
	if o.endpoint.Err == nil {
		candidates = append(candidates, o.originSource())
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
		o.log.note("There are %s.", refusal)
	}
	return nil
}

// originSource is pprof on the target's own origin, which gets the same credentials.
func (o *liveObserver) originSource() *pprof.Client {
	r := o.setup.Script.Request
	r.HTTP2 = false
	header := http.Header{}
	for _, f := range r.Headers {
		header.Add(f.Name, f.Value)
	}
	for _, ofTheBody := range []string{
		"Accept-Encoding", "Content-Type", "Content-Length", "Transfer-Encoding", "Range", "Expect",
	} {
		header.Del(ofTheBody)
	}
	access := pages.Access{Header: header, Reconnect: Reconnect}
	if r.Secure() {
		access.TLS = r.TLS()
	}
	// The name may not lead where the load goes.
	if r.Dialing.Socket != "" || r.Dialing.Resolved != nil || r.Dialing.Proxy != nil {
		access.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return o.endpoint.Routes()[0].Dial(ctx)
		}
	}
	// The URL has been checked.
	source, _ := pprof.New(r.Origin().String(), access)
	return source
}

// watchForRestarts returns a function that warns of any since now.
func watchForRestarts(ctx context.Context, subjects []collect.Subject, log *Log) (check func()) {
	var hasRestarted []func(context.Context) bool
	for _, subject := range subjects {
		hasRestarted = append(hasRestarted, subject.Remember(ctx))
	}
	return func() {
		for i, subject := range subjects {
			if ctx.Err() == nil && hasRestarted[i](ctx) {
				log.warn(store.Doubt, "the service at %s restarted during this command, so the results cover more than one process; "+
					"see why in its log, as it may have run out of memory", subject)
			}
		}
	}
}
