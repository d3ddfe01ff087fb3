// Package observe looks inside a running service, and reduces what it sees to
// one Observation. It records what happened; package diagnose says what it means.
package observe

// Frame is one call in a stack.
type Frame struct {
	Func string
	File string
	Line int
}

// Stack lists calls from the innermost outwards.
type Stack []Frame

// Observation is a service under one level of load. Any part may be missing.
type Observation struct {
	// Rate is how many requests a second we saw answered while it was traced.
	Rate float64

	CPU        []Sample // cores in use, by stack
	Allocated  []Sample // bytes a request, by stack
	Goroutines []Sample // how many, by stack
	Live       []Sample // bytes still in use afterwards, by the stack that allocated them
	Memory     *Memory
	Activity   *Activity
	Process    *Process

	// What the load left behind: over all of it, and before and after the
	// profile began. Kept and KeptLate end after a cool-down.
	Kept, KeptEarly, KeptLate *Kept
}

// Kept is how much more the service held after some requests than before them.
type Kept struct {
	Requests    float64
	Goroutines  []Sample // without those that were still dwindling
	Bytes       []Sample
	Descriptors float64
}

// Process is what the kernel saw of the service while it was profiled. A
// figure that is not known is zero.
type Process struct {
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

// Memory is the state of the heap and its collector.
type Memory struct {
	LiveBytes       float64 // after a collection at the end
	GoalBytes       float64 // the heap size that would start the next one
	CyclesPerSecond float64
	ForcedPerSecond float64 // by the service itself
	LimitBytes      float64 // GOMEMLIMIT; zero if there is none, or only the probe could tell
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
	Procs    int     // GOMAXPROCS
	Busy     float64 // the mean number of goroutines on a processor
	Spans    []Span
	Handoffs []Handoff
}

// Span is the time that goroutines of one kind spent in one state at one place.
type Span struct {
	Root    string // the function that the goroutines began in
	Creator string // the Root of the goroutine that started them, if that was during the trace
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
