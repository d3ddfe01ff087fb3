package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// checkProcess notices a process that did not get the load, or got only part of
// it. Whoever answers a request over HTTP/1.1 writes to a socket at least once.
func checkProcess(in Input) (warning string, elsewhere bool) {
	writes, known := socketWrites(in.Loaded)
	if !known {
		return "", false
	}
	rate := in.Loaded.Rate
	seen := fmt.Sprintf("it wrote to a socket %s times a second while the target answered %s", stats.FormatNumber(writes), stats.FormatNumber(rate))
	// One that is busy with other traffic gives itself away by not following ours.
	unmoved := false
	if in.Healthy != nil && rate > 1.5*in.Healthy.Rate {
		before, known := socketWrites(in.Healthy)
		// Calls to a dependency may share their writes as the load rises.
		unmoved = known && max(writes-before, knownRate(in.Loaded.Activity)-knownRate(in.Healthy.Activity)) < 0.05*(rate-in.Healthy.Rate) && writes < 3*rate
	}
	switch {
	case writes < 0.1*rate:
		return "the observed process is not the one that got the load: " + seen + ". Point --pprof at the service behind the URL", true
	case unmoved:
		return "the observed process seems not to be the one that got the load: its activity did not rise with ours. Check --pprof", false
	case knownRate(in.Loaded.Activity)-in.Loaded.Looks > 1.5*rate+20:
		return fmt.Sprintf("the service answered about %s requests a second, of which %s were ours. Its times for a request include the others', and are overstated",
			stats.FormatNumber(knownRate(in.Loaded.Activity)), stats.FormatNumber(rate)), false
	case writes < 0.6*rate:
		return "the observed process got only part of the load, as one of several replicas would: " + seen + ". Its times for a request are understated", false
	}
	return "", false
}

func socketWrites(o *observe.Observation) (perSecond float64, known bool) {
	const fewestRequests = 2 // a second; below it one reply more or less decides
	if o.Passive || o.Activity == nil || !o.Activity.Traced || o.Rate < fewestRequests || servedByHub(o) {
		return 0, false
	}
	return callsPerSecond(o.Activity, func(s observe.Span) bool { return isSocketWrite(s.Stack) }), true
}

// isSocketWrite takes any write that is not a file's, since some servers make
// the system call themselves.
func isSocketWrite(stack observe.Stack) bool {
	calls := stack[:min(len(stack), 4)]
	return has(calls, ".Write", ".write", ".Send", ".send") && !has(stack, "os.(*File).")
}
