package evidence

// Syntax is what the source code says about one line, and the innermost function that it is in.
type Syntax struct {
	// ModulePath is the file's path within its module.
	ModulePath string
	// InLoop says that the line is in the body of a loop. LoopEnd is the last line of a loop that begins on it.
	InLoop  bool
	LoopEnd int
	// InRetryLoop says that the innermost of those loops, or its function, is named for attempts or retries.
	InRetryLoop bool
	// Forwards says that the function works on whatever its caller gives it: a query, a URL, a callback or a value
	// of any type.
	Forwards bool
	// TakesAny says that the function is generic, or takes a value of any type. Its cost is then up to its caller.
	TakesAny bool
	// HasStatement says that the function has SQL of its own.
	HasStatement bool
	// LockLine is the nearest line at or before this one that calls Lock or RLock, or zero.
	LockLine int
	// TransportLine is the nearest line at or before this one that builds an http.Transport, or zero.
	TransportLine int
}
