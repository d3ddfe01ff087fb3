package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// finding is one in full.
func (s screen) finding(f diagnose.Finding) []string {
	lines := append([]string{s.paint(strong, s.hang("", summary(f)))}, s.excerpt(f)...)
	return append(lines, s.hang("", f.Fix+gain(f)), s.paint(faint, s.hang("  ", fmt.Sprintf("%s, %s: %s.", f.ID, f.Confidence, strings.Join(f.Evidence, "; ")))))
}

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

func gain(f diagnose.Finding) string {
	if f.MaxGain == 0 {
		return ""
	}
	return fmt.Sprintf(" At best that gives about %s times the rate; then the CPU is full.", stats.FormatNumber(f.MaxGain))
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
		remarks = append(remarks, "Memory: "+diagnose.DescribeConnections(m.Open, m.BytesEach)+".")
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
