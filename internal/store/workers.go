package store

import (
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Portion is one worker's part of a run's figures, or one region's.
type Portion struct {
	Name     string      `json:"name"`
	Requests load.Counts `json:"requests"`
	OKRate   float64     `json:"ok_rate"`
	Latency  Latency     `json:"latency_ms"`
}

// Worker is a member of the fleet that sent the load.
type Worker struct {
	Portion
	Region       string  `json:"region,omitempty"`
	Threads      int     `json:"threads"`
	Cores        float64 `json:"cores"`
	Busy         float64 `json:"busy"`
	LagP99MS     float64 `json:"lag_p99_ms"`
	ClockErrorMS float64 `json:"clock_error_ms"` // the maximum error in the worker's start time
	Lost         string  `json:"lost,omitempty"`
	Saturated    string  `json:"saturated,omitempty"`
}

func (run *Run) setWorkers(r *load.Result) {
	type sum struct {
		load.Counts
		latency stats.Histogram
	}
	portion := func(name string, counts load.Counts, latency *stats.Histogram) Portion {
		return Portion{name, counts, round(r.OKRate() * float64(counts.OK) / float64(max(r.OK, 1))), LatencyOf(latency)}
	}
	run.Workers, run.Regions = nil, nil
	regions := map[string]*sum{}
	for _, m := range r.Workers {
		latency, _ := m.Latency.Unpack() // this process packed it
		run.Workers = append(run.Workers, Worker{
			Portion:      portion(m.Name, m.Counts, latency),
			Region:       m.Region,
			Threads:      m.Loops,
			Cores:        round(m.CPU),
			Busy:         round(m.Busy),
			LagP99MS:     round(m.Lag.Seconds() * 1e3),
			ClockErrorMS: round(m.ClockError.Seconds() * 1e3),
			Lost:         m.Lost,
			Saturated:    m.Saturation,
		})
		if regions[m.Region] == nil {
			regions[m.Region] = new(sum)
		}
		regions[m.Region].Add(m.Counts)
		regions[m.Region].latency.Merge(latency)
	}
	for _, name := range slices.Sorted(maps.Keys(regions)) {
		if name != "" {
			run.Regions = append(run.Regions, portion(name, regions[name].Counts, &regions[name].latency))
		}
	}
}

// WorkerSaturated reports whether any could not keep up.
func (run *Run) WorkerSaturated() bool {
	return slices.ContainsFunc(run.Workers, func(w Worker) bool { return w.Saturated != "" })
}
