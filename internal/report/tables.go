package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

func (s screen) verdict(step store.Step) string {
	switch step.Verdict {
	case store.Pass:
		return s.paint(good, "pass")
	case store.Fail:
		return s.paint(bad, "fail") + ": " + oneLine(step.Reason)
	}
	return s.paint(caution, "inconclusive") + ": " + oneLine(step.Reason)
}

// figures is the counts, latencies and errors of a spell of load.
func (s screen) figures(f store.Figures) (lines []string) {
	label := func(name string) string { return s.paint(faint, fmt.Sprintf("%-10s", name)) }
	r := f.Requests
	outcomes := fmt.Sprintf("%s sent: %s ok, %s failed", count(r.Sent), count(r.OK), count(r.Failed))
	if r.Unfinished > 0 {
		outcomes += fmt.Sprintf(", %s unfinished", count(r.Unfinished))
	}
	if r.Unsent > 0 {
		outcomes += fmt.Sprintf("; %s more were due and never sent", count(r.Unsent))
	}
	rates := fmt.Sprintf("%s sent and %s ok a second", stats.FormatNumber(f.Rate.Achieved), stats.FormatNumber(f.Rate.OK))
	if f.Rate.Asked != nil {
		rates = stats.FormatNumber(*f.Rate.Asked) + map[bool]string{false: " asked, ", true: " starts asked; "}[f.Flows != nil] + rates
	}
	lines = append(lines, s.hang(label("Requests"), outcomes), s.hang(label("Rate"), rates))

	row := func(name string, l store.Latency) string {
		return label(name) + fmt.Sprintf("%9s%9s%9s%9s%9s%9s", ms(l.Mean), ms(l.P50), ms(l.P90), ms(l.P99), ms(l.P999), ms(l.Max))
	}
	lines = append(lines, s.paint(faint, fmt.Sprintf("%19s%9s%9s%9s%9s%9s", "mean", "p50", "p90", "p99", "p99.9", "max")), row("Latency", f.Latency))
	if r.NotOK() > 0 {
		lines = append(lines, row("  ok only", f.OKLatency))
	}
	if f.Rate.Asked != nil {
		lines = append(lines, row("  service", f.Service))
	}
	if f.Delivery != nil {
		lines = append(lines, row("Delivery", *f.Delivery))
	}
	if c := f.Connections; c.Connect != nil && (c.Handshake != nil || c.Reused != nil && *c.Reused < 0.9) {
		if lines = append(lines, row("Connect", *c.Connect)); c.Handshake != nil {
			lines = append(lines, row("  TLS", *c.Handshake))
		}
	}
	for _, line := range trafficLines(f) {
		lines = append(lines, s.hang(label(line[0]), line[1]))
	}

	var statuses []string
	for _, status := range byCount(f.Status) {
		statuses = append(statuses, status+" × "+count(f.Status[status]))
	}
	if len(statuses) > 0 {
		lines = append(lines, s.hang(label("Replies"), fmt.Sprintf("%s; %s of bodies; connections opened: %s%s",
			strings.Join(statuses[:min(len(statuses), 8)], ", "), stats.FormatBytes(float64(f.Bytes.BodyIn)), count(f.Connections.Opened), reuse(f.Connections))))
	}
	name := "Errors"
	for _, cause := range byCount(f.Errors) {
		lines, name = append(lines, s.hang(label(name), fmt.Sprintf("%s %s: %s", count(f.Errors[cause]), cause, f.ErrorDetails[cause]))), ""
	}
	return lines
}

func byCount(counts map[string]uint64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b)) })
}

// curve is latency against rate, in at most so many rows. Each rate shows its
// last step, and the rates on either side of the answer are always there.
func (s screen) curve(c *store.Capacity, unit string, rows int) []string {
	byRate := map[float64]store.Step{}
	var rates []float64
	for _, step := range lastSteps(c) {
		byRate[step.Rate], rates = step, append(rates, step.Rate)
	}
	for len(rates) > rows {
		drop, closest := 0, math.Inf(1)
		for i := 1; i < len(rates)-1; i++ {
			if gap := rates[i+1] / rates[i-1]; gap < closest && rates[i] != c.Rate && (c.FailsAt == nil || rates[i] != *c.FailsAt) {
				drop, closest = i, gap
			}
		}
		rates = slices.Delete(rates, drop, drop+1)
	}
	if len(rates) == 0 {
		return nil
	}
	lowest, highest := math.Inf(1), 0.0
	for _, rate := range rates {
		p99 := max(*byRate[rate].Latency.P99, 1e-3)
		lowest, highest = min(lowest, p99/2), max(highest, p99)
	}
	lines := []string{s.paint(faint, fmt.Sprintf("%9s%9s%9s%9s%8s  %s", unit, "ok/s", "p50", "p99", "errors", "p99, log scale"))}
	for _, rate := range rates {
		step := byRate[rate]
		mark := map[store.Verdict]string{store.Fail: s.paint(bad, "fail"), store.Inconclusive: s.paint(caution, "inconclusive")}[step.Verdict]
		if rate == c.Rate && c.Conclusive {
			mark = s.paint(good, "holds")
		}
		length := math.Log(max(*step.Latency.P99, 1e-3)/lowest) / math.Log(highest/lowest)
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%9s%9s%9s%9s%8s  %s %s", stats.FormatNumber(rate), stats.FormatNumber(step.OKRate),
			ms(step.Latency.P50), ms(step.Latency.P99), stats.FormatShare(step.ErrorShare), bar(length, 18, "█", ""), mark), " "))
	}
	return lines
}
