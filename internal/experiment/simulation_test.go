package experiment

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// simulated is a service and its generator, for a synctest bubble. It serves requests in their order, one in each
// 1/capacity, and each then takes latency more.
type simulated struct {
	recent     load.Tally // is used by one play after another, since it is large
	capacity   func(age time.Duration) float64
	latency    time.Duration
	errorShare float64
	// Every stallEvery, it does nothing for stall.
	stallEvery, stall time.Duration
	// With more users than collapsesAbove it has half its capacity, and with more than hangsAbove it answers none.
	collapsesAbove, hangsAbove int
	onStart                    func()
	onPlay                     func()

	random  *rand.Rand
	born    time.Time
	freeAt  time.Duration
	output  strings.Builder
	highest float64 // rate that it was offered
	users   int     // of the load under way
}

func steady(capacity float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return capacity }
}

// varying changes the capacity at random every second, by about a share of it, and keeps part of each change for the
// next.
func varying(capacity, share float64, seed uint64) func(time.Duration) float64 {
	random := rand.New(rand.NewPCG(seed, 7))
	levels := []float64{random.NormFloat64()}
	return func(age time.Duration) float64 {
		for len(levels) <= int(age/time.Second) {
			levels = append(levels, 0.7*levels[len(levels)-1]+0.71*random.NormFloat64())
		}
		return capacity * math.Exp(share*levels[age/time.Second])
	}
}

// session must be called within the bubble.
func (s *simulated) session(t *testing.T, log *Log, slo string, maxRate float64, seed uint64) *session {
	target, err := script.FromURL(t.Context(), "http://127.0.0.1:1/", script.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.random, s.born = rand.New(rand.NewPCG(seed, 1)), time.Now()
	setup := Setup{
		Script: target, SLO: mustSLO(t, slo), Connections: OpenConnections, Timeout: 10 * time.Second,
		Reporter: log.reporter,
	}
	session := newSession(log, setup, maxRate)
	session.service, session.generator = s, s
	return session
}

func (s *simulated) IsManaged() bool { return true }
func (s *simulated) Stop()           {}
func (s *simulated) Death() string   { return "" }
func (s *simulated) Close()          {}
func (s *simulated) Forget()         {}
func (s *simulated) Trim(int)        {}
func (s *simulated) Idle() int       { return 0 }

func (s *simulated) Start(context.Context) error {
	if s.onStart != nil {
		s.onStart()
	}
	return nil
}

func (s *simulated) NewOutput() string {
	defer s.output.Reset()
	return s.output.String()
}

// serve returns when a request that comes at some age of the service is answered.
func (s *simulated) serve(due time.Duration) time.Duration {
	begin := max(due, s.freeAt)
	if s.stall > 0 && begin%s.stallEvery > s.stallEvery-s.stall {
		begin = (begin/s.stallEvery + 1) * s.stallEvery
	}
	capacity := s.capacity(begin)
	if s.collapsesAbove > 0 && s.users > s.collapsesAbove {
		capacity /= 2
	}
	s.freeAt = begin + time.Duration(float64(time.Second)/capacity)
	return s.freeAt + s.latency
}

func (s *simulated) count(tallies []*load.Tally, took time.Duration) {
	failed := s.random.Float64() < s.errorShare
	if failed && s.output.Len() < 10_000 {
		fmt.Fprintf(&s.output, "request %d: too many clients already\n", s.random.Uint32())
	}
	for _, t := range tallies {
		t.Service.Record(took)
		if failed {
			t.Failed++
			t.Flows.Failed++
			t.Errors[load.BadStatus]++
			t.Status[500]++
			t.NotOKLatency.Record(took)
		} else {
			t.OK++
			t.Flows.OK++
			t.OKLatency.Record(took)
		}
	}
}

func (s *simulated) Play(
	ctx context.Context, plan load.Plan, playOptions script.PlayOptions, watch func(*load.Progress) bool,
) (*load.Result, []script.Exchange) {
	if s.onPlay != nil {
		s.onPlay()
	}
	s.highest, s.users = max(s.highest, plan.Rate), plan.Users
	if s.hangsAbove > 0 && plan.Users > s.hangsAbove {
		hung := &load.Result{Plan: plan, Window: plan.Duration, Elapsed: plan.Timeout}
		for waited := load.Tick; waited <= plan.Timeout; waited += load.Tick {
			time.Sleep(load.Tick)
			watch(&load.Progress{
				Plan: plan, Elapsed: waited, Total: &hung.Tally, Recent: &s.recent, Outstanding: int64(plan.Users),
			})
		}
		users := uint64(plan.Users)
		hung.Scheduled, hung.Failed, hung.Errors[load.Timeout] = users, users, users
		return hung, nil
	}
	type request struct{ due, done time.Duration }
	var inFlight []request
	began := time.Since(s.born)
	origin, end := began+plan.Warmup, time.Duration(math.MaxInt64)
	if plan.Duration > 0 {
		end = origin + plan.Duration
	}
	// due has when the next requests are, in order.
	due := make([]time.Duration, max(plan.Users, 1))
	for i := range due {
		due[i] = began
	}
	r := &load.Result{Plan: plan, Connections: OpenConnections}
	recent := &s.recent
	talliesFor := func(at time.Duration) []*load.Tally {
		if at < origin {
			return []*load.Tally{recent}
		}
		return []*load.Tally{recent, &r.Tally}
	}
	var started uint64
	isStarting := func() bool { return len(due) > 0 && due[0] < end && (plan.Count == 0 || started < plan.Count) }
	last := began
	for now := began + load.Tick; isStarting() || len(inFlight) > 0; now += load.Tick {
		for {
			if isStarting() && due[0] <= now {
				at := due[0]
				due = due[1:]
				started++
				inFlight = append(inFlight, request{at, s.serve(at)})
				for _, t := range talliesFor(at) {
					t.Scheduled++
					t.Sent++
					t.Flows.Started++
				}
				if plan.Open() {
					due = append(due, began+time.Duration(float64(started)/plan.Rate*1e9))
				}
			} else if len(inFlight) > 0 && inFlight[0].done <= now {
				ended := inFlight[0]
				inFlight, last = inFlight[1:], ended.done
				s.count(talliesFor(ended.due), ended.done-ended.due)
				if ended.due >= origin {
					r.Occupancy += (ended.done - ended.due).Seconds()
				}
				if !plan.Open() {
					due = append(due, ended.done+plan.Pause)
				}
			} else {
				break
			}
		}
		if !isStarting() && len(inFlight) == 0 && last < now && plan.Count > 0 {
			time.Sleep(last - time.Since(s.born))
			break
		}
		time.Sleep(now - time.Since(s.born))
		if now > origin && now <= end {
			r.RecordTick(now-origin, int64(len(inFlight)))
		}
		progress := &load.Progress{
			Plan: plan, Elapsed: now - origin, Total: &r.Tally, Recent: recent, Outstanding: int64(len(inFlight)),
		}
		if !watch(progress) && !r.CutShort && now < end {
			r.CutShort, end = true, now
		}
		recent.Reset()
		if ctx.Err() != nil {
			r.Interrupted, end = true, min(end, now)
			break
		}
	}
	r.Elapsed = max(last-origin, 0)
	r.Window = max(end-origin, 0)
	if plan.Count > 0 {
		r.Window = min(r.Window, r.Elapsed)
	}
	if playOptions.DryRunFlow == 0 {
		return r, nil
	}
	exchange := script.Exchange{Status: 200}
	if r.Failed > 0 {
		exchange = script.Exchange{Status: 500, Error: load.BadStatus.String()}
	}
	return r, []script.Exchange{exchange}
}

// transcript keeps what an experiment says.
type transcript struct{ strings.Builder }

func (t *transcript) Say(line string)                 { fmt.Fprintln(t, line) }
func (t *transcript) Progress(string, *load.Progress) {}

func (t *transcript) Step(step store.Step, _ string, _ stats.SLO) {
	fmt.Fprintf(t, "%s %g for %g s: %s %s\n", step.Phase, step.Rate, step.Seconds, step.Verdict, step.Reason)
}
