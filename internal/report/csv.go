package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

// Tables names what CSV can write.
var Tables = []string{"timeline", "steps", "findings", "trials"}

// CSV writes one of Tables. With none named, it is the one that the run's command is for.
func CSV(w io.Writer, run *store.Run, table string) error {
	var rows [][]string
	switch {
	case table == "trials" || table == "" && run.Experiment() != nil:
		rows = trialRows(run)
	case table == "steps" || table == "" && run.Capacity != nil:
		rows = stepRows(run)
	case table == "findings" || table == "" && !run.Loaded():
		rows = [][]string{strings.Fields("id confidence share file line summary fix module_path")}
		for _, f := range run.Findings {
			rows = append(rows, []string{
				cell(f.ID), cell(f.Confidence), number(&f.Share), cell(f.File), strconv.Itoa(f.Line),
				cell(f.Summary), cell(f.Fix), cell(f.ModulePath),
			})
		}
	default:
		points, err := timelineOf(run)
		if err != nil {
			return err
		}
		rows = [][]string{strings.Fields("end_seconds ok errors p50_ms p90_ms p99_ms max_ms cores rss_bytes live_bytes collections_per_second goroutines p95_ms")}
		for _, p := range points {
			s := p.service
			rows = append(rows, numbers(
				&p.End, new(float64(p.OK)), new(float64(p.Errors)), p.latency.P50, p.latency.P90, p.latency.P99, p.latency.Max,
				s.Cores, s.RSSBytes, s.LiveBytes, s.Collections, s.Goroutines, p.latency.P95,
			))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func stepRows(run *store.Run) [][]string {
	rows := [][]string{strings.Fields("rate seconds ok_per_second error_share p50_ms p90_ms p99_ms max_ms phase verdict reason p95_ms")}
	if run.Capacity != nil {
		for _, s := range run.Capacity.Steps {
			figures := numbers(&s.Rate, &s.Seconds, &s.OKRate, &s.ErrorShare,
				s.Latency.P50, s.Latency.P90, s.Latency.P99, s.Latency.Max)
			rows = append(rows,
				append(figures, cell(s.Phase), cell(string(s.Verdict)), cell(s.Reason), number(s.Latency.P95)))
		}
	}
	return rows
}

func trialRows(run *store.Run) [][]string {
	rows := [][]string{strings.Fields("pair side capacity p50_ms p99_ms cpu_ms alloc_bytes memory_bytes spoiled p95_ms")}
	metrics := []store.Metric{
		store.MetricCapacity, store.MetricP50, store.MetricP99, store.MetricCPU, store.MetricAlloc, store.MetricMemory,
	}
	for i, pair := range cmp.Or(run.Experiment(), new(store.Experiment)).Pairs {
		for side, trial := range []store.Trial{pair.A, pair.B} {
			row := []string{strconv.Itoa(i + 1), "AB"[side : side+1]}
			for _, metric := range metrics {
				row = append(row, figureOf(trial, metric))
			}
			rows = append(rows, append(row, cell(trial.Spoiled), figureOf(trial, store.MetricP95)))
		}
	}
	return rows
}

func figureOf(trial store.Trial, metric store.Metric) string {
	value, measured := trial.Figures[metric]
	if !measured {
		return ""
	}
	return number(&value)
}

func number(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(math.Round(*x*1e6)/1e6, 'f', -1, 64)
}

func numbers(all ...*float64) (cells []string) {
	for _, x := range all {
		cells = append(cells, number(x))
	}
	return cells
}

// cell keeps a spreadsheet from taking text for a formula.
func cell(text string) string {
	text = Clean(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
