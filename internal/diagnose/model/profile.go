package model

import (
	"cmp"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Profile is the CPU and allocation profiles, in cores, without the cost of observing.
type Profile struct {
	// Samples divides Total, or as much of it as has stacks.
	Samples []*Sample
	Total   float64
	// Collector and Handshakes are the parts of Total that go to garbage collection and to TLS handshakes.
	Collector, Handshakes float64
	// Allocated is the bytes a request.
	Allocated float64
}

// Sample is some of the service's CPU.
type Sample struct {
	Stack evidence.Stack
	// Path is the program's own frames above the work that Activity names.
	Path     evidence.Stack
	Cores    float64
	Activity Activity
	// Memory says that it goes to getting memory, or to collecting it afterwards.
	Memory bool
	// Decodes tells decoding from encoding, for Serializing.
	Decodes bool
	// Bytes is set, in bytes a request, if this is an allocation's part of the collector's work. Stack is then the
	// allocation's.
	Bytes float64
	// Call is the call whose library does the work, if any.
	Call       *Call
	Route      string
	Background bool
	// OnRequest says that a request's own goroutine, or one that it started, runs it.
	OnRequest bool
}

// Activity is a kind of work for the CPU. Detail is the format of serialization, or the thing that is set up.
type Activity struct {
	Kind   ActivityKind
	Detail string
}

// ActivityKind is a family of work that has one kind of fix.
type ActivityKind int

// The kinds of work.
const (
	Computing   ActivityKind = iota // the program's own code, and the libraries that it calls
	Overhead                        // the server, the scheduler and the kernel
	Collecting                      // garbage collection that no allocation can be charged with
	Calling                         // a client library
	Connecting                      // opening and closing connections to dependencies
	Handshaking                     // TLS handshakes
	Serializing
	SettingUp
	Logging
)

func newProfile(s *Step) *Profile {
	p := new(Profile)
	if m := s.Memory; s.CPU == nil && s.Process != nil && m != nil && m.CollectorCores > 0 {
		p.Total, p.Collector = max(s.Process.Cores, m.CollectorCores), m.CollectorCores
	}
	if s.Allocated == nil && s.Memory != nil {
		p.Allocated = s.Memory.BytesPerSecond / s.Rate
	}
	for _, raw := range s.CPU {
		if golang.IsObserver(raw.Stack) || golang.IdleMarking.In(raw.Stack) {
			continue
		}
		p.Total += raw.Value
		if golang.Collector.In(raw.Stack) {
			p.Collector += raw.Value
			continue
		}
		sample := s.classifySample(raw.Stack)
		sample.Cores = raw.Value
		sample.Memory = golang.Allocation.In(golang.LibraryCalls(raw.Stack))
		if sample.Activity.Kind == Handshaking {
			p.Handshakes += raw.Value
		}
		p.Samples = append(p.Samples, sample)
	}
	p.chargeCollector(s)
	return p
}

// chargeCollector divides the collector's work among the allocations that cause it.
func (p *Profile) chargeCollector(s *Step) {
	var allocations []*Sample
	for _, raw := range s.Allocated {
		if !golang.IsObserver(raw.Stack) {
			sample := s.classifySample(raw.Stack)
			sample.Memory, sample.Bytes = true, raw.Value
			allocations = append(allocations, sample)
			p.Allocated += raw.Value
		}
	}
	for _, sample := range allocations {
		sample.Cores = p.Collector * sample.Bytes / p.Allocated
	}
	p.Samples = append(p.Samples, allocations...)
	if len(allocations) == 0 && p.Collector > 0 {
		p.Samples = append(p.Samples, &Sample{Cores: p.Collector, Activity: Activity{Kind: Collecting}})
	}
}

// IsCollection reports whether the sample is the garbage collector's work.
func (s *Sample) IsCollection() bool { return s.Bytes > 0 || s.Activity.Kind == Collecting }

func (s *Step) classifySample(stack evidence.Stack) *Sample {
	root, _ := golang.RootOf(stack)
	spawn := s.lineage.usualSpawn(root)
	activity, above := activityOf(stack)
	sample := &Sample{Stack: stack, Activity: activity, Path: pathOf(stack[above:], spawn)}
	if activity.Kind == Serializing {
		serialization, _ := golang.SerializationOf(stack)
		sample.Decodes = serialization.Decoding
	}
	if activity.Kind == Logging {
		sample.Path = LoggingPath(stack)
	}
	if golang.OwnIndex(stack) < 0 && (activity.Kind == Computing || activity.Kind == Calling) {
		sample.Activity = Activity{Kind: Overhead}
	}
	client := golang.ClientOf(stack)
	if client == nil && activity.Kind == Calling {
		client = golang.SQL
	}
	if client != nil {
		sample.Call = s.CallNear(client, pathOf(stack, spawn))
	}
	sample.Background = s.isBackground(root, stack, sample.Path)
	sample.OnRequest = s.lineage.worksForRequests(root) || golang.InHandler(stack)
	sample.Route = s.routeOf("", stack, spawn, sample.Path)
	return sample
}

// activityOf says what a stack is doing, and how many of its frames are within the library that does it.
func activityOf(stack evidence.Stack) (activity Activity, within int) {
	calls := golang.LibraryCalls(stack)
	client := golang.ClientOf(stack)
	if golang.Handshake.In(stack) {
		return Activity{Kind: Handshaking}, 0
	}
	if at := golang.LoggerIndex(stack); at >= 0 {
		return Activity{Kind: Logging}, at + 1
	}
	if thing := golang.SetupOf(calls); thing != "" {
		return Activity{Kind: SettingUp, Detail: thing}, 0
	}
	if golang.IsConnecting(calls) || golang.IsDisconnecting(stack) {
		return Activity{Kind: Connecting}, 0
	}
	if s, found := golang.SerializationOf(stack); found && client == nil {
		return Activity{Kind: Serializing, Detail: s.Format}, s.Index + 1
	}
	switch {
	case golang.IsInbound(calls):
		return Activity{Kind: Overhead}, 0
	case client != nil || golang.Mapper.In(calls):
		return Activity{Kind: Calling}, 0
	case golang.SocketIO.In(calls): // A server of the user's own making moves its bytes at a line of theirs.
		return Activity{Kind: Overhead}, 0
	}
	return Activity{Kind: Computing}, 0
}

// Sum adds up the cores of the samples that match.
func (p *Profile) Sum(match func(*Sample) bool) float64 {
	var cores float64
	for _, sample := range p.Samples {
		if match(sample) {
			cores += sample.Cores
		}
	}
	return cores
}

// Procs is GOMAXPROCS, or zero if that is unknown.
func (s *Step) Procs() float64 {
	if s.Activity != nil {
		return float64(cmp.Or(s.Activity.Procs, s.Observation.Procs))
	}
	return float64(s.Observation.Procs)
}

// Cores is how many the service can use at once, or zero if that is unknown.
func (s *Step) Cores() float64 {
	cores := s.Procs()
	if s.Process == nil {
		return cores
	}
	for _, limit := range []float64{s.Process.CoresAllowed, s.Process.QuotaCores} {
		if limit > 0 && (cores == 0 || limit < cores) {
			cores = limit
		}
	}
	return cores
}

// Utilization is the share of the service's processors that was in use, or zero if that is unknown. A processor whose
// thread waits for a core is in use.
func (s *Step) Utilization() float64 {
	if a := s.Activity; a != nil && a.Procs > 0 {
		return a.Busy / float64(a.Procs)
	}
	if s.Process != nil {
		return Ratio(s.Process.Cores+s.Process.RunQueue, s.Cores())
	}
	return 0
}

// LoggingPath returns the path to a call of a logger, in a stack that has one. A framework's request logger has no
// caller of the user's, and is its own path.
func LoggingPath(stack evidence.Stack) evidence.Stack {
	at := golang.LoggerIndex(stack)
	if path := golang.OwnFrames(stack[at+1:]); len(path) > 0 {
		return PathOf(stack[at+1:])
	}
	logger := stack[at]
	logger.Foreign = true
	return evidence.Stack{logger}
}
