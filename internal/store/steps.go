package store

// StepStats is the figures of one step of a scenario, or with no Step, of a whole flow.
type StepStats struct {
	Flow    string  `json:"flow"`
	Step    string  `json:"step,omitempty"`
	OK      uint64  `json:"ok"`
	Errors  uint64  `json:"errors"`
	Latency Latency `json:"latency_ms"`
	SLO     *SLO    `json:"slo,omitempty"`
}

// Log accounts for the lines of an access log.
type Log struct {
	Requests uint64   `json:"requests"`
	Skipped  uint64   `json:"skipped"` // for their method
	Bad      uint64   `json:"bad"`
	Late     uint64   `json:"late"` // too far out of order to be put back
	Problems []string `json:"problems,omitempty"`
	Seconds  float64  `json:"seconds"`
	Speed    float64  `json:"speed,omitempty"` // the speed of a replay
	Peak     float64  `json:"peak,omitempty"`  // requests a second in its busiest interval
}

// RateUnit returns the unit of the run's requested rate and capacity, to go after a number.
func (run *Run) RateUnit() string {
	switch {
	case run.Capacity != nil && run.Capacity.By != "":
		return run.Capacity.By
	case run.Unit == "flows" || run.Unit == "connections":
		return run.Unit + "/s"
	}
	return "req/s"
}
