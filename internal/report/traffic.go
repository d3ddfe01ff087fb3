package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// connectionGrid has the steps of a search by connections.
func connectionGrid(run *store.Run) grid {
	c := run.Capacity
	if c == nil || c.By == "" {
		return grid{}
	}
	steps := lastSteps(c)
	p := percentileIn(run, steps, stepLatency)
	g := grid{Title: "Connections", Text: map[int]bool{8: true}}
	g.Head = []string{"connections", "held", p.name(), "RSS", "heap", "collections", "goroutines", "descriptors", ""}
	for _, step := range steps {
		s := cmp.Or(step.Service, new(evidence.Census))
		collections := "-"
		if s.HeapBytes+s.Collections > 0 {
			collections = stats.FormatNumber(s.Collections)
		}
		g.add(rowStyle{}, stats.FormatNumber(step.Rate), stats.FormatNumber(step.OKRate), ms(p.of(step.Latency)),
			bytesOrDash(s.RSSBytes), bytesOrDash(s.HeapBytes), collections,
			numberOrDash(s.Goroutines), numberOrDash(s.Descriptors), string(step.Verdict))
	}
	return g
}

func bytesOrDash(size float64) string {
	if size == 0 {
		return "-"
	}
	return stats.FormatBytes(size)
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
		lines = append(lines, [2]string{
			"Degraded", count(f.Degraded) + " of the successes had a Brunt-Degraded header",
		})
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
	return fmt.Sprintf(" (%s of requests reused one; %s of handshakes were resumed)",
		stats.FormatShare(*c.Reused), stats.FormatShare(*c.Resumed))
}

func trafficRemarks(run *store.Run) (remarks []string) {
	if c := run.Capacity; c != nil && c.EachRSSBytes+c.EachHeapBytes > 0 {
		var costs []string
		for i, bytes := range []float64{c.EachRSSBytes, c.EachHeapBytes} {
			if bytes > 0 {
				costs = append(costs, stats.FormatBytes(bytes)+[]string{" of RSS", " of heap and stack"}[i])
			}
		}
		remarks = append(remarks, "One connection costs the service "+strings.Join(costs, ", and ")+
			"; the kernel's socket buffers come on top.")
	}
	if run.Seed != 0 && run.Command == "run" {
		remarks = append(remarks, fmt.Sprintf("--seed %d repeats this run's choices.", run.Seed))
	}
	return remarks
}
