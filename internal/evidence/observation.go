// Package evidence defines what was observed of a service. It has types only, and does no I/O.
//
// An Observation is one process under one level of load. Package collect fills it in from profiles, an execution
// trace, the kernel and metrics pages, and package diagnose says what it means. Any part may be missing, and a
// figure that is not known is zero.
package evidence

import "slices"

// Observation is a service under one level of load.
type Observation struct {
	// Name tells the process from others.
	Name string
	// Module is the path of the service's main module.
	Module string `json:",omitempty"`
	// Rate is how many requests a second the generator saw answered during the trace.
	Rate float64
	// Outstanding is the mean number of requests that the generator was waiting for during the trace.
	Outstanding float64 `json:",omitempty"`
	// Passive says that the load was not brunt's. Rate is then only the unit of the figures for a request, until
	// AtRate is given the true one.
	Passive bool
	// Streams says that the load holds WebSockets or other streams open.
	Streams bool
	// ScrapeRate is brunt's own requests a second for the service's debug pages, during the trace.
	ScrapeRate float64 `json:"Looks"`
	// Procs is GOMAXPROCS, if something other than the trace told it.
	Procs int

	CPU        []Sample // cores in use, by stack
	Allocated  []Sample // bytes a request, by stack
	Goroutines []Sample // how many, by stack
	Before     []Sample // the goroutine counts before the load
	Live       []Sample // bytes still in use afterwards, by the stack that allocated them

	Memory   *Memory
	Activity *Activity
	Process  *Process
	Machine  *Machine `json:",omitempty"`
	Pools    []Pool
	Borrowed []Borrowed `json:",omitempty"`
	Guards   []Guard
	HotKeys  []HotKey
	// Databases has the servers that the user named.
	Databases []Database `json:",omitempty"`

	// Retained is what this load left behind, after a cool-down.
	Retained *Retained `json:"Kept"`
	// RetainedEarly and RetainedLate divide Retained at a checkpoint within the load.
	RetainedEarly *Retained `json:"KeptEarly"`
	RetainedLate  *Retained `json:"KeptLate"`
	// RetainedOverall also covers the earlier steps of a search.
	RetainedOverall *Retained `json:",omitempty"`
}

// AtRate returns a copy whose figures for a request are those at another rate, as for a process that got only part
// of the load.
func (o *Observation) AtRate(rate float64) *Observation {
	scaled := *o
	scaled.Rate = rate
	if o.Rate == 0 || rate == 0 {
		return &scaled
	}
	scaled.Allocated = Scale(slices.Clone(o.Allocated), o.Rate/rate)
	for _, retained := range scaled.retentions() {
		if *retained != nil {
			*retained = new(**retained)
			(*retained).Requests *= rate / o.Rate
		}
	}
	return &scaled
}

func (o *Observation) retentions() []**Retained {
	return []**Retained{&o.Retained, &o.RetainedEarly, &o.RetainedLate, &o.RetainedOverall}
}

// Stacks lists every stack in the observation. They share their frames with it.
func (o *Observation) Stacks() []Stack {
	samples := slices.Concat(o.CPU, o.Allocated, o.Goroutines, o.Before, o.Live)
	for _, retained := range o.retentions() {
		if *retained != nil {
			samples = slices.Concat(samples, (*retained).Goroutines, (*retained).Bytes)
		}
	}
	var stacks []Stack
	for _, sample := range samples {
		stacks = append(stacks, sample.Stack)
	}
	for _, borrowed := range o.Borrowed {
		stacks = append(stacks, borrowed.Stack)
	}
	if o.Activity != nil {
		stacks = append(stacks, o.Activity.stacks()...)
	}
	return stacks
}

// Callees returns a function that lists what a function was seen to call, by the line of the call.
func (o *Observation) Callees() func(function string) map[int][]string {
	callees := map[string]map[int][]string{}
	for _, stack := range o.Stacks() {
		for i := 1; i < len(stack); i++ {
			caller, callee := stack[i], stack[i-1].Func
			if callees[caller.Func] == nil {
				callees[caller.Func] = map[int][]string{}
			}
			if byLine := callees[caller.Func]; !slices.Contains(byLine[caller.Line], callee) {
				byLine[caller.Line] = append(byLine[caller.Line], callee)
			}
		}
	}
	return func(function string) map[int][]string { return callees[function] }
}

// Retained is how much more the service held after some requests than before them.
type Retained struct {
	Requests float64
	Seconds  float64 `json:",omitempty"`
	// Goroutines leaves out those that were still dwindling. From a metrics page, it is one sample with no stack.
	Goroutines []Sample
	// Bytes is sampled, about every 512 KiB.
	Bytes []Sample
	// HeapBytes is exact, but known only from one forced collection at rest to another.
	HeapBytes   float64
	Descriptors float64
}
