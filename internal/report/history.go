package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Listed is a run in a line of `brunt runs`.
type Listed struct {
	ID       string        `json:"id"`
	Started  time.Time     `json:"started"`
	Command  string        `json:"command"`
	Target   string        `json:"target"`
	Outcome  store.Outcome `json:"outcome"`
	Verdict  string        `json:"verdict,omitempty"` // the verdict of ab or tune
	Tags     []string      `json:"tags"`
	Commit   string        `json:"commit,omitempty"`
	Unit     string        `json:"unit"` // what Capacity counts; OKRate always counts requests
	Capacity *float64      `json:"capacity"`
	OKRate   *float64      `json:"ok_rate"`
	P95      *float64      `json:"p95_ms"`
	P99      *float64      `json:"p99_ms"`
	Findings []string      `json:"findings"`
}

// Listing sums each run up.
func Listing(entries []store.Entry) []Listed {
	listing := []Listed{}
	for _, e := range entries {
		listing = append(listing, Listed{
			ID:       e.ID,
			Started:  e.Started,
			Command:  e.Command,
			Target:   e.Target.String(),
			Outcome:  e.Outcome(),
			Verdict:  shortVerdict(e.Run),
			Tags:     append([]string{}, e.Tags...),
			Commit:   shortCommit(e.Run),
			Unit:     e.Unit,
			Capacity: capacityFigure.of(e.Run),
			OKRate:   rateFigure.of(e.Run),
			P95:      p95Figure.of(e.Run),
			P99:      p99Figure.of(e.Run),
			Findings: findingNames(e.Run),
		})
	}
	return listing
}

func shortVerdict(run *store.Run) string {
	switch {
	case run.AB != nil:
		return string(run.AB.Verdict)
	case run.Tune == nil:
		return ""
	case run.Tune.Confirmed:
		return signed(new(run.Tune.Gain - 1))
	case run.Stopped != "" || !run.Tune.Searched:
		return "unfinished"
	}
	return "no gain"
}

// Runs prints a line for each run, under the name of its target.
func Runs(w io.Writer, entries []store.Entry) error {
	s := screenOf(w)
	const row = "%-20s  %-7s %13s %13s  %-8s %s"
	head := fmt.Sprintf(row, "run", "command", "rate", "latency", "commit", "outcome, tags and first finding")
	lines := []string{s.paint(faint, s.code("", head))}
	target := ""
	for i, r := range Listing(entries) {
		if r.Target != target {
			target = r.Target
			lines = append(lines, s.paint(strong, s.code("", target)))
		}
		about := slices.Concat([]string{string(r.Outcome)}, hashed(r.Tags), first(r.Findings, 1))
		if r.Verdict != "" {
			about[0] += " (" + r.Verdict + ")"
		}
		run := entries[i].Run
		line := fmt.Sprintf(row, r.ID, r.Command, listedRate(run),
			listedLatency(run), r.Commit, strings.Join(about, " "))
		lines = append(lines, s.code("", line))
	}
	return writeLines(w, lines)
}

// listedRate is the throughput of a test, or the capacity that a search found, with its unit.
func listedRate(run *store.Run) string {
	if run.Command != "run" && run.Command != "replay" {
		if capacity := capacityFigure.of(run); capacity != nil {
			return withUnit(*capacity, run)
		}
		return "-"
	}
	requests := rateFigure.of(run)
	switch {
	case requests == nil:
		return "-"
	case run.Rate.Flows != nil:
		return withUnit(*run.Rate.Flows, run)
	}
	return stats.FormatNumber(*requests) + " req/s"
}

// listedLatency is the SLO's percentile, with its name.
func listedLatency(run *store.Run) string {
	p := runPercentile(run)
	value := p.of(run.Latency)
	if value == nil || ofOneTrial(run) {
		return "-"
	}
	return p.name() + " " + ms(value)
}

func hashed(tags []string) (shown []string) {
	for _, tag := range tags {
		shown = append(shown, "#"+tag)
	}
	return shown
}

// Series is the runs of one test, oldest first, by the figure that it is for.
type Series struct {
	Target string    `json:"target"`
	Load   string    `json:"load"`
	Figure string    `json:"figure"`
	Runs   []string  `json:"runs"`
	Values []float64 `json:"values"`

	figure figure
	rounds []*store.Run
}

// Trends puts each run in a series with those that it is comparable to. It also
// counts the runs that are comparable to none, such as interrupted ones.
func Trends(entries []store.Entry) (all []*Series, leftOut int) {
	all = []*Series{}
	for _, e := range entries {
		f := rateFigure
		if capacityFigure.of(e.Run) != nil || e.Capacity != nil {
			f = capacityFigure
		} else if e.Rate.Asked != nil {
			f = p99Figure
		}
		value := f.of(e.Run)
		if value == nil || e.Outcome() == store.OutcomeFailed || len(incompatibilities(e.Run, e.Run)) > 0 {
			leftOut++
			continue
		}
		i := slices.IndexFunc(all, func(s *Series) bool { return len(incompatibilities(s.rounds[0], e.Run)) == 0 })
		if i < 0 {
			i = len(all)
			all = append(all, &Series{
				Target: e.Target.String(),
				Load:   loadFacts(e.Run)["load"],
				Figure: f.name,
				figure: f,
			})
		}
		s := all[i]
		s.rounds, s.Runs, s.Values = append(s.rounds, e.Run), append(s.Runs, e.ID), append(s.Values, *value)
	}
	return all, leftOut
}

// WriteTrends prints each series as bars, with the change from round to round.
func WriteTrends(w io.Writer, all []*Series, leftOut int) error {
	s := screenOf(w)
	var lines []string
	for _, series := range all {
		lines = append(lines, s.paint(strong,
			s.hang("", fmt.Sprintf("%s, with %s: %s", series.Target, series.Load, series.figure.label))))
		for i, run := range series.rounds {
			var change *float64
			if i > 0 && series.Values[i-1] > 0 {
				change = new(series.Values[i]/series.Values[i-1] - 1)
			}
			length := series.Values[i] / max(slices.Max(series.Values), 1e-9)
			lines = append(lines, s.code("", fmt.Sprintf("%-20s %9s %7s  %s %s", run.ID, series.figure.format(series.Values[i]), signed(change), bar(length, 16, "█", " "),
				strings.TrimSpace(shortCommit(run)+" "+strings.Join(hashed(run.Tags), " ")))))
		}
		lines = append(lines, "")
	}
	if leftOut > 0 {
		lines = append(lines, s.hang("",
			fmt.Sprintf("Left out: %d that sent no load, ended early, or did not reach the service's limit.", leftOut)))
	}
	return writeLines(w, append(lines, s.hang("", "Each round is one run, so a small change may be noise.")))
}
