package report

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/store"
)

// flowResults is a flow with its steps.
type flowResults struct {
	name  string
	whole *store.StepStats // nil if only its steps were measured
	steps []store.StepStats
}

// groupByFlow keeps the flows, and the steps of each, in the order in which they first appear.
func groupByFlow(groups []store.StepStats) []flowResults {
	var flows []flowResults
	for _, group := range groups {
		i := slices.IndexFunc(flows, func(f flowResults) bool { return f.name == group.Flow })
		if i < 0 {
			i = len(flows)
			flows = append(flows, flowResults{name: group.Flow})
		}
		if group.Step == "" {
			flows[i].whole = &group
		} else {
			flows[i].steps = append(flows[i].steps, group)
		}
	}
	return slices.DeleteFunc(flows, flowResults.isIdleSetup)
}

// isIdleSetup reports whether f is a scenario's setup, and no user ran it during the measured load.
func (f flowResults) isIdleSetup() bool {
	ran := func(group store.StepStats) bool { return group.OK+group.Errors > 0 }
	return f.name == "setup" && f.whole == nil && !slices.ContainsFunc(f.steps, ran)
}

// flowRow is a row of the table of flows. Its group is nil for a heading that has no results.
type flowRow struct {
	name   string
	nested bool
	group  *store.StepStats
	slos   []*store.SLO
}

// rows has the flow and then its steps. A flow of one step is one row, with the SLOs of both.
func (f flowResults) rows() []flowRow {
	head := flowRow{name: f.name, group: f.whole}
	if f.whole != nil && f.whole.SLO != nil {
		head.slos = append(head.slos, f.whole.SLO)
	}
	if len(f.steps) == 1 {
		// The step's results are shown, since a flow may repeat its step or be cut short.
		head.group = &f.steps[0]
		if head.group.SLO != nil {
			head.slos = append(head.slos, head.group.SLO)
		}
		return []flowRow{head}
	}
	rows := []flowRow{head}
	for _, step := range f.steps {
		row := flowRow{name: step.Step, nested: true, group: &step}
		if step.SLO != nil {
			row.slos = append(row.slos, step.SLO)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r flowRow) missesSLO() bool {
	return slices.ContainsFunc(r.slos, func(slo *store.SLO) bool { return !slo.Met })
}

func (r flowRow) inTrouble() bool { return r.missesSLO() || r.group != nil && r.group.Errors > 0 }

func (r flowRow) describeSLOs() string {
	text := ""
	for i, slo := range r.slos {
		if i > 0 {
			text += "; "
		}
		text += cmp.Or(slo.Missed, "met") + " (" + slo.Objective + ")"
	}
	return text
}

// flowGrid has a scenario's flows, with their steps nested beneath them.
func flowGrid(run *store.Run, full bool) grid {
	const maxNameWidth = 48
	p := percentileIn(run, run.Groups, func(group store.StepStats) store.Latency { return group.Latency })
	g := grid{Title: "Flows and steps", Text: map[int]bool{0: true, 5: true}}
	g.Head = []string{"flow (without its pauses), or step", "ok", "errors", "p50", p.name(), ""}

	flows := groupByFlow(run.Groups)
	var rows []flowRow
	for _, flow := range flows {
		rows = append(rows, flow.rows()...)
	}
	if !full {
		if kept := summaryRows(flows); len(kept) < len(rows) {
			rows = kept
			g.Footnote = "The rest are in report.md."
		}
	}
	for _, row := range rows {
		cells := []string{row.name, "", "", "", "", row.describeSLOs()}
		if !full {
			cells[0] = ansi.Truncate(oneLine(row.name), maxNameWidth, "…")
		}
		if group := row.group; group != nil {
			copy(cells[1:], []string{count(group.OK), count(group.Errors), ms(group.Latency.P50), ms(p.of(group.Latency))})
		}
		if len(row.slos) > 0 {
			g.Head[5] = "SLO"
		}
		style := rowStyle{Nested: row.nested}
		if row.missesSLO() {
			style.Tone = toneBad
		}
		g.add(style, cells...)
	}
	return g
}

// summaryRows keeps a long table short. It has every step if they all fit, and otherwise only
// those with errors. What misses its SLO is always there.
func summaryRows(flows []flowResults) []flowRow {
	const maxRowsWithSteps, maxRows = 16, 24
	total := 0
	for _, flow := range flows {
		total += len(flow.rows())
	}
	var kept []flowRow
	for _, flow := range flows {
		rows := flow.rows()
		if len(kept) >= maxRows && !slices.ContainsFunc(rows, flowRow.missesSLO) {
			continue
		}
		kept = append(kept, rows[0])
		showsSteps := total <= maxRowsWithSteps || len(flows) == 1 || rows[0].group == nil
		for _, row := range rows[1:] {
			wanted := showsSteps || row.inTrouble()
			if row.missesSLO() || wanted && len(kept) < maxRows {
				kept = append(kept, row)
			}
		}
	}
	return kept
}
