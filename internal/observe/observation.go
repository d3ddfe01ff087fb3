// Package observe looks inside a running service, and reduces what it sees to
// one Observation. It records what happened; package diagnose says what it means.
package observe

import "slices"

// Frame is one call in a stack.
type Frame struct {
	Func string
	File string
	Line int
	// Foreign marks a library's frame whose path doesn't give it away.
	Foreign bool `json:",omitempty"`
}

// Stack lists calls from the innermost outwards.
type Stack []Frame

// Observation is a service under one level of load. Any part may be missing.
type Observation struct {
	Name string // tells the process from others
	// Rate is how many requests a second we saw answered while it was traced.
	Rate float64
	// Passive says that the load was not ours. Rate is then only the unit of the
	// figures for a request, until AtRate is given the true one.
	Passive bool
	Streams bool    // our load holds WebSockets or other streams open
	Looks   float64 // our own requests for its pages, a second, while it was traced
	Procs   int     // GOMAXPROCS, if something other than the trace told it

	CPU        []Sample // cores in use, by stack
	Allocated  []Sample // bytes a request, by stack
	Goroutines []Sample // how many, by stack
	Before     []Sample // the same, before our load
	Live       []Sample // bytes still in use afterwards, by the stack that allocated them
	Memory     *Memory
	Activity   *Activity
	Process    *Process
	Pools      []Pool
	Guards     []Guard
	HotKeys    []HotKey

	// What the load left behind: over all of it, and before and after the
	// profile began. Kept and KeptLate end after a cool-down.
	Kept, KeptEarly, KeptLate *Kept
}

// AtRate returns a copy whose figures for a request are those at another rate,
// as for a process that got only part of the load.
func (o *Observation) AtRate(rate float64) *Observation {
	at := *o
	if at.Rate = rate; o.Rate == 0 || rate == 0 {
		return &at
	}
	at.Allocated = scaled(slices.Clone(o.Allocated), o.Rate/rate)
	for _, kept := range []**Kept{&at.Kept, &at.KeptEarly, &at.KeptLate} {
		if *kept != nil {
			*kept = new(**kept)
			(*kept).Requests *= rate / o.Rate
		}
	}
	return &at
}

// Pool is one that the service reports, through the probe or as go_sql_* metrics.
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

// Kept is how much more the service held after some requests than before them.
type Kept struct {
	Requests    float64
	Goroutines  []Sample // without those that were still dwindling; from metrics, one with no stack
	Bytes       []Sample // sampled, about every 512 KiB
	HeapBytes   float64  // exact, but known only from one cool-down to another
	Descriptors float64
}

// Process is what the kernel saw of the service while it was profiled. A
// figure that is not known is zero.
type Process struct {
	// FromMetrics says that a Prometheus page is all that was known.
	FromMetrics bool `json:"from_metrics,omitempty"`

	Cores            float64 `json:"cores"`         // in use
	CoresAllowed     float64 `json:"cores_allowed"` // by its affinity
	QuotaCores       float64 `json:"quota_cores"`   // by its cgroup
	Throttled        float64 `json:"throttled"`     // the share of periods in which it used up its quota
	RunQueue         float64 `json:"run_queue"`     // the mean number of its threads that waited for a core
	RSSBytes         float64 `json:"rss_bytes"`
	MemoryLimitBytes float64 `json:"memory_limit_bytes"`
	Threads          float64 `json:"threads"`
	Descriptors      float64 `json:"descriptors"`
	DescriptorLimit  float64 `json:"descriptor_limit"`
	TimeWait         float64 `json:"time_wait"`

	// Each a second. The last two are of its whole network namespace.
	ContextSwitches float64 `json:"context_switches"`
	WrittenBytes    float64 `json:"written_bytes"`
	ListenOverflows float64 `json:"listen_overflows"`
	Retransmits     float64 `json:"retransmits"`
}

// Sample is an amount charged to a stack.
type Sample struct {
	Stack Stack
	Value float64
}

// Sum adds samples up.
func Sum(samples []Sample) (sum float64) {
	for _, s := range samples {
		sum += s.Value
	}
	return sum
}

// Memory is the state of the heap and its collector.
type Memory struct {
	LiveBytes       float64 // after a collection at the end
	GoalBytes       float64 // the heap size that would start the next one
	CyclesPerSecond float64
	ForcedPerSecond float64 // by the service itself
	LimitBytes      float64 // GOMEMLIMIT; zero if there is none, or only the probe could tell

	// What each idle connection of ours held in heap and stack, if there were enough to tell.
	ConnectionBytes float64
	Connections     int

	// Only for a service with no profiles, and if it says.
	CollectorCores float64
	BytesPerSecond float64 // allocated
}

// State is what a goroutine is doing.
type State uint8

// The states of a goroutine. Assisting is running, on the collector's behalf.
const (
	Running State = iota
	Assisting
	Runnable
	InSyscall
	Waiting
)

// Activity is where all goroutines' time went.
type Activity struct {
	// Traced is false if this was estimated from goroutine dumps, which give no
	// Procs, Busy, Handoffs or rates.
	Traced   bool
	Seconds  float64
	Procs    int     // GOMAXPROCS
	Busy     float64 // the mean number of goroutines on a processor
	Spans    []Span
	Handoffs []Handoff
	Ends     map[string]float64 // goroutines that ended, a second, by Root

	// From the labels of the probe's middleware.
	Routes  []Route
	Slowest []Request // of those with a trace id, slowest first
}

// Route is the requests with one label.
type Route struct {
	Name      string
	PerSecond float64
	Seconds   float64 // the mean of those that ended; zero if none did
}

// Request is one that began and ended in the trace.
type Request struct {
	TraceID, Route string
	Seconds        float64
	Spans          []Span // each one's Goroutines is its share of that time
}

// Span is the time that goroutines of one kind spent in one state at one place.
type Span struct {
	Root    string // the function that the goroutines began in
	Creator string // the Root of the goroutine that started them, if that was during the trace
	Route   string // the label of the request that they were serving, if any
	State   State
	Reason  string // for Waiting, in the execution trace's words; may be empty
	Stack   Stack  // for Waiting and InSyscall
	// Goroutines is the mean number that were here. By Little's law, divided by
	// the request rate it is the time that a request spends here.
	Goroutines float64
	PerSecond  float64 // how often one arrived
	// For Waiting: the most that were at this stack at once, and the share of the time that any was.
	Peak     int
	Occupied float64
}

// Handoff is waiting at one place that was ended from another.
type Handoff struct {
	Waiter, Waker Stack
	WakerRoot     string
	Goroutines    float64
}
