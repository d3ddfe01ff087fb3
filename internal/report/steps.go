package report

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// capacitySections has latency against rate, in at most so many rows. It is empty unless the run searched by rate.
func capacitySections(run *store.Run, rows int, full bool) []section {
	c := curveOf(run)
	if c == nil {
		return nil
	}
	steps := thinSteps(run.Capacity, slices.Clone(c.Steps), rows)
	blocks := []block{{Chart: "capacity"}, {Table: stepGrid(run, steps, c.percentile, full)}}
	if full {
		blocks = append(blocks, block{Aside: c.Reading})
	}
	return []section{{Title: "Latency against rate", Blocks: blocks}}
}

// thinSteps drops the steps that are nearest to their neighbours until so many are left. The first, the last and
// those on either side of the answer stay.
func thinSteps(c *store.Capacity, steps []store.Step, limit int) []store.Step {
	for len(steps) > limit {
		drop, closest := 0, math.Inf(1)
		for i := 1; i < len(steps)-1; i++ {
			rate := steps[i].Rate
			isAnswer := rate == c.Rate || c.FailsAt != nil && rate == *c.FailsAt
			gap := steps[i+1].Rate / steps[i-1].Rate
			if rate > c.Rate && steps[i].Verdict == store.Pass {
				// A pass above the answer shows how noisy the search was, so it is the last to go.
				gap *= 1000
			}
			if gap < closest && !isAnswer {
				drop, closest = i, gap
			}
		}
		steps = slices.Delete(steps, drop, drop+1)
	}
	return steps
}

func stepGrid(run *store.Run, steps []store.Step, p percentile, full bool) *grid {
	const barWidth, minLatencyMS = 14, 1e-3
	latency := func(step store.Step) float64 { return max(*p.of(step.Latency), minLatencyMS) }
	lowest, highest := math.Inf(1), 0.0
	for _, step := range steps {
		lowest = min(lowest, latency(step)/2)
		highest = max(highest, latency(step))
	}

	g := &grid{Head: []string{run.RateUnit(), "ok/s", "p50", p.name(), "errors", p.name() + ", log scale"}}
	if run.Unit == "flows" {
		g.Head[1] = "ok flows/s"
	}
	g.Text = map[int]bool{5: true}
	if full {
		g.Head[5] = "verdict"
	}
	for _, step := range steps {
		mark, markTone := stepMark(run.Capacity, step)
		switch {
		case !full: // A summary has no chart, so it draws bars.
			length := math.Log(latency(step)/lowest) / math.Log(highest/lowest)
			mark = bar(length, barWidth, "█", "") + " " + mark
		case mark == "":
			mark = string(step.Verdict)
		case step.Reason != "":
			mark += ": " + step.Reason
		}
		g.add(rowStyle{Tone: markTone}, stats.FormatNumber(step.Rate), stats.FormatNumber(step.OKRate),
			ms(step.Latency.P50), ms(p.of(step.Latency)), stats.FormatShare(step.ErrorShare), mark)
	}
	return g
}

// stepMark is empty for a step that passed and is not the answer.
func stepMark(c *store.Capacity, step store.Step) (string, tone) {
	switch {
	case step.Rate == c.Rate && c.Conclusive:
		return "holds", toneGood
	case step.Verdict == store.Fail:
		return "fail", toneBad
	case step.Verdict == store.Inconclusive:
		return "inconclusive", toneUnsure
	}
	return "", ""
}
