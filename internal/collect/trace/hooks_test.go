package trace

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	runtimetrace "runtime/trace"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// traceOf runs a function that logs events as the hooks do, and parses its trace.
func traceOf(t *testing.T, do func(log func(category, message string))) *evidence.Activity {
	t.Helper()
	var data bytes.Buffer
	if err := runtimetrace.Start(&data); err != nil {
		t.Fatal(err)
	}
	do(func(category, message string) { runtimetrace.Log(t.Context(), category, message) })
	runtimetrace.Stop()
	activity, err := Parse(t.Context(), data.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return activity
}

func TestCallsAreCountedByRequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var want evidence.Call
	activity := traceOf(t, func(log func(string, string)) {
		for range 50 {
			log(requestEvent, "GET /orders/{id}")
			want.Requests++
			failed := false
			for range 1 + random.IntN(5) {
				commands := 1 + random.IntN(3)
				log(callEvent, fmt.Sprintf("http\tapi:80\t\t\t%d\tGET /rates", commands))
				want.RoundTrips++
				want.Commands += float64(commands)
				if failed {
					want.Retries++
				}
				status := []string{"200", "304", "404", "503", "error"}[random.IntN(5)]
				log(returnEvent, status)
				failed = status == "503" || status == "error"
				if failed {
					want.Failures++
				}
			}
			log(responseEvent, "200\tGET /orders/{order}")
		}
	})
	if len(activity.Calls) != 1 || len(activity.Routes) != 1 {
		t.Fatalf("calls %+v, routes %+v", activity.Calls, activity.Routes)
	}
	got := activity.Calls[0]
	counts := func(c evidence.Call, seconds float64) (all [5]float64) {
		for i, rate := range []float64{c.RoundTrips, c.Commands, c.Requests, c.Failures, c.Retries} {
			all[i] = math.Round(rate * seconds)
		}
		return all
	}
	if counts(got, activity.Seconds) != counts(want, 1) || got.Route != "GET /orders/{order}" || got.Statement != "GET /rates" {
		t.Errorf("%s on %s: %v, want %v", got.Statement, got.Route, counts(got, activity.Seconds), counts(want, 1))
	}
}

func TestAConnectionIsAbandonedOnlyAfterItsRequest(t *testing.T) {
	activity := traceOf(t, func(log func(string, string)) {
		log(releaseEvent, "db\t9") // taken before the trace
		log(requestEvent, "GET /")
		log(acquireEvent, "tidy\t1")
		log(acquireEvent, "leaky\t2")
		time.Sleep(20 * time.Millisecond)
		log(releaseEvent, "tidy\t1")
		log(responseEvent, "200\t")
		time.Sleep(20 * time.Millisecond)
	})
	if len(activity.Borrowings) != 2 {
		t.Fatalf("%+v", activity.Borrowings)
	}
	leaky, tidy := activity.Borrowings[0], activity.Borrowings[1]
	if leaky.Abandoned*activity.Seconds < 0.02 || leaky.Held <= leaky.Abandoned || tidy.Abandoned != 0 ||
		tidy.Release == nil {
		t.Errorf("leaky %+v, tidy %+v", leaky, tidy)
	}
}

// A service may log anything to its own trace.
func FuzzHookMessages(f *testing.F) {
	f.Add("sql\t\tdb\t1\t1\tSELECT ?", "error", "200\tGET /")
	f.Fuzz(func(t *testing.T, call, result, response string) {
		totals, g := newTotals(), new(goroutine)
		totals.beginLabelled(g, response)
		g.request.hooked = true
		totals.takeAcquire(g, 0, call)
		for range 2 {
			totals.takeCall(g, 0, call)
			g.takeReturn(result)
		}
		totals.takeResponse(g, response)
		totals.takeRelease(g, 0, result)
		totals.now = 1e9
		for _, c := range totals.activity().Calls {
			if c.RoundTrips != 2 || c.Commands < 2 || c.Retries > c.Failures || len(c.Route) > maxRouteName {
				t.Fatalf("%+v", c)
			}
		}
	})
}
