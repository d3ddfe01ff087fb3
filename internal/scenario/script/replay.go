package script

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Replay sends the requests of an access log.
type Replay struct {
	Log   *accesslog.Log
	Speed float64
	// Peak is the mean rate of the log's busiest spell, once Summarize has found that.
	Peak float64

	to       scenario.Request
	head     scenario.Head
	prefix   string
	fields   []http1.Field
	expected map[int]*load.StatusSet
	busiest  []load.Arrival
	length   time.Duration // of that
	taken    atomic.Uint64
}

// FromLog makes a script that sends only to options.To.
func FromLog(path string, options Options) (*Script, error) {
	if options.To == nil || !strings.HasPrefix(options.To.Scheme, "http") {
		return nil, errors.New("name where a log's requests go, as in --to http://127.0.0.1:8080")
	}
	s := &Script{Request: options.Request, File: filepath.Base(path), Unit: Requests, Parts: []Part{{}}}
	s.Request.URL, s.Request.Method, s.Request.Body = options.To, "OPTIONS", nil
	s.Shown = scenario.RedactURL(options.To)
	s.via(s.Request, map[bool]protocol{false: overHTTP1, true: overHTTP2}[s.Request.HTTP2])
	s.Replay = &Replay{
		Log: &accesslog.Log{Path: path, Methods: options.Methods}, Speed: cmp.Or(options.Speed, 1), expected: map[int]*load.StatusSet{},
		to: s.Request, head: s.Request.Head(), prefix: strings.TrimRight(options.To.EscapedPath(), "/"), fields: s.Request.Fields(),
	}
	return s, s.Request.Check()
}

// render takes a status for a success if it is one, or is the one that was logged.
func (p *Replay) render(e accesslog.Entry) *load.Request {
	p.to.Method = e.Method
	r := p.to.Traits()
	if r.Expect == nil && e.Status >= 400 && e.Status < 500 {
		if p.expected[e.Status] == nil {
			p.expected[e.Status], _ = load.ParseStatusSet("200-399")
			p.expected[e.Status][e.Status] = true
		}
		r.Expect = p.expected[e.Status]
	}
	r.Wire = p.head.Start(make([]byte, 0, 256+len(e.Target)), e.Method, scenario.AppendTarget([]byte(p.prefix), e.Target))
	logged := slices.DeleteFunc(e.Headers, func(f http1.Field) bool {
		_, given := p.to.Header(f.Name)
		return given
	})
	for _, f := range slices.Concat(p.fields, logged) {
		if f.Value != "brunt" || !slices.ContainsFunc(logged, func(other http1.Field) bool { return other.Name == f.Name }) {
			r.Wire = p.head.Field(r.Wire, p.head.Name(f.Name), []byte(f.Value))
		}
	}
	if scenario.WantsLength(e.Method) {
		r.Wire = p.head.Length(r.Wire, 0)
	}
	r.Wire = p.head.End(r.Wire)
	return &r
}

// busySpell is short, since a step of a search replays it whole.
const busySpell = 10 * time.Second

// mostBusiest bounds the requests that Summarize keeps; past it, the spell is shorter.
const mostBusiest = 200_000

// Summarize reads the whole log for its busiest spell, which from then on is
// what the script sends, again and again.
func (s *Script) Summarize() error {
	p := s.Replay
	var window, best []accesslog.Entry
	for e := range p.Log.Entries() {
		// Appending never writes over an entry, so best can share window's.
		for window = append(window, e); len(window) > mostBusiest || e.At.Sub(window[0].At) >= busySpell; {
			window = window[1:]
		}
		if len(window) > len(best) || len(window) == len(best) && e.At.Sub(window[0].At) < best[len(best)-1].At.Sub(best[0].At) {
			best = window
		}
	}
	if err := cmp.Or(p.Log.Empty(), p.Log.Err); err != nil {
		return err
	}
	for _, e := range best {
		p.busiest = append(p.busiest, load.Arrival{At: e.At.Sub(best[0].At), Request: p.render(e)})
	}
	// The last request has its interval too.
	last := p.busiest[len(best)-1].At
	if p.length = max(last+last/time.Duration(max(len(best)-1, 1)), time.Second); len(best) < mostBusiest && p.Log.Seconds >= busySpell.Seconds() {
		p.length = busySpell
	}
	p.Peak = math.Round(1e6*float64(len(best))/p.length.Seconds()) / 1e6
	first := &request{name: s.File, fixed: p.busiest[0].Request, origin: s.Request, head: p.head, method: best[0].Method}
	s.flows, s.weight = []*flow{{weight: 1, code: []op{first}}}, 1
	return nil
}

// Next implements load.Flow with the busiest spell's requests in turn, for a closed plan.
func (p *Replay) Next(last *load.Completion) load.Step {
	if last != nil {
		return load.Step{End: load.End{Failed: last.Cause != load.NoError}}
	}
	return load.Step{Request: p.busiest[p.taken.Add(1)%uint64(len(p.busiest))].Request}
}

// Cut implements load.Flow.
func (*Replay) Cut(time.Duration) load.End { return load.End{} }

// whole is the log at the replay's speed.
func (p *Replay) whole(yield func(load.Arrival) bool) {
	var first time.Time
	for e := range p.Log.Entries() {
		if first.IsZero() {
			first = e.At
		}
		at := float64(e.At.Sub(first)) / p.Speed
		if at > float64(load.MaxDuration) || !yield(load.Arrival{At: time.Duration(at), Request: p.render(e)}) {
			return
		}
	}
}

// looped is the busiest spell without end, so much quicker that its mean is rate.
func (p *Replay) looped(rate float64) iter.Seq[load.Arrival] {
	return func(yield func(load.Arrival) bool) {
		for from := 0.0; ; from += float64(p.length) {
			for _, a := range p.busiest {
				if !yield(load.Arrival{At: time.Duration((from + float64(a.At)) * p.Peak / rate), Request: a.Request}) {
					return
				}
			}
		}
	}
}

// Feed gives plan its arrivals: the whole log, or after Summarize, the busiest
// spell at the plan's rate. Call stop once the plan has run.
func (p *Replay) Feed(plan load.Plan) (_ load.Plan, stop func()) {
	source := p.whole
	if p.busiest != nil && !plan.Open() {
		return plan, func() {}
	} else if p.busiest != nil {
		// Whole rounds, or the part that a step happened to cover would be its rate.
		round := float64(len(p.busiest)) / plan.Rate * float64(time.Second)
		if rounds := float64(plan.Duration) / round; plan.Duration >= time.Second && rounds != float64(int(rounds)) && round < float64(2*time.Minute) {
			plan.Duration = time.Duration(float64(int(rounds)+1) * round)
		}
		source = p.looped(plan.Rate)
	}
	const ahead = 8192
	arrivals, primed, quit, ended := make(chan load.Arrival, ahead), make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(arrivals)
		sent := 0
		for a := range source {
			select {
			case arrivals <- a:
			case <-quit:
				return
			}
			if sent++; sent == ahead {
				close(primed)
			}
		}
	}()
	// Reading the first minute takes a while, which must not make the first requests late.
	select {
	case <-primed:
	case <-ended:
	}
	plan.Arrivals = arrivals
	return plan, func() {
		close(quit)
		<-ended
	}
}
