package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
)

// checkProcess notices a process that did not get the load, or got only part of it. Whoever answers a request over
// HTTP/1.1 writes to a socket at least once.
func checkProcess(in Input) (warning string, elsewhere bool) {
	writes, known := socketWrites(in.Loaded)
	if !known {
		return "", false
	}
	rate, answered := in.Loaded.Rate, model.KnownRate(in.Loaded.Activity)
	// HTTP/2 sends many responses in one write.
	writes = max(writes, answered-in.Loaded.ScrapeRate)
	seen := fmt.Sprintf("it wrote to a socket %s times a second while the target answered %s",
		stats.FormatNumber(writes), stats.FormatNumber(rate))
	switch {
	case writes < thresholds.WrongProcessWrites*rate:
		return "the observed process is not the one that got the load: " + seen +
			". Point --pprof at the service behind the URL", true
	case ignoresLoad(in, writes):
		return "the observed process seems not to be the one that got the load: its activity did not rise with ours. Check --pprof", false
	case answered-in.Loaded.ScrapeRate > thresholds.OtherTrafficRatio*rate+thresholds.OtherTrafficRate:
		return fmt.Sprintf("the service answered about %s requests a second, of which %s were ours. "+
			"Its times for a request include the others', and are overstated", stats.FormatNumber(answered), stats.FormatNumber(rate)), false
	case writes < thresholds.PartialLoadWrites*rate && !gotWholeLoad(in.Healthy):
		return "the observed process got only part of the load, as one of several replicas would: " + seen +
			". Its times for a request are understated", false
	}
	return "", false
}

// ignoresLoad finds a process that is busy with other traffic, which gives itself away by not following brunt's.
func ignoresLoad(in Input, writes float64) bool {
	if in.Healthy == nil || in.Loaded.Rate <= thresholds.Slowdown*in.Healthy.Rate {
		return false
	}
	before, known := socketWrites(in.Healthy)
	if !known || writes >= thresholds.BusyProcessWrites*in.Loaded.Rate {
		return false
	}
	rise := max(writes-before, model.KnownRate(in.Loaded.Activity)-model.KnownRate(in.Healthy.Activity))
	return rise < thresholds.UnmovedWrites*(in.Loaded.Rate-in.Healthy.Rate)
}

func socketWrites(o *evidence.Observation) (perSecond float64, known bool) {
	const minRate = 2 // Below it, one response more or less decides.
	isUntraced := o.Activity == nil || !o.Activity.Traced
	if o.Passive || isUntraced || o.Rate < minRate || model.ServedByHub(o.Activity) {
		return 0, false
	}
	return model.SocketWrites(o.Activity), true
}

// gotWholeLoad reports whether a step, which may be nil, shows a write for every response. A saturated step may not,
// since tracing slows the service while its writes are counted.
func gotWholeLoad(o *evidence.Observation) bool {
	if o == nil {
		return false
	}
	writes, known := socketWrites(o)
	return known && writes >= thresholds.PartialLoadWrites*o.Rate
}
