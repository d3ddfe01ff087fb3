// Package plan projects what a higher rate would take, from the resources that a diagnosis measured. It does no I/O.
//
// Each resource fills at some rate. Those within the service (its cores, locks, queues and pools) come again with each
// replica. Those outside it (a database's cores, a row, the connections that a server allows, a dependency) are shared,
// so no number of replicas gets past them. The projection supposes that a request costs at the higher rate what it did
// in the run, that load is spread evenly, and that the service and each database have machines of their own.
package plan

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/stats"
)

const (
	// DefaultHeadroom is the share of each resource that a plan uses.
	DefaultHeadroom = 0.7
	// DefaultUserInterval is the seconds from the start of one of a user's flows to the start of the next.
	DefaultUserInterval = 30
	// A range reaches baseSpread either way, times the growth to the power of spreadExponent. It is wider by
	// unfilledSpread for a resource that was not full in the run.
	baseSpread     = 1.15
	spreadExponent = 0.08
	unfilledSpread = 1.25
	// chanceOfWaiting is the share of calls that may find a planned pool empty.
	chanceOfWaiting = 0.1
	// Past erlangLimit connections in use, the headroom alone keeps waits rare.
	erlangLimit = 1000
)

// Measured is what a run showed. Rates are in the run's unit.
type Measured struct {
	// Rate is the capacity that a search found, or the rate that a run got through.
	Rate float64
	// IsCapacity says that a higher rate missed the SLO.
	IsCapacity bool
	// RequestsEach is the requests in one of the run's unit, and SecondsEach is how long one takes.
	RequestsEach, SecondsEach float64
	MemoryBytes               float64
	Resources                 []diagnose.Resource
	Databases                 []diagnose.Database
}

// Options is what to plan for. A zero field takes its default.
type Options struct {
	Rate     float64
	Headroom float64
	// CoresEach is the size of a replica, by default the run's. DatabaseCores is the size of each SQL server.
	CoresEach, DatabaseCores float64
	// Replicas is the number whose capacity to give, by default one.
	Replicas     int
	UserInterval float64
}

// Range is a projected figure.
type Range struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Plan is the answer. Rates are in the run's unit.
type Plan struct {
	Rate     float64 `json:"rate"`
	Times    float64 `json:"times"` // the measured rate
	Headroom float64 `json:"headroom"`
	// Reachable is false if a shared resource stops the rate, however many replicas there are.
	Reachable bool `json:"reachable"`

	// Replicas has CoresEach each, and Cores is what they need in all. ReplicasFor names what sets their number.
	Replicas      int     `json:"replicas"`
	ReplicasRange Range   `json:"replicas_range"`
	ReplicasFor   string  `json:"replicas_for"`
	Cores         float64 `json:"cores"`
	CoresRange    Range   `json:"cores_range"`
	CoresEach     float64 `json:"cores_each"`
	MemoryBytes   float64 `json:"memory_bytes,omitempty"` // the total memory of all replicas

	Pools     []Pool     `json:"pools,omitempty"`
	Databases []Database `json:"databases,omitempty"`
	Users     Users      `json:"users"`
	// Limits has each resource whose limit is known, the nearest first. Unknown names the shared ones that have none.
	Limits  []Limit  `json:"limits"`
	Unknown []string `json:"unknown,omitempty"`
	// Capacity is of the number of replicas that was asked about, with their pools as they are.
	Capacity Capacity `json:"capacity"`
}

// Limit is the rate at which a resource is full.
type Limit struct {
	Resource string             `json:"resource"`
	Name     string             `json:"name"`
	Kind     model.ResourceKind `json:"kind"`
	// Shared says that replicas don't add to it. Otherwise FullAt is for one replica.
	Shared bool    `json:"shared"`
	FullAt float64 `json:"full_at"`
	// Measured says that it was full in the run.
	Measured bool `json:"measured,omitempty"`
}

// Pool is a connection pool of each replica.
type Pool struct {
	Name    string `json:"name"`
	Size    int    `json:"size"`
	SizeNow int    `json:"size_now,omitempty"` // zero if it has no limit, or that is unknown
	// ReplicasAsIs is the number that the rate would take if the pool were not enlarged, if that is more than planned.
	ReplicasAsIs int `json:"replicas_as_is,omitempty"`
}

// Database is what the rate asks of one server.
type Database struct {
	Name string `json:"name"`
	// Cores is what it needs, and CoresNow what it has. Either is zero if it is unknown.
	Cores    float64 `json:"cores,omitempty"`
	CoresNow float64 `json:"cores_now,omitempty"`
	// Connections is what the planned pools of all replicas may open.
	Connections     int `json:"connections,omitempty"`
	ConnectionLimit int `json:"connection_limit,omitempty"`
}

// Users is the rate as people.
type Users struct {
	// InFlight is those who are in the middle of a flow or a request at any moment.
	InFlight float64 `json:"in_flight"`
	// Concurrent is how many there are if each starts one every IntervalSeconds.
	Concurrent      float64 `json:"concurrent"`
	IntervalSeconds float64 `json:"interval_seconds"`
}

// Capacity is the rate that some replicas would bear.
type Capacity struct {
	Range
	Replicas  int    `json:"replicas"`
	LimitedBy string `json:"limited_by"`
}

// ErrNoCPU is for a run that lacks what every plan starts from.
var ErrNoCPU = errors.New("the run does not show the service's CPU under load; measure it with --build, kit/probe, --pid or a command after --")

// planner works out one plan.
type planner struct {
	Measured
	Options
	cpu diagnose.Resource
}

// Project answers a question from a run.
func Project(measured Measured, question Options) (*Plan, error) {
	i := slices.IndexFunc(measured.Resources, func(r diagnose.Resource) bool { return r.Kind == model.ServiceCPU })
	if i < 0 || measured.Resources[i].FullAt == 0 || measured.Rate <= 0 {
		return nil, ErrNoCPU
	}
	p := planner{Measured: measured, Options: question, cpu: measured.Resources[i]}
	p.Headroom = cmp.Or(p.Headroom, DefaultHeadroom)
	p.CoresEach = cmp.Or(p.CoresEach, usableCores(p.cpu))
	p.UserInterval = max(cmp.Or(p.UserInterval, DefaultUserInterval), p.SecondsEach)

	target := question.Rate
	plan := &Plan{Rate: target, Times: target / measured.Rate, Headroom: p.Headroom, CoresEach: p.CoresEach}
	plan.Limits, plan.Unknown = p.limits()
	plan.Reachable = !slices.ContainsFunc(plan.Limits, func(l Limit) bool { return l.Shared && l.FullAt < target })
	plan.Users = Users{
		InFlight:        target * p.SecondsEach,
		Concurrent:      target * p.UserInterval,
		IntervalSeconds: p.UserInterval,
	}
	p.sizeReplicas(plan)
	p.sizeDatabases(plan)
	plan.Capacity = p.capacityOf(max(p.Replicas, 1), plan.Limits)
	return plan, nil
}

// usableCores is those that the service had, or if it has no Go profile, only as many as it was seen to use. Its
// runtime may run on one core, as Python's and Node's do.
func usableCores(cpu diagnose.Resource) float64 {
	if len(cpu.Holders) > 0 || cpu.Busy == 0 {
		return cpu.Servers
	}
	// Helper threads take such a service a little past one core.
	const slack = 0.2
	return min(cpu.Servers, max(math.Ceil(cpu.Busy-slack), 1))
}

// fullAt is the rate at which a resource, at its size in the run, is full. It is zero if that is unknown.
func (p *planner) fullAt(r diagnose.Resource) float64 {
	if r.FullAt == 0 {
		return 0
	}
	// An overload can get less through than the rate that held.
	return max(r.FullAt/p.RequestsEach, p.Measured.Rate)
}

// secondsOf is how long one of the run's unit holds a resource.
func (p *planner) secondsOf(r diagnose.Resource) float64 {
	if full := p.fullAt(r); full > 0 && r.Servers > 0 {
		return r.Servers / full
	}
	if r.Full && r.Kind == model.ConnectionPool {
		return r.Busy / max(p.fullAt(r), p.Measured.Rate)
	}
	return r.DemandMS / 1e3 * p.RequestsEach
}

func (p *planner) limits() (limits []Limit, unknown []string) {
	for _, r := range p.Resources {
		limit := Limit{Resource: r.ID, Name: r.Name, Kind: r.Kind, FullAt: p.fullAt(r), Measured: r.Full}
		switch r.Kind {
		case model.MachineCPU, model.Latency:
			continue
		case model.ServiceCPU:
			limit.FullAt *= p.CoresEach / r.Servers
		case model.DatabaseCPU:
			limit.Shared = true
			if p.DatabaseCores > 0 && !isRedis(r) {
				limit.FullAt, limit.Measured = p.DatabaseCores/p.secondsOf(r), r.Full && r.Servers == p.DatabaseCores
			}
		case model.Remote:
			limit.Shared = true
			if p.isExplained(r) {
				continue
			}
		case model.RowLock, model.ServerConnections:
			limit.Shared = true
		}
		switch {
		case limit.FullAt > 0 && !math.IsInf(limit.FullAt, 1):
			limits = append(limits, limit)
		case r.Kind == model.Remote || r.Kind == model.DatabaseCPU:
			unknown = append(unknown, r.Name)
		}
	}
	slices.SortStableFunc(limits, func(a, b Limit) int { return cmp.Compare(a.FullAt, b.FullAt) })
	return limits, unknown
}

// sizeReplicas goes by the resources that can't just be enlarged, as a pool can.
func (p *planner) sizeReplicas(plan *Plan) {
	var maxNeeded float64
	var spread float64
	for _, limit := range plan.Limits {
		if limit.Shared || limit.Kind == model.ConnectionPool {
			continue
		}
		needed := plan.Rate / (p.Headroom * limit.FullAt)
		if limit.Kind == model.ServiceCPU {
			plan.Cores = needed * p.CoresEach
			plan.CoresRange = around(plan.Cores, spreadOf(plan.Times, limit))
		}
		if needed > maxNeeded {
			maxNeeded, spread, plan.ReplicasFor = needed, spreadOf(plan.Times, limit), limit.Name
		}
	}
	plan.Replicas = atLeastOne(maxNeeded)
	plan.ReplicasRange = Range{
		Estimate: float64(plan.Replicas),
		Low:      float64(atLeastOne(maxNeeded / spread)),
		High:     float64(atLeastOne(maxNeeded * spread)),
	}
	plan.MemoryBytes = float64(plan.Replicas) * p.MemoryBytes / p.Headroom
}

func atLeastOne(amount float64) int { return int(max(math.Ceil(amount), 1)) }

func spreadOf(growth float64, limit Limit) float64 {
	spread := baseSpread * math.Pow(max(growth, 1), spreadExponent)
	if !limit.Measured {
		spread *= unfilledSpread
	}
	return spread
}

func around(estimate, spread float64) Range {
	return Range{Estimate: estimate, Low: estimate / spread, High: estimate * spread}
}

// poolSize is for one of a number of replicas.
func (p *planner) poolSize(pool diagnose.Resource, replicas int) int {
	inUse := p.Options.Rate / float64(replicas) * p.secondsOf(pool)
	size := atLeastOne(inUse / p.Headroom)
	if inUse < erlangLimit {
		size = max(size, stats.ServersFor(inUse, chanceOfWaiting))
	}
	return size
}

// capacityOf allows for the SLO, which is missed a little before a resource is full.
func (p *planner) capacityOf(replicas int, limits []Limit) Capacity {
	capacity := Capacity{Replicas: replicas}
	var nearest Limit
	rate := math.Inf(1)
	for _, limit := range limits {
		full := limit.FullAt
		if !limit.Shared {
			full *= float64(replicas)
		}
		if full < rate {
			rate, nearest = full, limit
		}
	}
	rate *= p.usableShare()
	capacity.Range, capacity.LimitedBy = around(rate, spreadOf(rate/p.Measured.Rate, nearest)), nearest.Name
	return capacity
}

// usableShare is the capacity that the search found, over the rate at which its bottleneck was full.
func (p *planner) usableShare() float64 {
	full := math.Inf(1)
	for _, r := range p.Resources {
		if r.Full && p.fullAt(r) > 0 {
			full = min(full, p.fullAt(r))
		}
	}
	if !p.IsCapacity || math.IsInf(full, 1) {
		return 1
	}
	return p.Measured.Rate / full
}
