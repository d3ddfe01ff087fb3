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
	Memory     *Memory
	Activity   *Activity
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
	// Procs, Busy, Count or Handoffs.
	Traced   bool
	Procs    int     // GOMAXPROCS
	Busy     float64 // the mean number of goroutines on a processor
	Spans    []Span
	Handoffs []Handoff
}

// Span is the time that goroutines of one kind spent in one state at one place.
type Span struct {
	Root   string // the function that the goroutines began in
	State  State
	Reason string // for Waiting, in the execution trace's words; may be empty
	Stack  Stack  // for Waiting and InSyscall
	// Goroutines is the mean number that were here. By Little's law, divided by
	// the request rate it is the time that a request spends here.
	Goroutines float64
	PerSecond  float64 // how often one arrived
}

// Handoff is waiting at one place that was ended from another.
type Handoff struct {
	Waiter, Waker Stack
	Goroutines    float64
}
