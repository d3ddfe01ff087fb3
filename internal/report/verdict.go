package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// verdict says whether a run met its target, and by how much. It is zero if there was no target, or if the run
// can't be judged; the headline then says why.
type verdict struct {
	Tone tone
	Text string
}

// minServedShare is how much of an asked rate must succeed for that rate to count as met.
const minServedShare = 0.99

func verdictOf(run *store.Run) verdict {
	// The headlines of these runs are verdicts already.
	hasOwnVerdict := run.Experiment() != nil || len(run.Phases) > 1 || run.BreakingPoints != nil
	switch {
	case hasOwnVerdict || !run.Loaded():
		return verdict{}
	case run.Stopped != "" || run.LimitedBy == load.ByGenerator:
		return verdict{}
	case run.Capacity != nil:
		return capacityVerdict(run)
	case run.Requests.OK == 0 || run.Requests.Scheduled == 0:
		return verdict{}
	}
	return loadVerdict(run)
}

// capacityVerdict holds a search's answer against the rate that was given as --max-rate.
func capacityVerdict(run *store.Run) verdict {
	c := run.Capacity
	target := withUnit(c.Target, run)
	switch {
	case c.Target == 0:
		return verdict{}
	case !c.Conclusive || run.LimitedBy == load.ByConnections:
		return verdict{
			toneUnsure, fmt.Sprintf("Target not confirmed: this search can't tell whether it holds %s.", target),
		}
	case c.Rate >= c.Target:
		return verdict{toneGood, fmt.Sprintf("Target met: it holds %s.", target)}
	case c.Rate == 0:
		return verdict{toneBad, fmt.Sprintf("Target missed: it holds no rate, and the target is %s.", target)}
	}
	shortfall := stats.FormatShare(1 - c.Rate/c.Target)
	if c.High >= c.Target {
		return verdict{toneUnsure, fmt.Sprintf("Target missed by %s, but a repeat could reach %s.", shortfall, target)}
	}
	const notableRatio = 1.5
	if ratio := c.Target / c.Rate; ratio >= notableRatio {
		text := fmt.Sprintf("Target missed by %s: %s needs %s times this capacity.", shortfall, target, rough(ratio))
		return verdict{toneBad, text}
	}
	return verdict{toneBad, fmt.Sprintf("Target missed by %s: it does not hold %s.", shortfall, target)}
}

// loadVerdict holds one test against its SLO and its asked rate.
func loadVerdict(run *store.Run) verdict {
	asked := *cmp.Or(run.Rate.Asked, new(0.0))
	atRate := ""
	if asked > 0 {
		atRate = " at " + withUnit(asked, run)
	}
	var slo stats.SLO
	if run.SLO != nil {
		slo = parseObjective(run.SLO.Objective)
	}
	used, margin := tightestCondition(run, slo)
	served := servedShare(run)

	switch {
	case run.SLO != nil && !run.SLO.Met:
		if used <= 1 { // A flow or a step missed its own SLO, or the value was not stored.
			margin = run.SLO.Missed
		}
		return verdict{toneBad, fmt.Sprintf("Target missed%s: %s.", atRate, margin)}
	case asked > 0 && served < minServedShare && !slo.BoundsErrors():
		text := fmt.Sprintf("Target missed by %s: it served %s of the %s that were asked for.",
			stats.FormatShare(1-served), stats.FormatShare(served), withUnit(asked, run))
		return verdict{toneBad, text}
	case margin != "" && used <= 1:
		return verdict{toneGood, fmt.Sprintf("Target met%s: %s.", atRate, margin)}
	case run.SLO != nil:
		return verdict{toneGood, fmt.Sprintf("Target met%s.", atRate)}
	case asked > 0:
		return verdict{toneGood, fmt.Sprintf("Target met: it kept up with %s. No SLO was set.", withUnit(asked, run))}
	}
	return verdict{}
}

// servedShare is how much of the load that was due succeeded within the run.
func servedShare(run *store.Run) float64 {
	if f := run.Flows; f != nil && f.Started > 0 {
		return 1 - float64(f.Failed+f.Unsent)/float64(f.Started+f.Unsent)
	}
	return min(run.Rate.OK*run.Seconds/float64(run.Requests.Scheduled), 1)
}

// tightestCondition finds the condition of slo that is nearest to its limit, or furthest past it. It returns the
// measured value over the limit, and that in words. The words are empty if no condition's value was stored.
func tightestCondition(run *store.Run, slo stats.SLO) (used float64, text string) {
	for _, c := range slo {
		value := measuredValue(run, slo, c)
		if value == nil || c.Limit <= 0 {
			continue
		}
		if ratio := *value / c.Limit; text == "" || ratio > used {
			used, text = ratio, describeMargin(c, ratio)
		}
	}
	return used, text
}

// measuredValue returns what c bounds, in the unit of its limit, or nil if that was not stored.
func measuredValue(run *store.Run, slo stats.SLO, c stats.Condition) *float64 {
	var value *float64
	switch {
	case c.Metric == stats.Errors:
		share, _ := failedShare(run)
		return &share
	case c.Metric == stats.Mean:
		value = run.Latency.Mean
	case c.Quantile == store.SLOQuantile(slo):
		value = percentile(c.Quantile).of(run.Latency)
	default:
		value = run.Latency.At(c.Quantile)
	}
	if value == nil {
		return nil
	}
	return new(*value * float64(time.Millisecond))
}

// describeMargin is "p95 is 70% over its limit of 200 ms".
func describeMargin(c stats.Condition, ratio float64) string {
	subject, limit := c.Name()+" is", "its limit of "+stats.FormatDuration(time.Duration(c.Limit))
	if c.Metric == stats.Errors {
		subject, limit = "errors are", "their limit of "+stats.FormatShare(c.Limit)
	}
	switch {
	case ratio == 0:
		return fmt.Sprintf("%s 0, against %s", subject, limit)
	case ratio >= 2:
		return fmt.Sprintf("%s %s times %s", subject, rough(ratio), limit)
	case ratio > 1:
		return fmt.Sprintf("%s %s over %s", subject, stats.FormatShare(ratio-1), limit)
	}
	return fmt.Sprintf("%s %s under %s", subject, stats.FormatShare(1-ratio), limit)
}

// withUnit is "1,200 req/s" or "8 flows/s".
func withUnit(rate float64, run *store.Run) string {
	return stats.FormatNumber(rate) + " " + run.RateUnit()
}
