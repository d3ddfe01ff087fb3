package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// finding is one in full: the cause, the line with its route and statement, the symptoms, the fix and its gain.
func (s screen) finding(f diagnose.Finding) []string {
	lines := append([]string{s.paint(strong, s.hang("", summary(f)))}, s.excerpt(f)...)
	for _, fact := range facts(f) {
		lines = append(lines, s.code(fmt.Sprintf("  %-11s", fact.Label), fact.Text))
	}
	for _, symptom := range f.Symptoms {
		lines = append(lines, s.hang("  Symptom    ", symptom.Summary))
	}
	lines = append(lines, s.hang("", f.Fix+gain(f)))
	// A statement to copy is neither cut nor wrapped.
	for _, statement := range migration(f.Indexes) {
		lines = append(lines, "  "+statement)
	}
	return append(lines, s.paint(faint, s.hang("  ", fmt.Sprintf("%s, %s: %s.", f.ID, f.Confidence, strings.Join(f.Evidence, "; ")))))
}

// fact is a line that places a finding.
type fact struct{ Label, Text string }

func facts(f diagnose.Finding) []fact {
	var via []string
	for _, site := range f.Via {
		via = append(via, site.String())
	}
	all := []fact{{"Route", f.Route}, {"Statement", f.Statement}, {"Via", strings.Join(via, " > ")}}
	return slices.DeleteFunc(all, func(f fact) bool { return f.Text == "" })
}

// brief is a finding after the first.
func brief(f diagnose.Finding) string {
	if f.Gain == nil {
		return fmt.Sprintf("%s (%s)", summary(f), f.ID)
	}
	return fmt.Sprintf("%s (%s, about %s times the rate)", summary(f), f.ID, times(f.Gain.Estimate))
}

func times(gain float64) string { return strconv.FormatFloat(gain, 'f', -1, 64) }

func summary(f diagnose.Finding) string {
	if when := strings.Join(f.Phases, ", and "); when != "" {
		f.Phases = nil
		return strings.ToUpper(when[:1]) + when[1:] + ": " + summary(f)
	}
	if len(f.Processes) > 0 {
		return "In " + strings.Join(f.Processes, " and ") + ": " + f.Summary
	}
	return f.Summary
}

// gain is the sentences that follow a fix, or "".
func gain(f diagnose.Finding) string {
	switch {
	case f.Gain == nil && f.MaxGain == 0:
		return ""
	case f.Gain == nil: // A run of format 1 may have only the bound.
		return fmt.Sprintf(" At best that gives about %s times the rate; then the CPU is full.", stats.FormatNumber(f.MaxGain))
	}
	const noticeable = 1.1
	if f.Gain.High < noticeable {
		return " That alone would gain little, since another limit is as near."
	}
	text := fmt.Sprintf(" That should give about %s times the rate (%s to %s).", times(f.Gain.Estimate), times(f.Gain.Low), times(f.Gain.High))
	if f.Next != "" {
		text += fmt.Sprintf(" The limit is then %s.", f.Next)
	}
	return text
}

// excerpt is the finding's line among its neighbours, and the holder's if that is elsewhere.
func (s screen) excerpt(f diagnose.Finding) (lines []string) {
	if f.Source == nil {
		return nil
	}
	indent := 1 << 10
	for _, line := range f.Source.Lines {
		if code := strings.TrimLeft(line, "\t"); code != "" {
			indent = min(indent, len(line)-len(code))
		}
	}
	holderShown := false
	for i, line := range f.Source.Lines {
		number := f.Source.FirstLine + i
		holds := f.Holder != nil && f.Holder.Path == f.Path && f.Holder.Line == number
		holderShown = holderShown || holds
		if line = line[min(indent, len(line)):]; number == f.Line || holds {
			lines = append(lines, s.code(fmt.Sprintf("> %5d  ", number), line))
		} else {
			lines = append(lines, s.paint(faint, s.code(fmt.Sprintf("  %5d  ", number), line)))
		}
	}
	if f.Holder != nil && f.Holder.Code != "" && !holderShown {
		lines = append(lines, s.code("> "+Clean(f.Holder.String())+"  ", f.Holder.Code))
	}
	return lines
}

// code is cut at the screen's edge, since wrapping would make it hard to read.
func (s screen) code(prefix, text string) string {
	line := strings.TrimRight(prefix+oneLine(text), " ")
	if s.width > 0 {
		return ansi.Truncate(line, s.width-1, "…")
	}
	return line
}

// remarks is the run's notes, and what follows from its other fields. Of checks
// that could not run, it names at most so many at a time.
func remarks(run *store.Run, mostChecks int) (remarks []string) {
	remarks = slices.Concat(trialRemarks(run), trafficRemarks(run), run.Notes)
	if m := run.ConnectionMemory; m != nil {
		remarks = append(remarks, "Memory: "+rules.DescribeConnections(m.Open, m.BytesEach)+".")
	}
	for _, g := range run.Guards {
		if g.Refused > 0 {
			remarks = append(remarks, fmt.Sprintf("While it was profiled, the service's %s refused %s of its calls; it ended %s.", g.Name, stats.FormatShare(g.Refused), g.State))
		}
	}
	for _, gap := range run.Unchecked {
		checks := strings.Join(gap.Checks, ", ")
		if len(gap.Checks) > mostChecks {
			checks = fmt.Sprintf("%s and %d more (see report.md)", strings.Join(gap.Checks[:mostChecks-1], ", "), len(gap.Checks)-mostChecks+1)
		}
		remarks = append(remarks, fmt.Sprintf("Not checked: %s. That needs %s.", checks, gap.Needs))
	}
	return remarks
}
