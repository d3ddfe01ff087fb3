package upstream

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

// behavior gives the outcome of a request on the first server or the second, and how long that takes.
type behavior func(first bool, target string) (Outcome, time.Duration)

// requestsToEject sends up to so many requests to two servers, and reports which one was ejected, and when.
func requestsToEject(balance config.Balance, requests int, target func(int) string, serve behavior) (server, sent int) {
	settings := config.Upstream{Balance: balance, Servers: []config.Server{
		{Scheme: "http", Host: "127.0.0.1", Port: 1}, {Scheme: "http", Host: "127.0.0.1", Port: 2},
	}}
	deps := Deps{Log: slog.New(slog.DiscardHandler), Resolve: net.DefaultResolver.LookupNetIP, Tick: time.Hour}
	u := New(settings, deps, nil)
	defer u.Retire(nil)
	for sent := range requests {
		attempt := Attempt{Method: "GET", Target: target(sent)}
		if balance == config.Hash {
			attempt.Key = fmt.Sprint("user ", sent%7)
		}
		s := u.Pick(attempt.Key, nil).Divert(&attempt)
		outcome, took := serve(s == u.Servers()[0], attempt.Target)
		attempt.Waited, attempt.Unanswered = took, outcome == Overloaded
		s.Report(&attempt, outcome, errors.New("a failure"))
		for i, s := range u.Servers() {
			if s.State() == "ejected" {
				return i, sent
			}
		}
	}
	return -1, requests
}

var balances = []config.Balance{config.RoundRobin, config.LeastLoaded, config.Hash}

func TestWhatFailsOnEveryServerEjectsNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	serve := func(_ bool, target string) (Outcome, time.Duration) {
		switch target[:4] {
		case "/bad":
			return Failed, time.Millisecond
		case "/hun":
			return Overloaded, 30 * time.Second
		case "/pol":
			if random.IntN(4) > 0 {
				return Overloaded, 10 * time.Second
			}
			return Good, 8 * time.Second
		}
		return Good, time.Millisecond
	}
	for _, balance := range balances {
		for _, path := range []string{"/bad?%d", "/bad/%d", "/hung/%d", "/poll?%d"} {
			for _, period := range []int{2, 3, 4, 50} {
				target := func(i int) string {
					if i%period == 0 {
						return "/good"
					}
					return fmt.Sprintf(path, i)
				}
				if server, sent := requestsToEject(balance, 2000, target, serve); server >= 0 {
					t.Errorf("%s, with %s but for one in %d: ejected after %d", balance, path, period, sent)
				}
			}
		}
	}
}

func TestAServerThatAloneIsBrokenIsEjected(t *testing.T) {
	targets := map[string]func(int) string{
		"one path":    func(int) string { return "/" },
		"identifiers": func(i int) string { return fmt.Sprint("/items/", i) },
		"words":       func(i int) string { return fmt.Sprintf("/%c%c", 'a'+i%26, 'a'+i/26%26) },
		"a bad path":  func(i int) string { return []string{"/bad", "/", "/bad"}[i%3] },
	}
	for _, balance := range balances {
		for name, target := range targets {
			for _, broken := range []Outcome{Failed, Overloaded} {
				serve := func(first bool, target string) (Outcome, time.Duration) {
					switch {
					case target == "/bad":
						return Failed, time.Millisecond
					case first:
						return broken, time.Second
					}
					return Good, time.Millisecond
				}
				server, sent := requestsToEject(balance, 1000, target, serve)
				if server != 0 {
					t.Errorf("%s, with %s: server %d was ejected, after %d", balance, name, server, sent)
				}
			}
		}
	}
}

func TestARecoveringServerKeepsItsStrikesUntilItHasRecovered(t *testing.T) {
	s := &Server{health: new(health)}
	s.startSlowly()
	attempt := Attempt{Method: "GET", Target: "/"}
	s.noteFailure(attempt.asFailure(), errFailed)
	s.strike()
	if s.standing(0, 0); s.recovery.Load() == nil {
		t.Error("it has recovered with a failure outstanding")
	}
	(&control{s, attempt.asFailure()}).failed()
	if e := s.evidence.Load(); e == nil || e.strikes != 1 {
		t.Errorf("%+v is left while it recovers", e)
	}
	if s.standing(0, 0); s.evidence.Load() != nil || s.recovery.Load() != nil {
		t.Errorf("%+v is left after its recovery", s.evidence.Load())
	}
}

func TestRequestsThatRaceLoseNoEvidence(t *testing.T) {
	const each = 200
	deps := Deps{Log: slog.New(slog.DiscardHandler)}
	s := &Server{health: new(health), upstream: &Upstream{deps: deps}}
	together := func(do func(Attempt)) {
		var group sync.WaitGroup
		for i := range maxFailures {
			group.Go(func() { do(Attempt{Method: "GET", Target: fmt.Sprint("/", i)}) })
		}
		group.Wait()
	}
	together(func(a Attempt) {
		for range each {
			s.noteFailure(a.asFailure(), errFailed)
			s.strike()
		}
	})
	if e := s.evidence.Load(); len(e.failures) != maxFailures || e.strikes != maxFailures*each {
		t.Errorf("%d failures and %d strikes are recorded", len(e.failures), e.strikes)
	}

	var controls atomic.Int64
	together(func(a Attempt) {
		if _, claimed := s.claimControl(&a); claimed {
			controls.Add(1)
		}
	})
	if controls.Load() != 1 {
		t.Errorf("%d requests became controls", controls.Load())
	}

	synctest.Test(t, func(t *testing.T) {
		together(func(Attempt) { s.eject(errFailed) })
		if ejection := s.recovery.Load().ejection; ejection != firstEjection {
			t.Errorf("it is ejected for %v", ejection)
		}
	})
}
