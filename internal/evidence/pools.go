package evidence

// Pool is a connection pool that the service reports, through the probe or as go_sql_* metrics.
type Pool struct {
	Name               string  `json:"name"`
	Size               int     `json:"size"`                 // zero for no limit
	InUse              float64 `json:"in_use"`               // on average
	Waiting            float64 `json:"waiting"`              // goroutines, on average
	DiscardedPerSecond float64 `json:"discarded_per_second"` // connections closed for want of room among the idle
	// Only a pool of kit/pool has these. The times are means, for one borrowing.
	WaitMS           float64 `json:"wait_ms,omitempty"`
	HoldMS           float64 `json:"hold_ms,omitempty"`
	RefusedPerSecond float64 `json:"refused_per_second,omitempty"`
}

// Borrowed is a connection that had been out of its pool for a long time when the profile ended.
type Borrowed struct {
	Pool    string
	Seconds float64
	Stack   Stack // where it was taken
}

// Guard is a limiter, a breaker or the like that the service reports through the probe.
type Guard struct {
	Name    string             `json:"name"`
	State   string             `json:"state"`   // at the end
	Refused float64            `json:"refused"` // the share of its calls
	Figures map[string]float64 `json:"figures,omitempty"`
}

// HotKey is a key that the service asks a store for very often.
type HotKey struct {
	Store, Key       string
	PerSecond, Share float64
}
