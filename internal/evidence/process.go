package evidence

// Process is what the kernel saw of the service while it was profiled.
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

	// Each of these is a rate, a second. The last two are of its whole network namespace.
	ContextSwitches float64 `json:"context_switches"`
	WrittenBytes    float64 `json:"written_bytes"`
	ListenOverflows float64 `json:"listen_overflows"`
	Retransmits     float64 `json:"retransmits"`
}

// Machine is the use of the cores that the service may run on, by every process.
type Machine struct {
	Cores float64
	Busy  float64
	// Generator is the cores that brunt used, if it may run on the same ones.
	Generator float64
	// Servers is the cores that database servers on this machine used, by the Protocol of a Call to them. It is nil
	// if the service is on another machine.
	Servers map[string]float64
}

// Memory is the state of the heap and its garbage collector.
type Memory struct {
	LiveBytes       float64 // after a collection at the end
	GoalBytes       float64 // the heap size that would start the next one
	CyclesPerSecond float64
	ForcedPerSecond float64 // by the service itself
	LimitBytes      float64 // GOMEMLIMIT; zero if there is none, or only the probe could tell

	// ConnectionBytes is what each of so many idle Connections held in heap and stack, if there were enough to tell.
	ConnectionBytes float64
	Connections     int

	// These are only for a service with no profiles.
	CollectorCores float64
	BytesPerSecond float64 // allocated
}

// Reading is a service over the time since the reading before. A figure that is not known is nil.
type Reading struct {
	End         float64  `json:"end"` // seconds into the run
	Cores       *float64 `json:"cores,omitempty"`
	Collections *float64 `json:"collections,omitempty"` // a second
	RSSBytes    *float64 `json:"rss_bytes,omitempty"`
	LiveBytes   *float64 `json:"live_bytes,omitempty"`
	Goroutines  *float64 `json:"goroutines,omitempty"`
}

// Census is what a service holds at one moment.
type Census struct {
	RSSBytes        float64 `json:"rss_bytes,omitempty"`
	HeapBytes       float64 `json:"heap_bytes,omitempty"` // with stacks, after a collection
	Goroutines      float64 `json:"goroutines,omitempty"`
	Descriptors     float64 `json:"descriptors,omitempty"`
	DescriptorLimit float64 `json:"descriptor_limit,omitempty"`
	Collections     float64 `json:"collections"` // garbage collections that were not forced
}
