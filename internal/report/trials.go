package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

var metricLabels = map[store.Metric]string{
	store.MetricCapacity: "capacity", store.MetricP50: "p50", store.MetricP99: "p99",
	store.MetricCPU: "CPU a request", store.MetricAlloc: "allocation a request", store.MetricMemory: "memory",
}

func interval(c store.Change) string {
	if c.Low == nil || c.High == nil {
		return "too few pairs"
	}
	return signed(c.Low) + " to " + signed(c.High)
}

// moved is "from 1 ms to 2 ms (2×; 99% interval 1.8× to 2.1×)".
func moved(x *store.Experiment) string {
	c := x.ChangeOf(x.Goal)
	if c == nil {
		return "has no recorded figures"
	} else if c.Incomparable() {
		return "can't be compared, since one side failed its trials"
	}
	return fmt.Sprintf("went from %s to %s (%s; %s interval %s)", x.Goal.Format(c.A), x.Goal.Format(c.B), signed(&c.Change), stats.FormatShare(1-x.Alpha), interval(*c))
}

func abHeadline(run *store.Run) string {
	ab := run.AB
	goal, text := metricLabels[ab.Goal], ""
	switch c := ab.ChangeOf(ab.Goal); {
	case ab.Verdict == store.Better || ab.Verdict == store.Worse:
		text = fmt.Sprintf("B is %s: %s %s.", ab.Verdict, goal, moved(&ab.Experiment))
	case ab.Verdict == store.Same && c == nil:
		text = "No difference."
	case ab.Verdict == store.Same:
		text = fmt.Sprintf("No difference: B's %s is within %s of A's (%s).", goal, stats.FormatShare(ab.Margin), interval(*c))
	case run.Stopped != "":
		text = fmt.Sprintf("There is no verdict: the trials ended after %d pairs.", len(ab.Pairs))
	case run.Outcome() == store.OutcomeInconclusive:
		text = "Inconclusive: brunt itself was the limit."
	case ab.Detectable == nil || c == nil || c.Significant || c.Low == nil || c.High == nil || *c.High-*c.Low == 0:
		text = fmt.Sprintf("Inconclusive: these trials can't tell B's %s from A's.", goal)
	default:
		text = fmt.Sprintf("Inconclusive: no change in %s was seen (%s). The smallest that these trials could have seen is about %s.", goal, interval(*c), stats.FormatShare(*ab.Detectable))
	}
	if ab.Verdict == store.Better || ab.Verdict == store.Same {
		text += priceSentence(&ab.Experiment)
	}
	if run.SLO != nil {
		text += fmt.Sprintf(" B misses the SLO (%s): %s.", run.SLO.Objective, run.SLO.Missed)
	}
	for _, gate := range ab.Gates {
		text += fmt.Sprintf(" The gate %s %s.", gate.Condition, map[bool]string{true: "fails", false: "passes"}[gate.Failed])
	}
	return text
}

// priceSentence keeps good news about the goal from hiding another figure that is surely much worse.
func priceSentence(x *store.Experiment) string {
	const much = 0.5
	var worse []string
	for _, c := range x.Changes {
		if c.Metric != x.Goal && c.Metric != store.MetricCapacity && c.Significant && !c.Incomparable() && c.Low != nil && *c.Low >= much {
			worse = append(worse, fmt.Sprintf("%s rose from %s to %s", metricLabels[c.Metric], c.Metric.Format(c.A), c.Metric.Format(c.B)))
		}
	}
	if worse == nil {
		return ""
	}
	return " But " + strings.Join(worse, ", and ") + "."
}

func tuneHeadline(run *store.Run) string {
	t := run.Tune
	switch {
	case t.Confirmed:
		var all []string
		for _, share := range t.Shares {
			all = append(all, store.DescribeSettings(share.Settings))
		}
		return fmt.Sprintf("Confirmed: with %s, %s %s.", strings.Join(all, " "), metricLabels[t.Goal], moved(&t.Experiment))
	case run.Stopped != "":
		return "No setting was confirmed."
	case run.Outcome() == store.OutcomeInconclusive:
		return "Inconclusive: brunt itself was the limit."
	case !t.Searched:
		return "No setting was confirmed within the budget."
	case len(t.Pairs) > 0 && t.Detectable != nil && *t.Detectable > 0.1:
		return fmt.Sprintf("No gain was confirmed: the best candidate's did not show in fresh trials, which could have seen about %s.", stats.FormatShare(*t.Detectable)) + cause(run)
	case len(run.Findings) > 0:
		return "No setting helps." + cause(run)
	}
	return "No setting helps."
}

func cause(run *store.Run) string {
	if len(run.Findings) == 0 || run.Findings[0].File == "" {
		return ""
	}
	return fmt.Sprintf(" The cause is at %s.", run.Findings[0].Site)
}

// trialGrids is the tables of ab or tune. The long ones are only for a full report.
func trialGrids(run *store.Run, full bool) (grids []grid) {
	x := run.Experiment()
	if x == nil {
		return nil
	}
	names := [2]string{"A", "B"}
	if run.Tune != nil {
		names = [2]string{"baseline", "tuned"}
	}
	add := func(g grid) {
		if len(g.Rows) > 0 {
			grids = append(grids, g)
		}
	}
	if run.AB != nil || run.Tune.Confirmed || full {
		add(changeGrid(x, names))
	}
	if run.AB != nil {
		add(functionGrid(run.AB))
	} else if add(shareGrid(run.Tune)); full || !run.Tune.Confirmed {
		add(attemptGrid(run.Tune))
	}
	if full {
		g := grid{Title: "The trials' " + metricLabels[x.Goal], Head: []string{"pair", names[0], names[1]}, Folded: true}
		for i, pair := range x.Pairs {
			g.Rows = append(g.Rows, []string{fmt.Sprint(i + 1), pair.A.Describe(x.Goal), pair.B.Describe(x.Goal)})
		}
		add(g)
	}
	return grids
}

func changeGrid(x *store.Experiment, names [2]string) grid {
	g := grid{Title: "What changed", Head: []string{fmt.Sprintf("%d pairs", len(x.Pairs)), names[0], names[1], "change", stats.FormatShare(1-x.Alpha) + " interval"}, Text: map[int]bool{0: true, 4: true}}
	for _, c := range x.Changes {
		change, within := "~", interval(c)
		if c.Incomparable() {
			change, within = "-", "one side failed its trials"
		} else if c.Significant {
			change = signed(&c.Change)
		}
		g.Rows = append(g.Rows, []string{metricLabels[c.Metric], c.Metric.Format(c.A), c.Metric.Format(c.B), change, within})
	}
	return g
}

func functionGrid(ab *store.AB) grid {
	g := grid{Title: "The functions that account for it", Head: []string{"a request's", "A", "B", "in"}, Text: map[int]bool{0: true, 3: true}}
	for _, d := range ab.Functions {
		format, where := store.MetricCPU.Format, d.Function
		if d.Kind == "alloc" {
			format = stats.FormatBytes
		}
		if d.File != "" {
			where += fmt.Sprintf(", %s:%d", d.File, d.Line)
		}
		g.Rows = append(g.Rows, []string{map[string]string{"cpu": "CPU", "alloc": "allocation", "waiting": "waiting"}[d.Kind], format(d.A), format(d.B), where})
	}
	return g
}

func shareGrid(t *store.Tune) grid {
	g := grid{Title: "Each setting's share and cost", Head: []string{"setting", "share of the gain", "memory", "CPU a request"}, Text: map[int]bool{0: true}}
	for _, share := range t.Shares {
		row := []string{store.DescribeSettings(share.Settings), stats.FormatShare(share.Share), "-", "-"}
		for i, metric := range []store.Metric{store.MetricMemory, store.MetricCPU} {
			if cost, known := share.Costs[metric]; known {
				row[2+i] = signed(&cost)
			}
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

func attemptGrid(t *store.Tune) grid {
	g := grid{Title: "What the search tried", Head: []string{"tried", "trials", "rough gain", ""}, Text: map[int]bool{0: true, 3: true}, Folded: t.Confirmed}
	for _, a := range t.Tried {
		row := []string{a.Settings, fmt.Sprint(a.Trials), signed(new(a.Gain - 1)), a.Dropped}
		if a.Dropped != "" {
			row[2] = "-"
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// trialRemarks says how to read the tables.
func trialRemarks(run *store.Run) (remarks []string) {
	x := run.Experiment()
	if x == nil {
		return nil
	}
	if run.AB != nil && run.AB.B != "" {
		remarks = append(remarks, fmt.Sprintf("A is %s; B is %s.", run.AB.A, run.AB.B))
	}
	if len(x.Pairs) == 0 || run.Tune != nil && !run.Tune.Confirmed {
		return remarks
	}
	text := "Costs are at each side's own capacity."
	if x.Rate > 0 {
		text = fmt.Sprintf("Latency and costs are at %s %s.", stats.FormatNumber(x.Rate), run.RateUnit())
	}
	if x.ChangeOf(store.MetricCapacity) != nil {
		text += fmt.Sprintf(" Capacity is within %s, from short trials: plan by `brunt find`.", x.Objective)
	}
	if slices.ContainsFunc(x.Changes, func(c store.Change) bool { return !c.Significant }) {
		text += " A change marked ~ may be noise."
	}
	if c := x.ChangeOf(x.Goal); c != nil && c.A > 0 && c.B > 0 && math.Abs(math.Log(c.B/c.A/(1+c.Change))) > 0.1 {
		text += " The trials varied, so the change, which is taken pair by pair, is not quite the ratio of the two medians."
	}
	return append(remarks, text)
}
