package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

var metricLabels = map[store.Metric]string{
	store.MetricCapacity: "capacity", store.MetricP50: "p50", store.MetricP95: "p95", store.MetricP99: "p99",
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
		return "has no recorded results"
	}
	if c.Incomparable() {
		return "can't be compared, since one side failed its trials"
	}
	certainty := "too few pairs for an interval"
	if c.Low != nil && c.High != nil {
		certainty = stats.FormatShare(1-x.Alpha) + " interval " + interval(*c)
	}
	return fmt.Sprintf("went from %s to %s (%s; %s)",
		x.Goal.Format(c.A), x.Goal.Format(c.B), signed(&c.Change), certainty)
}

func pairCount(x *store.Experiment) string { return stats.WithNoun(fmt.Sprint(len(x.Pairs)), "pair") }

// hasPartialResult reports whether an experiment that ended early has finished pairs to show.
func hasPartialResult(run *store.Run) bool {
	x := run.Experiment()
	return run.Stopped != "" && len(x.Pairs) > 0 && x.ChangeOf(x.Goal) != nil
}

func gateSentence(gate store.Gate) string {
	switch {
	case gate.Failed:
		return fmt.Sprintf(" The gate %s fails.", gate.Condition)
	case gate.Inconclusive:
		return fmt.Sprintf(" The gate %s is inconclusive: the estimate is past its limit, but may be noise.",
			gate.Condition)
	}
	return fmt.Sprintf(" The gate %s passes.", gate.Condition)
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
		text = fmt.Sprintf("No difference: B's %s is within %s of A's (%s).",
			goal, stats.FormatShare(ab.Margin), interval(*c))
	case run.Stopped != "":
		text = fmt.Sprintf("There is no verdict: the trials ended after %s.", pairCount(&ab.Experiment))
		if hasPartialResult(run) {
			text += fmt.Sprintf(" So far, %s %s.", goal, moved(&ab.Experiment))
		}
	case run.LimitedBy == load.ByGenerator:
		text = "Inconclusive: brunt itself was the limit."
	case ab.BaselineChanged:
		text = "Inconclusive: A changed once B had started, so the trials did not compare the two."
	case ab.Detectable == nil || c == nil || c.Significant || c.Low == nil || c.High == nil || *c.High-*c.Low == 0:
		text = fmt.Sprintf("Inconclusive: these trials can't tell B's %s from A's.", goal)
	default:
		text = fmt.Sprintf("Inconclusive: any change in %s is within the noise (%s). The smallest that these trials could have seen is about %s.",
			goal, interval(*c), stats.FormatShare(*ab.Detectable))
	}
	if ab.Verdict == store.Better || ab.Verdict == store.Same {
		text += priceSentence(&ab.Experiment)
	}
	if run.SLO != nil {
		text += fmt.Sprintf(" B misses the SLO (%s): %s.", run.SLO.Objective, run.SLO.Missed)
	}
	for _, gate := range ab.Gates {
		text += gateSentence(gate)
	}
	return text
}

// priceSentence keeps good news about the goal from hiding another figure that is surely much worse.
func priceSentence(x *store.Experiment) string {
	const much = 0.5
	var worse []string
	for _, c := range x.Changes {
		isMuchWorse := c.Significant && !c.Incomparable() && c.Low != nil && *c.Low >= much
		if c.Metric != x.Goal && c.Metric != store.MetricCapacity && isMuchWorse {
			worse = append(worse, fmt.Sprintf("%s rose from %s to %s",
				metricLabels[c.Metric], c.Metric.Format(c.A), c.Metric.Format(c.B)))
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
		return fmt.Sprintf("Confirmed: with %s, %s %s.",
			confirmedSettings(t), metricLabels[t.Goal], moved(&t.Experiment))
	case hasPartialResult(run):
		return fmt.Sprintf("No setting was confirmed. After %s with the best candidate, %s %s.",
			pairCount(&t.Experiment), metricLabels[t.Goal], moved(&t.Experiment))
	case run.Stopped != "":
		return "No setting was confirmed."
	case run.LimitedBy == load.ByGenerator:
		return "Inconclusive: brunt itself was the limit."
	case !t.Searched:
		return "No setting was confirmed within the budget."
	case len(t.Pairs) > 0 && t.Detectable != nil && *t.Detectable > 0.1:
		return fmt.Sprintf("No gain was confirmed: the best candidate's improvement did not repeat in new trials, "+
			"which could have detected a change of about %s.", stats.FormatShare(*t.Detectable)) + cause(run)
	case len(run.Findings) > 0:
		return "No setting helps." + cause(run)
	}
	return "No setting helps."
}

// confirmedSettings names what tune confirmed. It counts several indexes if their names are long.
func confirmedSettings(t *store.Tune) string {
	const maxIndexText = 32
	var all, indexes, others []store.Setting
	for _, share := range t.Shares {
		all = append(all, share.Settings...)
	}
	for _, setting := range all {
		if setting.Way == store.ByIndex {
			indexes = append(indexes, setting)
		} else {
			others = append(others, setting)
		}
	}
	switch {
	case len(indexes) < 2 || len(store.DescribeSettings(indexes)) <= maxIndexText:
		return store.DescribeSettings(all)
	case len(others) == 0:
		return fmt.Sprintf("%d indexes", len(indexes))
	}
	return fmt.Sprintf("%s and %d indexes", store.DescribeSettings(others), len(indexes))
}

func cause(run *store.Run) string {
	if len(run.Findings) == 0 || run.Findings[0].File == "" {
		return ""
	}
	return fmt.Sprintf(" The cause is at %s.", run.Findings[0].Site)
}

// trialSections has the tables of ab or tune. The long ones are only for a full report.
func trialSections(run *store.Run, full bool) []section {
	x := run.Experiment()
	if x == nil {
		return nil
	}
	names := [2]string{"baseline", "tuned"}
	if run.AB != nil {
		names = [2]string{"A", "B"}
	}
	changes := changeGrid(x, names)
	changes.Footnote = changeFootnote(run)

	var grids []grid
	if run.AB != nil {
		grids = []grid{changes, functionGrid(run.AB)}
	} else {
		if full || run.Tune.Confirmed || hasPartialResult(run) {
			grids = append(grids, changes)
		}
		grids = append(grids, shareGrid(run.Tune))
		if full || !run.Tune.Confirmed {
			grids = append(grids, attemptGrid(run.Tune))
		}
	}
	if full {
		g := grid{
			Title:  "The trials' " + metricLabels[x.Goal],
			Head:   []string{"pair", names[0], names[1]},
			Folded: true,
		}
		for i, pair := range x.Pairs {
			g.add(rowStyle{}, fmt.Sprint(i+1), pair.A.Describe(x.Goal), pair.B.Describe(x.Goal))
		}
		grids = append(grids, g)
	}
	return gridSections(grids...)
}

func changeGrid(x *store.Experiment, names [2]string) grid {
	g := grid{
		Title: "What changed",
		Head:  []string{pairCount(x), names[0], names[1], "change", stats.FormatShare(1-x.Alpha) + " interval"},
		Text:  map[int]bool{0: true, 4: true},
	}
	for _, c := range x.Changes {
		change, within := "~", interval(c)
		if c.Incomparable() {
			change, within = "-", "one side failed its trials"
		} else if c.Significant {
			change = signed(&c.Change)
		}
		g.Rows = append(g.Rows, []string{
			metricLabels[c.Metric], c.Metric.Format(c.A), c.Metric.Format(c.B), change, within,
		})
	}
	return g
}

func functionGrid(ab *store.AB) grid {
	g := grid{
		Title: "The functions that account for it",
		Head:  []string{"a request's", "A", "B", "in"},
		Text:  map[int]bool{0: true, 3: true},
	}
	for _, d := range ab.Functions {
		format, where := store.MetricCPU.Format, d.Function
		if d.Kind == "alloc" {
			format = stats.FormatBytes
		}
		if d.File != "" {
			where += fmt.Sprintf(", %s:%d", d.File, d.Line)
		}
		g.Rows = append(g.Rows, []string{
			map[string]string{"cpu": "CPU", "alloc": "allocation", "waiting": "waiting"}[d.Kind], format(d.A),
			format(d.B), where,
		})
	}
	return g
}

func shareGrid(t *store.Tune) grid {
	g := grid{
		Title: "Each setting's share and cost",
		Head:  []string{"setting", "share of the gain", "memory", "CPU a request"},
		Text:  map[int]bool{0: true},
	}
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
	g := grid{
		Title:  "What the search tried",
		Head:   []string{"tried", "trials", "rough gain", ""},
		Text:   map[int]bool{0: true, 3: true},
		Folded: t.Confirmed,
	}
	for _, a := range t.Tried {
		row := []string{a.Settings, fmt.Sprint(a.Trials), signed(new(a.Gain - 1)), a.Dropped}
		if a.Dropped != "" {
			row[2] = "-"
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// changeFootnote says how to read the table of changes.
func changeFootnote(run *store.Run) string {
	x := run.Experiment()
	text := "Costs are at each side's own capacity."
	if x.Rate > 0 {
		text = fmt.Sprintf("Latency and costs are at %s %s.", stats.FormatNumber(x.Rate), run.RateUnit())
	}
	if x.ChangeOf(store.MetricCapacity) != nil {
		text += fmt.Sprintf(" Capacity is the highest rate within %s.", x.Objective)
	}
	if slices.ContainsFunc(x.Changes, func(c store.Change) bool { return !c.Significant }) {
		text += " A change marked ~ may be noise."
	}
	if c := x.ChangeOf(x.Goal); c != nil && c.A > 0 && c.B > 0 && math.Abs(math.Log(c.B/c.A/(1+c.Change))) > 0.1 {
		text += " The trials varied, so the change, which is taken pair by pair, is not quite the ratio of the two medians."
	}
	return text
}
