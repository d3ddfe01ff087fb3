package load

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStarts(t *testing.T) {
	for _, c := range []struct {
		rate     float64
		duration time.Duration
		want     uint64
	}{
		{0.5, 6 * time.Second, 3}, {7, 3 * time.Second, 21}, {30, 3 * time.Second, 90}, {0.07, 100 * time.Second, 7},
		{100.0 / 60, 3 * time.Minute, 300}, {0.1, time.Second, 1},
	} {
		if got := (Plan{Rate: c.rate, Duration: c.duration}).Starts(); got != c.want {
			t.Errorf("%g/s for %v schedules %d, want %d", c.rate, c.duration, got, c.want)
		}
	}
}

func TestLoopsTogetherKeepAnEvenSchedule(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		plan, loops := Plan{
			Rate: 1 + 500*r.Float64(), Duration: time.Duration(1+r.IntN(2000)) * time.Millisecond,
		}, 1+r.IntN(5)
		probe := time.Duration(r.Int64N(int64(plan.Duration)))
		var dues []time.Duration
		var backlog int64
		for i := range loops {
			s := newSchedule(plan, 0, i, loops)
			for backlog += s.backlog(probe); s.next != never; s.take(1) {
				dues = append(dues, s.next)
			}
		}
		slices.Sort(dues)
		for i, due := range dues {
			if want := time.Duration(float64(i) / plan.Rate * 1e9); (due - want).Abs() > 1 {
				t.Fatalf("start %d of %+v is due at %v, want %v", i, plan, due, want)
			}
		}
		dueByProbe, _ := slices.BinarySearch(dues, probe+1)
		if uint64(len(dues)) != plan.Starts() || backlog != int64(dueByProbe) {
			t.Fatalf("%+v: %d starts; backlog %d, want %d", plan, len(dues), backlog, dueByProbe)
		}
	}
}

func TestLongRunKeepsBoundedSeriesAndEveryRequest(t *testing.T) {
	r := &Result{sampleEvery: 1, ticksPerInterval: 10}
	var one Tally
	one.OKLatency.Record(time.Millisecond)
	for i := 1; i <= 2*maxIntervals; i++ {
		r.addInterval(Interval{OK: 1, Latency: one.OKLatency.Pack()})
		r.addSample(i, sample{})
	}
	var kept uint64
	for _, interval := range r.Timeline {
		h, _ := interval.Latency.Unpack()
		kept += h.Count()
	}
	if kept != 2*maxIntervals || len(r.Timeline) >= maxIntervals || len(r.samples) >= maxSamples {
		t.Errorf("%d requests in %d intervals, %d samples", kept, len(r.Timeline), len(r.samples))
	}
}

func TestLittleNoticesLostTime(t *testing.T) {
	r := &Result{Elapsed: time.Second}
	r.Scheduled, r.Occupancy = 100, 2
	r.OKLatency.RecordN(10*time.Millisecond, 100)
	if counted, predicted, holds := r.Little(); holds || counted != 2 || predicted != 1 {
		t.Errorf("Little() = %g, %g, %v", counted, predicted, holds)
	}
}

func TestParseStatusSet(t *testing.T) {
	set, err := ParseStatusSet("200, 3XX,401-403")
	if err != nil || !set.Has(200) || set.Has(201) || !set.Has(399) || set.Has(400) || !set.Has(403) {
		t.Errorf("wrong set, or %v", err)
	}
	for _, bad := range []string{"", "99", "2000", "204-200", "ok"} {
		if _, err := ParseStatusSet(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzParseStatusSet(f *testing.F) {
	f.Add("200,9xx,401-403")
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := ParseStatusSet(text); err == nil && slices.Index(set[:], true) < 100 {
			t.Fatalf("%q gives an empty set, or one with a status below 100", text)
		}
	})
}

func TestGatheringIsBoundedAndOnlyForDenseResponses(t *testing.T) {
	const µs = time.Microsecond
	for _, c := range []struct {
		perSecond     uint64
		latency, want time.Duration
	}{{90_000, 5000 * µs, 100 * µs}, {90_000, 300 * µs, 50 * µs}, {90_000, 60 * µs, 0}, {20_000, 5000 * µs, 0}} {
		var g gatherer
		counted := new(StatsDelta)
		counted.measured.OK = c.perSecond
		counted.measured.OKLatency.RecordN(c.latency, c.perSecond)
		g.retune(counted, time.Second)
		if (g.pause(64)-c.want).Abs() > 1 || g.pause(4) != 0 {
			t.Errorf("%d a second, each taking %v: a pause of %v", c.perSecond, c.latency, g.pause(64))
		}
	}
}

func TestCheckBoundsAllTheUsers(t *testing.T) {
	for each, within := range map[int]bool{0: true, MaxFlows / 1000: true, MaxFlows/1000 + 1: false, MaxFlows: false} {
		if err := (Plan{Users: 1000, Each: each, Timeout: time.Second}).Check(); (err == nil) != within {
			t.Errorf("1000 users of %d each: %v", each, err)
		}
	}
}

func TestTooManyFlowsAreNotBlamedOnConnections(t *testing.T) {
	l := loop{flows: 1, maxFlows: 1}
	l.current = new(StatsDelta)
	l.dispatch(time.Second)
	var relayed StatsDelta
	if err := relayed.Decode(l.current.Append(nil)); err != nil {
		t.Fatal(err)
	}
	r := Result{Plan: Plan{Rate: 1}}
	r.Merge(&relayed.measured)
	r.Scheduled, r.Unsent, r.Queued = 10, 10, 10
	if limit, why := r.Limit(nil); limit != ByGenerator || !strings.Contains(why, "1,000,000 under way") {
		t.Error(limit, why)
	}
}
