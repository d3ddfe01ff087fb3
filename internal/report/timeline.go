package report

import (
	"fmt"
	"math"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// point is an interval of a run, with the service's reading nearest to its end.
type point struct {
	store.Interval
	okRate, errorRate *float64 // nil while the last responses drain, which is no rate
	latency           store.Latency
	service           evidence.Reading
}

func timelineOf(run *store.Run) (points []point, err error) {
	slo := stats.SLO{sloPercentile(run).condition()}
	readings, from := run.ServiceTimeline, 0.0
	for _, in := range run.Timeline {
		h, err := in.Histogram.Unpack()
		if err != nil {
			return nil, fmt.Errorf("run %s, at %g s: %w", run.ID, in.End, err)
		}
		length := max(in.End-from, 1e-3)
		p := point{Interval: in, latency: store.LatencyAt(h, slo)}
		if from+length/2 < run.Seconds && length >= min(0.5, in.End) {
			p.okRate, p.errorRate = new(float64(in.OK)/length), new(float64(in.Errors)/length)
		}
		for len(readings) > 1 && math.Abs(readings[1].End-in.End) <= math.Abs(readings[0].End-in.End) {
			readings = readings[1:]
		}
		reach := length / 2
		if len(run.ServiceTimeline) > 1 { // in a long run they are further apart
			reach = max(reach, (run.ServiceTimeline[1].End-run.ServiceTimeline[0].End)/2)
		}
		if len(readings) > 0 && math.Abs(readings[0].End-in.End) <= reach {
			p.service = readings[0]
		}
		points = append(points, p)
		from = in.End
	}
	return points, nil
}
