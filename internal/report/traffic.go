package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// gridsOf is a run's tables. Some are whole only in a full report.
func gridsOf(run *store.Run, full bool) []grid {
	ofLoad := []grid{
		connectionGrid(run.Capacity), phaseGrid(run), breakingGrid(run), partGrid(run.Parts, full), regionGrid(run), workerGrid(run, full),
	}
	all := slices.Concat(trialGrids(run, full), databaseGrids(run, full), ofLoad, planGrids(run, full))
	return slices.DeleteFunc(all, func(g grid) bool { return len(g.Rows) == 0 })
}

func partGrid(parts []store.Part, full bool) grid {
	const most = 24
	g := grid{Title: "Flows and steps", Head: []string{"flow (without its pauses), or step", "ok", "errors", "p50", "p99", "SLO"}, Text: map[int]bool{0: true, 5: true}}
	for i, p := range parts {
		if name, verdict := p.Flow, ""; full || len(g.Rows) < most || p.SLO != nil && !p.SLO.Met {
			if p.Step != "" && (i == 0 || parts[i-1].Flow != p.Flow) {
				g.Rows = append(g.Rows, []string{p.Flow, "", "", "", "", ""})
			}
			if p.Step != "" {
				name = "  " + p.Step
			}
			if runes := []rune(name); len(runes) > 48 && !full {
				name = string(runes[:47]) + "…"
			}
			if p.SLO != nil {
				verdict = cmp.Or(p.SLO.Missed, "met") + " (" + p.SLO.Objective + ")"
			}
			g.Rows = append(g.Rows, []string{name, count(p.OK), count(p.Errors), ms(p.Latency.P50), ms(p.Latency.P99), verdict})
		}
	}
	if !full && len(parts) > most {
		g.Rows = append(g.Rows, []string{"the rest are in report.md", "", "", "", "", ""})
	}
	return g
}

func connectionGrid(c *store.Capacity) grid {
	g := grid{Title: "Connections", Head: []string{"connections", "held", "p99", "RSS", "heap", "collections", "goroutines", "descriptors", ""}, Text: map[int]bool{8: true}}
	if c == nil || c.By == "" {
		return g
	}
	for _, step := range lastSteps(c) {
		s := cmp.Or(step.Service, new(evidence.Census))
		ifKnown := func(known float64, text string) string { return map[bool]string{false: "-", true: text}[known > 0] }
		g.Rows = append(g.Rows, []string{
			stats.FormatNumber(step.Rate), stats.FormatNumber(step.OKRate), ms(step.Latency.P99), ifKnown(s.RSSBytes, stats.FormatBytes(s.RSSBytes)), ifKnown(s.HeapBytes, stats.FormatBytes(s.HeapBytes)),
			ifKnown(s.HeapBytes+s.Collections, stats.FormatNumber(s.Collections)), ifKnown(s.Goroutines, stats.FormatNumber(s.Goroutines)), ifKnown(s.Descriptors, stats.FormatNumber(s.Descriptors)), string(step.Verdict),
		})
	}
	return g
}

// trafficLines is the figures that only some kinds of target have, each with its label.
func trafficLines(f store.Figures) (lines [][2]string) {
	if flows := f.Flows; flows != nil {
		text := fmt.Sprintf("%s started: %s ok, %s failed", count(flows.Started), count(flows.OK), count(flows.Failed))
		if flows.Cut > 0 {
			text += fmt.Sprintf(", %s cut short by the end", count(flows.Cut))
		}
		lines = append(lines, [2]string{"Flows", text})
	}
	if f.Degraded > 0 {
		lines = append(lines, [2]string{"Degraded", count(f.Degraded) + " of the successes had a Brunt-Degraded header"})
	}
	if s := f.Streams; s != nil && s.Opened > 0 {
		lines = append(lines, [2]string{"Streams", fmt.Sprintf("%s opened, %s closed by the server, %s dropped; messages: %s sent, %s received",
			count(s.Opened), count(s.ClosedByPeer), count(s.Dropped), count(s.MessagesOut), count(s.MessagesIn))})
	}
	var statuses []string
	for _, status := range byCount(f.GRPCStatus) {
		statuses = append(statuses, status+" × "+count(f.GRPCStatus[status]))
	}
	if text := strings.Join(statuses, ", "); text != "" {
		if s := f.Streams; s != nil && s.Opened == 0 { // or they are with those of the streams
			text += "; messages received: " + count(s.MessagesIn)
		}
		lines = append(lines, [2]string{"gRPC", text})
	}
	return lines
}

func reuse(c store.Connections) string {
	if c.Resumed == nil || c.Reused == nil {
		return ""
	}
	return fmt.Sprintf(" (%s of requests reused one; %s of handshakes were resumed)", stats.FormatShare(*c.Reused), stats.FormatShare(*c.Resumed))
}

func trafficRemarks(run *store.Run) (remarks []string) {
	if c := run.Capacity; c != nil && c.EachRSSBytes+c.EachHeapBytes > 0 {
		var costs []string
		for i, bytes := range []float64{c.EachRSSBytes, c.EachHeapBytes} {
			if bytes > 0 {
				costs = append(costs, stats.FormatBytes(bytes)+[]string{" of RSS", " of heap and stack"}[i])
			}
		}
		remarks = append(remarks, "One connection costs the service "+strings.Join(costs, ", and ")+"; the kernel's socket buffers come on top.")
	}
	if run.Seed != 0 && run.Command == "run" {
		remarks = append(remarks, fmt.Sprintf("--seed %d repeats this run's choices.", run.Seed))
	}
	return remarks
}
