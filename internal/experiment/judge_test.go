package experiment

import (
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const ms = time.Millisecond

func mustSLO(t *testing.T, text string) stats.SLO {
	slo, err := stats.ParseSLO(text)
	if err != nil {
		t.Fatal(err)
	}
	return slo
}

// resultOf is a thousand successes that each took latency, of which lag was
// ours and service the target's.
func resultOf(latency, lag, service time.Duration, queued uint64) *load.Result {
	r := &load.Result{Plan: load.Plan{Rate: 1000, Duration: time.Second}, Window: time.Second}
	r.Counts, r.Queued = load.Counts{Scheduled: 1000, Sent: 1000, OK: 1000}, queued
	r.OKLatency.RecordN(latency, 1000)
	r.Lag.RecordN(lag, 1000)
	r.Service.RecordN(service, 1000)
	return r
}

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		result *load.Result
		want   store.Verdict
	}{
		"quick":                        {resultOf(10*ms, 0, 10*ms, 0), store.Pass},
		"within the SLO despite lag":   {resultOf(60*ms, 50*ms, 10*ms, 0), store.Pass},
		"slow target":                  {resultOf(300*ms, ms, 299*ms, 0), store.Fail},
		"slow target and some lag":     {resultOf(300*ms, 40*ms, 260*ms, 0), store.Fail},
		"tipped over by our lag":       {resultOf(120*ms, 40*ms, 80*ms, 0), store.Inconclusive},
		"queued before an idle target": {resultOf(300*ms, 0, 10*ms, 900), store.Inconclusive},
		"queued before a full target":  {resultOf(300*ms, 0, 50*ms, 900), store.Fail},
	} {
		if got := judge(c.result, mustSLO(t, "p99<100ms"), 10*ms); got.Verdict != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Verdict, got.Reason, c.want)
		}
	}
}

func TestDoomedCountsRequestsStillOutstanding(t *testing.T) {
	now := &load.Progress{Plan: load.Plan{Rate: 1000, Duration: 10 * time.Second}, Total: new(load.Tally)}
	for outstanding, want := range map[int64]bool{100: false, 190: false, 220: true} {
		now.Outstanding = outstanding
		if isDoomed(mustSLO(t, "p99<100ms"), now, new(stats.Histogram)) != want {
			t.Errorf("with %d outstanding, doomed should be %v", outstanding, want)
		}
	}
}

func TestDeriveSLO(t *testing.T) {
	for unloaded, want := range map[time.Duration]string{ms: "p99<50ms", 15 * ms: "p99<100ms", 300 * ms: "p99<2s"} {
		var h stats.Histogram
		h.Record(unloaded)
		if deriveSLO(&h).String() != want {
			t.Errorf("from %v: %s, want %s", unloaded, deriveSLO(&h), want)
		}
	}
}

func TestTripwireForgetsTheGoodPast(t *testing.T) {
	conditions, _ := stats.ParseAbortConditions("errors>20%")
	wire := abortMonitor{conditions: conditions}
	tick := func(ok, failed uint64) string {
		var recent load.Tally
		recent.OK, recent.Failed = ok, failed
		recent.OKLatency.RecordN(ms, ok)
		recent.NotOKLatency.RecordN(ms, failed)
		return wire.check(&recent)
	}
	for range 10_000 {
		if alarm := tick(9, 1); alarm != "" {
			t.Fatal(alarm)
		}
	}
	var alarm string
	for range 10 {
		alarm += tick(5, 5)
	}
	if !strings.Contains(alarm, "errors are 50%") {
		t.Errorf("after a bad second: %q", alarm)
	}
}
