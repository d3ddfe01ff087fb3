package load

import (
	"errors"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Limits on a Plan and a Config, which callers check.
const (
	MaxRate        = 10e6
	MinRate        = 1.0 / 3600
	MaxDuration    = 30 * 24 * time.Hour
	MaxConnections = 1_000_000
	MaxFlows       = 1_000_000 // under way at once
	MaxGroups      = 512
	MaxLoops       = 256
)

// Plan is one run. It needs a Duration or a Count; with both, the first to be
// reached ends it.
type Plan struct {
	// NewFlow makes a user for the loop of that number, on that loop's goroutine.
	NewFlow func(loop int) Flow `json:"-"`
	// Rate is flow starts a second, evenly spaced: the open model. At zero the
	// model is closed, and each of Users starts again Pause after it has ended.
	Rate  float64
	Users int
	// Each, above one, is how many users stand for one of Users, as streams do for a connection.
	Each  int
	Pause time.Duration
	// FlowCap, if not zero, is the most flows of the open model that are under way at once. Further starts wait.
	FlowCap int `json:",omitempty"`
	// Stages, if any, vary the rate; Rate is then their mean. See Staged.
	Stages []Stage
	// Poisson spaces the starts at random, by Seed.
	Poisson bool
	Seed    uint64
	// Arrivals, if not nil, gives the starts, each one request. Every loop takes from it.
	Arrivals <-chan Arrival `json:"-"`

	// SkipPauses skips the flows' pauses.
	SkipPauses bool
	// Steady measures the window, and not the flows that began in it: a request
	// counts by when it was due, and none is sent afterwards.
	Steady bool

	// AllowDegraded lets a response with a Brunt-Degraded header be a success. Otherwise its cause is Degraded.
	AllowDegraded bool `json:",omitempty"`

	// ReleaseIdle lets a drain that has stalled close the idle connections, so that a server with a limit on
	// connections accepts those that still wait. That spares requests a timeout, so it happens only if the run was cut
	// short, or if those requests and the failures so far are together fewer than ErrorBudget.
	ReleaseIdle bool `json:",omitempty"`
	ErrorBudget int  `json:",omitempty"`

	Warmup   time.Duration // load before the measured part
	Duration time.Duration
	Count    uint64        // the number of flow starts
	Timeout  time.Duration // for a request, from when it was due; bounds the drain too

	// Phases, if any, begin with one from zero.
	Phases []Phase
	// Began, if not nil, is told when the measured part begins, before any load.
	Began func(time.Time) `json:"-"`

	// Share is this engine's part of the plan. It must be given only its own Arrivals.
	Share Share
	// At, unless it is zero, is when the load begins. If that has passed, the first starts are late.
	At time.Time `json:"-"`
	// Relay, if not nil, is given the counts of each tick, and of what follows the last, for a Merger.
	Relay func(*StatsDelta) `json:"-"`
}

// Check reports whether a plan that came from another process is within the limits.
func (p Plan) Check() error {
	within := func(rate float64) bool { return rate >= 0 && rate <= MaxRate }
	ok := within(p.Rate) && p.Users >= 0 && p.Users <= MaxConnections && p.Each >= 0 && p.Each <= MaxFlows &&
		len(p.Phases) <= MaxGroups && p.Timeout > 0
	ok = ok && p.FlowCap >= 0 && p.FlowCap <= MaxFlows
	ok = ok && int64(p.Users)*int64(p.Each) <= MaxFlows
	for _, d := range []time.Duration{p.Pause, p.Warmup, p.Duration, p.Timeout} {
		ok = ok && d >= 0 && d <= 2*MaxDuration
	}
	for _, s := range p.Stages {
		ok = ok && within(s.From) && within(s.To) && s.Duration > 0
	}
	if !ok {
		return errors.New("the plan is beyond brunt's limits")
	}
	return nil
}

// Open reports whether p follows the open model.
func (p Plan) Open() bool { return p.Rate > 0 || p.Arrivals != nil }

// Varying reports whether the rate changes as p goes on.
func (p Plan) Varying() bool { return len(p.Stages) > 0 || p.Arrivals != nil }

// Starts is how many flows an open plan schedules in its measured part.
func (p Plan) Starts() uint64 {
	n := stats.CeilCount(p.startsBy(p.Duration.Seconds()))
	if p.Duration == 0 || p.Count > 0 && p.Count < n {
		return p.Count
	}
	return n
}

// Window is how long the measured part is meant to last, or zero if only the
// responses can tell.
func (p Plan) Window() time.Duration {
	isEven := !p.Varying() && !p.Poisson
	if p.Open() && p.Count > 0 && p.Starts() == p.Count && isEven {
		return time.Duration(float64(p.Count) / p.Rate * float64(time.Second))
	}
	return p.Duration
}
