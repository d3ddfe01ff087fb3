package evidence

// State is what a goroutine is doing.
type State uint8

// The states of a goroutine. Assisting is running on the garbage collector's behalf.
const (
	Running State = iota
	Assisting
	Runnable
	InSyscall
	Waiting
)

// Activity is where all goroutines' time went.
type Activity struct {
	// Traced is false if this was estimated from goroutine dumps, which give only Spans, without their rates.
	Traced   bool
	Seconds  float64
	Procs    int     // GOMAXPROCS
	Busy     float64 // the mean number of goroutines on a processor
	Spans    []Span
	Handoffs []Handoff
	Ends     map[string]float64 // goroutines that ended, a second, by Root

	// Tail is the slowest hundredth of the requests, or nil if requests could not be told apart.
	Tail *Tail `json:",omitempty"`

	// Routes needs the hooks of --build or the probe's middleware.
	Routes []Route
	// Slowest needs the probe's middleware. It lists requests that had a trace id, the slowest first.
	Slowest []Request

	// Hooked says that the service has the hooks of --build, which give the fields below.
	Hooked     bool               `json:",omitempty"`
	Calls      []Call             `json:",omitempty"`
	Borrowings []Borrowing        `json:",omitempty"`
	Dials      map[string]float64 `json:",omitempty"` // new connections a second, by address
}

// Span is the time that goroutines of one kind spent in one state at one place.
type Span struct {
	// Root is the function that the goroutines began in, not counting wrappers such as errgroup's.
	Root string
	// Creator is the Root of the goroutine that started them, if that was during the trace.
	Creator string
	// Spawn is where they were started, followed by where that goroutine was. It is empty for a server's goroutines.
	Spawn Stack `json:",omitempty"`
	// Route is the name of the request that they were serving, if it has one.
	Route  string
	State  State
	Reason string // for Waiting, in the execution trace's words; may be empty
	Stack  Stack  // for Waiting and InSyscall
	// Call numbers the entry of Activity.Calls that they were waiting for, from one. Zero is none.
	Call int `json:",omitempty"`

	// Goroutines is the mean number that were here. By Little's law, divided by the request rate it is the time that
	// a request spends here.
	Goroutines float64
	// PerSecond is how often one arrived.
	PerSecond float64
	// Requests is how many different requests arrived, a second.
	Requests float64 `json:",omitempty"`
	// Peak is the most that waited at this stack at once, and Occupied is the share of the time that any did.
	Peak     int
	Occupied float64
}

// Handoff is waiting at one place that a goroutine at another place ended.
type Handoff struct {
	Waiter, Waker Stack
	// WaiterSpawn and WakerSpawn are the goroutines' Span.Spawn.
	WaiterSpawn Stack `json:",omitempty"`
	WakerSpawn  Stack `json:",omitempty"`
	WakerRoot   string
	Goroutines  float64 // the mean number that waited
	PerSecond   float64 `json:",omitempty"`
	// Workers divides the time of the long-lived goroutines that end waits at Waiter. It is set only if others run the
	// same function and never do, as when one helper starts the workers of several queues.
	Workers []Span `json:",omitempty"`
}

// Route is the requests with one name.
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

// Tail is where the slowest requests spent their time.
type Tail struct {
	Seconds float64 // the mean time of one
	Longest float64
	Spans   []Span // each one's Goroutines is its share of their time
}

// The protocols of a Call.
const (
	ProtocolSQL      = "sql" // through database/sql, to a database that was not seen on a socket
	ProtocolPostgres = "postgres"
	ProtocolMySQL    = "mysql"
	ProtocolRedis    = "redis"
	ProtocolHTTP     = "http"
	ProtocolTCP      = "tcp"
)

// Call is the calls that went to a dependency from one stack, with one statement.
type Call struct {
	Protocol string
	Address  string
	Pool     string // the name of the *sql.DB, if the calls went through one
	// Statement is SQL without its literals, a Redis command's name, or an HTTP method and route.
	Statement string
	Stack     Stack
	Spawn     Stack `json:",omitempty"`
	Root      string
	Route     string

	// Each of these is a rate, a second.
	RoundTrips float64
	Commands   float64 // as the dependency would count them; a pipeline has several in one round trip
	Requests   float64 // different requests that made the call
	Failures   float64 // errors, and HTTP statuses of 400 and up
	Retries    float64 // calls that followed a failure of the same call in the same request
}

// Borrowing is the connections of a *sql.DB that were taken at one stack, and given back at another.
type Borrowing struct {
	Pool         string
	Stack, Spawn Stack
	// Release is empty if the borrower did not give them back during the trace.
	Release   Stack
	PerSecond float64
	// Held is the mean number that were out. Of those, Abandoned were out after their request had ended.
	Held, Abandoned float64
}

func (a *Activity) stacks() []Stack {
	var stacks []Stack
	addSpans := func(spans []Span) {
		for _, span := range spans {
			stacks = append(stacks, span.Stack, span.Spawn)
		}
	}
	addSpans(a.Spans)
	if a.Tail != nil {
		addSpans(a.Tail.Spans)
	}
	for _, handoff := range a.Handoffs {
		stacks = append(stacks, handoff.Waiter, handoff.Waker)
	}
	for _, call := range a.Calls {
		stacks = append(stacks, call.Stack)
	}
	for _, borrowing := range a.Borrowings {
		stacks = append(stacks, borrowing.Stack, borrowing.Release)
	}
	return stacks
}
