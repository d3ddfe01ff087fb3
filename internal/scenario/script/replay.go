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
	// Peak is the mean rate of the log's busiest interval, once Summarize has found that.
	Peak float64

	share    load.Share
	to       scenario.Request
	head     scenario.Head
	prefix   string
	fields   []http1.Field
	expected map[int]*load.StatusSet
	busiest  []load.Arrival
	length   time.Duration // the duration of busiest
	taken    atomic.Int64
}

// FromLog makes a script that sends only to options.To.
func FromLog(path string, options Options) (*Script, error) {
	if options.To == nil || !strings.HasPrefix(options.To.Scheme, "http") {
		return nil, errors.New("name where a log's requests go, as in --to http://127.0.0.1:8080")
	}
	s := newScript(path, Requests, options)
	if err := s.inputs.checkRoom(path, math.MaxInt64); err != nil {
		return nil, err
	}
	s.File = filepath.Base(path)
	s.Request.URL = options.To
	s.Request.Method = "OPTIONS"
	s.Request.Body = nil
	s.Shown = s.Request.ShownURL(options.To)
	s.via(s.Request, plainHTTP)
	s.Replay = &Replay{
		Log: &accesslog.Log{Path: path, Open: s.inputs.opener(MaxBundle), Methods: options.Methods}, Speed: cmp.Or(options.Speed, 1), expected: map[int]*load.StatusSet{},
		share: s.share, to: s.Request, head: s.Request.Head(), prefix: strings.TrimRight(options.To.EscapedPath(), "/"), fields: s.Request.Fields(),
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
	r.Wire = p.head.Start(make([]byte, 0, 256+len(e.Target)), e.Method,
		scenario.AppendTarget([]byte(p.prefix), e.Target))
	logged := slices.DeleteFunc(e.Headers, func(f http1.Field) bool {
		_, given := p.to.Header(f.Name)
		return given
	})
	for i, f := range slices.Concat(p.fields, logged) {
		// A logged header takes the place of a default one.
		if i >= len(p.fields) ||
			!slices.ContainsFunc(logged, func(other http1.Field) bool { return other.Name == f.Name }) {
			r.Wire = p.head.Field(r.Wire, p.head.Name(f.Name), []byte(f.Value))
		}
	}
	if scenario.WantsLength(e.Method) {
		r.Wire = p.head.Length(r.Wire, 0)
	}
	r.Wire = p.head.End(r.Wire)
	return &r
}

// peakWindow is short, since a step of a search replays it whole.
const peakWindow = 10 * time.Second

// maxBusiest bounds the requests that Summarize keeps; past it, the interval is shorter.
const maxBusiest = 200_000

// Summarize reads the whole log for its busiest interval, which from then on is
// what the script sends, again and again.
func (s *Script) Summarize() error {
	p := s.Replay
	var window, best []accesslog.Entry
	for e := range p.Log.Entries() {
		// Appending never writes over an entry, so best can share window's.
		for window = append(window, e); len(window) > maxBusiest || e.At.Sub(window[0].At) >= peakWindow; {
			window = window[1:]
		}
		if len(window) > len(best) ||
			len(window) == len(best) && e.At.Sub(window[0].At) < best[len(best)-1].At.Sub(best[0].At) {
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
	p.length = max(last+last/time.Duration(max(len(best)-1, 1)), time.Second)
	if len(best) < maxBusiest && p.Log.Seconds >= peakWindow.Seconds() {
		p.length = peakWindow
	}
	p.Peak = math.Round(1e6*float64(len(best))/p.length.Seconds()) / 1e6
	first := &request{
		name:   s.File,
		fixed:  p.busiest[0].Request,
		origin: s.Request,
		head:   p.head,
		method: best[0].Method,
	}
	s.flows, s.weight = []*flow{{weight: 1, code: []op{first}}}, 1
	return nil
}

// Next implements load.Flow with the busiest interval's requests in turn, for a closed plan.
func (p *Replay) Next(last *load.Completion) load.Step {
	if last != nil {
		return load.Step{End: load.End{Failed: last.Cause != load.NoError}}
	}
	return load.Step{Request: p.busiest[p.share.Nth(p.taken.Add(1))%int64(len(p.busiest))].Request}
}

// Cut implements load.Flow.
func (*Replay) Cut(time.Duration) load.End { return load.End{} }

// whole is the log at the replay's speed.
func (p *Replay) whole(yield func(load.Arrival) bool) {
	var first time.Time
	number := int64(-1)
	for e := range p.Log.Entries() {
		number++
		if number == 0 {
			first = e.At
		}
		at := float64(e.At.Sub(first)) / p.Speed
		if at > float64(load.MaxDuration) ||
			p.share.Has(number) && !yield(load.Arrival{At: time.Duration(at), Request: p.render(e)}) {
			return
		}
	}
}

// looped is the busiest interval without end, so much quicker that its mean is rate.
func (p *Replay) looped(rate float64) iter.Seq[load.Arrival] {
	return func(yield func(load.Arrival) bool) {
		for i, n := int64(0), int64(len(p.busiest)); ; i++ {
			number := p.share.Nth(i)
			a := p.busiest[number%n]
			a.At = time.Duration((float64(number/n)*float64(p.length) + float64(a.At)) * p.Peak / rate)
			if !yield(a) {
				return
			}
		}
	}
}

// Shape is plan as Feed makes it, but with arrivals that never come.
func (p *Replay) Shape(plan load.Plan) load.Plan {
	if p.busiest != nil && !plan.Open() {
		return plan
	} else if p.busiest != nil {
		// Whole rounds, or the part that a step happened to cover would be its rate.
		round := float64(len(p.busiest)) / plan.Rate * float64(time.Second)
		if rounds := float64(plan.Duration) / round; plan.Duration >= time.Second && rounds != float64(int(rounds)) &&
			round < float64(2*time.Minute) {
			plan.Duration = time.Duration(float64(int(rounds)+1) * round)
		}
	}
	plan.Arrivals = make(chan load.Arrival)
	return plan
}

// Feed gives plan its arrivals: the whole log, or after Summarize, the busiest
// interval at the plan's rate. Call stop once the plan has run.
func (p *Replay) Feed(plan load.Plan) (_ load.Plan, stop func()) {
	source := p.whole
	plan = p.Shape(plan)
	if plan.Arrivals == nil {
		return plan, func() {}
	} else if p.busiest != nil {
		source = p.looped(plan.Rate)
	}
	const ahead = 8192
	arrivals := make(chan load.Arrival, ahead)
	primed := make(chan struct{})
	quit := make(chan struct{})
	ended := make(chan struct{})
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
			sent++
			if sent == ahead {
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
