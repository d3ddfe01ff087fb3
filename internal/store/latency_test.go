package store

import (
	"math"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

func TestLatencyAtAddsOnlyAPercentileThatHasNoField(t *testing.T) {
	var h stats.Histogram
	for i := range 100 {
		h.Record(time.Duration(i+1) * time.Millisecond)
	}
	for objective, want := range map[string]float64{
		"p95<1s": 0, "p99.9<1s": 0, "errors<1%": 0, "p75<1s,p99<2s": 0, "p98<1s": 98, "p50<1s,p75<1s,max<2s": 75,
	} {
		slo, err := stats.ParseSLO(objective)
		if err != nil {
			t.Fatal(err)
		}
		latency := LatencyAt(&h, slo)
		got := 0.0
		if latency.SLO != nil {
			got = *latency.SLO
		}
		if math.Abs(got-want) > 1 || math.Abs(*latency.P95-95) > 1 {
			t.Errorf("%s: slo is %v and p95 is %v, want %v and 95", objective, got, *latency.P95, want)
		}
		if empty := LatencyAt(new(stats.Histogram), slo); empty != (Latency{}) {
			t.Errorf("%s: no samples gave %+v", objective, empty)
		}
	}
}
