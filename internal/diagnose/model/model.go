// Package model turns observations of a service into resources and the demands on them. It follows operational
// analysis (Denning and Buzen, 1978), and knows nothing of findings.
//
// A Resource has some number of servers: the service's cores, the machine's, a lock, a pool, a set of workers or a
// dependency. A Demand is one piece of code holding a resource. Waiting is not demand: those who wait for a resource
// are the victims of those who hold it. The Bottlenecks are the resources that are full, and the gain of a fix is the
// rate at which the next resource would be full without the demands that the fix removes.
//
// The model is built from a Step under heavy load and, where there is one, a healthy Step. The healthy step gives the
// demands without the distortion of queues, and the loaded one shows where the queue is.
package model

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Input is what a diagnosis rests on.
type Input struct {
	Loaded *evidence.Observation
	// Healthy is at a rate that the service bore well. It may be nil.
	Healthy *evidence.Observation
	// Overloaded says that under Loaded the service fell behind or missed its SLO. Otherwise only plain saturation
	// is reported.
	Overloaded bool `json:"Strained"`
	// Source reads the service's source code. It may be nil.
	Source Source `json:"-"`
}

// Model is one process's resources and demands.
type Model struct {
	*Lines
	Loaded *Step
	// Healthy is nil without that observation.
	Healthy    *Step
	Overloaded bool
	// Rateless says that requests could not be counted. The rate is then taken as one, so that a figure for a
	// request is one for a second.
	Rateless bool

	// CPU is the service's own cores, and Machine is those that it shares with other processes. Either may be nil.
	CPU, Machine *Resource
	Resources    []*Resource
	// Servers has the databases that brunt could see inside.
	Servers []*Server
	// Bottlenecks is the resources that are full. If none is and the service is overloaded, it is the one resource
	// of kind Latency.
	Bottlenecks []*Resource

	requestCosts      []*CPUCost
	transient         map[string]bool // by route
	hasSpareCPU       bool
	dependencyDemands []*Demand
	callScales        map[*Call]callScale
}

// New builds the model.
func New(in Input) *Model {
	m := &Model{Overloaded: in.Overloaded, Lines: newLines(in.Loaded.Module, in.Source)}
	loaded := in.Loaded
	if loaded.Passive {
		rate, _ := OwnRate(loaded)
		m.Rateless = rate < thresholds.MinCountedRate
		if m.Rateless {
			rate = 1
		}
		loaded = loaded.AtRate(rate)
	}
	m.Loaded = newStep(loaded)
	// In an idle service, what remains is the serving of brunt's own pages.
	if m.Rateless && m.Loaded.Seconds < thresholds.MinRatelessInFlight {
		m.Loaded.Request, m.Loaded.Seconds = nil, 0
	}
	if in.Healthy != nil {
		m.Healthy = newStep(in.Healthy)
	}
	m.learn(m.Loaded, m.Healthy)
	m.buildResources()
	return m
}

// HasHealthyTimes reports whether the healthy step shows where requests spend their time.
func (m *Model) HasHealthyTimes() bool { return m.Healthy != nil && m.Healthy.Seconds > 0 }

// Stalls reports whether a few requests take far longer than the rest, so that the mean would hide what they wait for.
func (m *Model) Stalls() bool {
	s := m.Loaded
	return m.Overloaded && len(s.Tail) > 0 && s.TailSeconds >= thresholds.StallRatio*s.Seconds
}

// Wait is some part of a request's time.
type Wait struct {
	// Seconds and HealthySeconds are for the mean request under each load.
	Seconds, HealthySeconds float64
	// Share is of the mean request's time under load, and TailShare of the slowest requests' time.
	Share, TailShare float64
	// Growth is its share of the time that load added. Without a healthy step, or if load added little, it is Share.
	Growth float64
}

// Measure sums the request time that matches.
func (m *Model) Measure(match func(*ClassifiedSpan) bool) Wait {
	w := Wait{Seconds: sumTime(m.Loaded.Request, match)}
	w.Share = Ratio(w.Seconds, m.Loaded.Seconds)
	w.TailShare = sumTime(m.Loaded.Tail, match)
	w.Growth = w.Share
	if !m.HasHealthyTimes() {
		return w
	}
	w.HealthySeconds = sumTime(m.Healthy.Request, match)
	if m.Loaded.Seconds > thresholds.LoadAddsTime*m.Healthy.Seconds {
		w.Growth = min(max(w.Seconds-w.HealthySeconds, 0)/(m.Loaded.Seconds-m.Healthy.Seconds), 1)
	}
	return w
}

// Plus returns the sum of two waits that don't overlap.
func (w Wait) Plus(other Wait) Wait {
	return Wait{
		Seconds: w.Seconds + other.Seconds, HealthySeconds: w.HealthySeconds + other.HealthySeconds,
		Share: min(w.Share+other.Share, 1), TailShare: min(w.TailShare+other.TailShare, 1),
		Growth: min(w.Growth+other.Growth, 1),
	}
}

// Matters reports whether a wait is large enough to explain the service's trouble.
func (m *Model) Matters(w Wait) bool {
	switch {
	case m.Rateless && w.Seconds < thresholds.MinRatelessWaiters:
		return false
	case m.Stalls():
		return w.TailShare >= thresholds.WaitExplains
	case m.Overloaded:
		return w.Growth >= thresholds.WaitExplains
	}
	grew := w.Seconds >= thresholds.Slowdown*w.HealthySeconds || w.Seconds >= thresholds.LongQueueSeconds
	return w.Share >= thresholds.QueueDominates && w.Seconds >= thresholds.MinQueueSeconds && grew
}

// OfKind matches the parts of some kinds.
func OfKind(kinds ...golang.Kind) func(*ClassifiedSpan) bool {
	return func(p *ClassifiedSpan) bool {
		for _, kind := range kinds {
			if p.Kind == kind {
				return true
			}
		}
		return false
	}
}

// TopPath returns the path on which requests spend the most of the time that matches.
func (m *Model) TopPath(match func(*ClassifiedSpan) bool) evidence.Stack {
	var paths pathRanking
	for _, t := range m.Loaded.Request {
		if match(t.ClassifiedSpan) {
			paths.add(t.Path, t.Amount)
		}
	}
	return paths.top()
}

// pathRanking sums amounts by their paths' deepest frames, and then by path.
type pathRanking struct {
	leaves Ranking[evidence.Frame]
	byLeaf map[evidence.Frame]*Ranking[string]
	paths  map[string]evidence.Stack
}

func (r *pathRanking) add(path evidence.Stack, amount float64) {
	if len(path) == 0 {
		return
	}
	if r.paths == nil {
		r.byLeaf, r.paths = map[evidence.Frame]*Ranking[string]{}, map[string]evidence.Stack{}
	}
	if r.byLeaf[path[0]] == nil {
		r.byLeaf[path[0]] = new(Ranking[string])
	}
	key := path.Key()
	r.leaves.Add(path[0], amount)
	r.byLeaf[path[0]].Add(key, amount)
	r.paths[key] = path
}

func (r *pathRanking) top() evidence.Stack {
	if paths := r.byLeaf[r.leaves.Top().Key]; paths != nil {
		return r.paths[paths.Top().Key]
	}
	return nil
}
