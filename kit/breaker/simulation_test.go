package breaker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// forSeeds runs a test once for each seed, on a simulated clock.
func forSeeds(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

// between is spread evenly over the orders of magnitude from low to high.
func between[N float64 | time.Duration](random *rand.Rand, low, high N) N {
	return N(float64(low) * math.Pow(float64(high)/float64(low), random.Float64()))
}

// traffic runs streams of calls.
type traffic struct {
	random *rand.Rand
	calls  sync.WaitGroup
}

// tally counts the calls of a stream.
type tally struct{ offered, refused atomic.Int64 }

func (c *tally) String() string {
	return fmt.Sprintf("%d of %d calls were refused", c.refused.Load(), c.offered.Load())
}

// stream starts calls at random moments, at a mean rate a second, from one time to another after now.
func (tr *traffic) stream(rate float64, from, to time.Duration, call func() error) *tally {
	counted := new(tally)
	random := rand.New(rand.NewPCG(tr.random.Uint64(), 0))
	end := time.Now().Add(to)
	tr.calls.Go(func() {
		time.Sleep(from)
		for time.Now().Before(end) {
			counted.offered.Add(1)
			tr.calls.Go(func() {
				if errors.Is(call(), ErrOpen) {
					counted.refused.Add(1)
				}
			})
			time.Sleep(time.Duration(random.ExpFloat64() / rate * float64(time.Second)))
		}
	})
	return counted
}

// ending returns a call through b that ends with err after the given time.
func ending(b *Breaker, took time.Duration, err error) func() error {
	return func() error {
		return b.Do(context.Background(), func(context.Context) error {
			time.Sleep(took)
			return err
		})
	}
}

func TestADependencyThatServesEverythingHasNothingRefused(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, random *rand.Rand) {
		b, tr := New(Options{}), &traffic{random: random}
		var warmUp time.Duration
		if random.IntN(2) == 0 {
			warmUp = between(random, time.Second, time.Minute)
			tr.stream(between(random, 1.0, 100), 0, warmUp, ending(b, between(random, ms, 50*ms), nil))
		}
		for range 1 + random.IntN(4) {
			from := warmUp + between(random, ms, 20*time.Second)
			length := between(random, time.Second, 30*time.Second)
			tr.stream(between(random, 1.0, 200), from, from+length, ending(b, between(random, ms, time.Minute), nil))
		}
		burst := warmUp + between(random, ms, 20*time.Second)
		tr.stream(between(random, 1e3, 1e4), burst, burst+50*ms, ending(b, between(random, ms, time.Minute), nil))
		impatient := ending(b, between(random, ms, time.Second), context.Canceled)
		tr.stream(between(random, 1.0, 50), warmUp, warmUp+20*time.Second, impatient)
		tr.calls.Wait()
		if s := b.Stats(); s.Refused > 0 || s.Calls == 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestAnOutageIsCutOffAndTrafficReturnsQuickly(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		b, tr := New(Options{}), &traffic{random: random}
		rate := between(random, 40.0, 120)
		healthy := ending(b, between(random, ms, 30*time.Second), nil)
		timeout := between(random, ms, 3*time.Second)
		failing := ending(b, timeout, context.DeadlineExceeded)

		began := time.Duration(random.IntN(2)) * 32 * time.Second
		if began > 0 {
			tr.stream(rate, 0, began, ending(b, between(random, ms, time.Second), nil))
		}
		noticed := began + timeout + 2500*ms
		ended := noticed + between(random, 5*time.Second, time.Minute)
		// The last probes fail, it cools down, the next outlast a failure or succeed, and it recovers.
		recovered := ended + timeout + time.Second + max(2*timeout, time.Second) + 1500*ms

		tr.stream(rate, began, noticed, failing)
		during := tr.stream(rate, noticed, ended, failing)
		tr.stream(rate, ended, recovered, healthy)
		after := tr.stream(rate, recovered, recovered+5*time.Second, healthy)
		tr.calls.Wait()
		if during.refused.Load() < during.offered.Load()*85/100 || after.refused.Load() > 0 {
			t.Errorf("in the outage %v, and after it %v", during, after)
		}
	})
}

// server is an http.RoundTripper that takes a request's fate from its context, where a Transport can't see it.
type server struct{}

type fate struct {
	took   time.Duration
	status int
	err    error
}

type fateKey struct{}

func (server) RoundTrip(r *http.Request) (*http.Response, error) {
	f := r.Context().Value(fateKey{}).(fate)
	time.Sleep(f.took)
	if f.err != nil {
		return nil, f.err
	}
	return &http.Response{StatusCode: f.status, Body: http.NoBody}, nil
}

// shape describes the requests of a stream.
type shape struct {
	path, user, body string
	numbered         bool // each request has a path of its own
}

func requesting(transport *Transport, s shape, f fate) func() error {
	var sent atomic.Int64
	return func() error {
		url := "http://dependency.invalid" + s.path
		if s.numbered {
			url += fmt.Sprint("/", sent.Add(1))
		}
		ctx := context.WithValue(context.Background(), fateKey{}, f)
		r, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(s.body))
		if err != nil {
			panic(err)
		}
		r.Header.Set("Authorization", s.user)
		_, err = transport.RoundTrip(r)
		return err
	}
}

func TestOnePathsOrCallersErrorsGetNoOtherRequestRefused(t *testing.T) {
	shapes := [][2]shape{
		{{path: "/good"}, {path: "/bad"}},
		{{path: "/good", numbered: true}, {path: "/bad", numbered: true}},
		{{user: "ada"}, {user: "bob"}},
		{{body: "good"}, {body: "evil"}},
	}
	forSeeds(t, 60, func(t *testing.T, random *rand.Rand) {
		transport, tr := &Transport{Breaker: New(Options{}), Next: server{}}, &traffic{random: random}
		pair := shapes[random.IntN(len(shapes))]
		good := requesting(transport, pair[0], fate{took: between(random, ms, 10*time.Second), status: 200})
		status := []int{500, 502, 503}[random.IntN(3)]
		bad := requesting(transport, pair[1], fate{took: between(random, ms, 100*ms), status: status})

		tr.stream(between(random, 5.0, 100), between(random, ms, 15*time.Second), 30*time.Second, bad)
		others := tr.stream(between(random, 0.1, 50), between(random, ms, 15*time.Second), 30*time.Second, good)
		tr.calls.Wait()
		if others.refused.Load() > 0 {
			t.Errorf("%+v: %v", pair, others)
		}
	})
}

func TestOnePathsTimeoutsGetNoOtherRequestRefused(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, random *rand.Rand) {
		transport, tr := &Transport{Breaker: New(Options{}), Next: server{}}, &traffic{random: random}
		err := []error{context.DeadlineExceeded, io.EOF}[random.IntN(2)]
		bad := requesting(transport, shape{path: "/bad"}, fate{took: between(random, ms, 5*time.Second), err: err})
		good := requesting(transport, shape{path: "/good"}, fate{took: between(random, ms, 200*ms), status: 200})

		tr.stream(between(random, 20.0, 200), time.Second, 20*time.Second, bad)
		others := tr.stream(between(random, 10.0, 30), 0, 20*time.Second, good)
		tr.calls.Wait()
		if others.refused.Load() > 0 {
			t.Error(others)
		}
	})
}

func TestTransportInAnOutage(t *testing.T) {
	unreachable := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for name, c := range map[string]struct {
		shape shape
		fate  fate
	}{
		"it can't be reached":    {shape{numbered: true, body: "data"}, fate{took: ms, err: unreachable}},
		"it hangs":               {shape{numbered: true, body: "data"}, fate{took: 2 * time.Second, err: io.EOF}},
		"a proxy times out":      {shape{numbered: true}, fate{took: 2 * time.Second, status: 504}},
		"the same request fails": {shape{}, fate{took: ms, status: 500}},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := &Transport{Breaker: New(Options{}), Next: server{}}
			tr := &traffic{random: rand.New(rand.NewPCG(1, 1))}
			healthy := requesting(transport, c.shape, fate{took: 20 * ms, status: 200})
			failing := requesting(transport, c.shape, c.fate)

			tr.stream(100, 0, 10*time.Second, healthy)
			tr.stream(100, 10*time.Second, 14*time.Second, failing)
			during := tr.stream(100, 14*time.Second, 40*time.Second, failing)
			tr.stream(100, 40*time.Second, 43*time.Second, healthy)
			after := tr.stream(100, 43*time.Second, 50*time.Second, healthy)
			tr.calls.Wait()
			if during.refused.Load() < during.offered.Load()*9/10 || after.refused.Load() > 0 {
				t.Errorf("%s: in the outage %v, and after it %v", name, during, after)
			}
		})
	}
}

func TestSettingRatioMakesTransportOpenOnAnErrorRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := &Transport{Breaker: New(Options{Ratio: 0.5}), Next: server{}}
		tr := &traffic{random: rand.New(rand.NewPCG(1, 1))}
		tr.stream(80, 0, time.Minute, requesting(transport, shape{path: "/bad"}, fate{took: ms, status: 500}))
		good := requesting(transport, shape{path: "/good"}, fate{took: ms, status: 200})
		others := tr.stream(20, 0, time.Minute, good)
		tr.calls.Wait()
		if others.refused.Load() < others.offered.Load()/2 {
			t.Error(others)
		}
	})
}
