package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// noticeableGain is the smallest gain that a report promises.
const noticeableGain = 1.1

// answerOf returns the cause, the fix and the gain of the run's first finding, or else what was seen in its place.
func answerOf(run *store.Run) []block {
	switch {
	case len(run.Findings) > 0:
		return adviceBlocks(run, run.Findings[0])
	case run.NoCause != "":
		return []block{{Facts: []fact{{Label: "Cause", Text: run.NoCause}}}}
	}
	return nil
}

func adviceBlocks(run *store.Run, f diagnose.Finding) []block {
	blocks := []block{{Facts: nonEmpty(
		fact{Label: "Cause", Text: summary(f)},
		fact{Label: "Fix", Text: f.Fix},
		fact{Label: "Gain", Text: gain(run, f)},
	)}}
	if len(f.Indexes) > 0 {
		blocks = append(blocks, block{Paste: migration(f.Indexes)})
	}
	return blocks
}

// findingSections has the evidence for the first finding, and then the other findings.
func findingSections(run *store.Run, full bool) []section {
	if len(run.Findings) == 0 {
		return nil
	}
	lead, others := run.Findings[0], run.Findings[1:]
	sections := []section{{Title: "Evidence for " + findingTitle(lead), Blocks: evidenceBlocks(lead)}}
	if len(others) == 0 {
		return sections
	}
	var list []fact
	for _, f := range others {
		list = append(list, fact{Label: "Also", Text: brief(f)})
	}
	sections = append(sections, section{Title: "Other findings", Blocks: []block{{Facts: list}}})
	if !full {
		return sections
	}
	for _, f := range others {
		blocks := slices.Concat(adviceBlocks(run, f), evidenceBlocks(f))
		sections = append(sections, section{
			Title:  "Fix and evidence for " + findingTitle(f),
			Folded: true,
			Blocks: blocks,
		})
	}
	return sections
}

func findingTitle(f diagnose.Finding) string { return fmt.Sprintf("%s (%s)", f.ID, f.Confidence) }

func evidenceBlocks(f diagnose.Finding) []block {
	var via []string
	for _, site := range f.Via {
		via = append(via, site.String())
	}
	facts := []fact{
		{Label: "Route", Text: f.Route},
		{Label: "Statement", Text: f.Statement, Code: true},
		{Label: "Via", Text: strings.Join(via, " > ")},
	}
	for _, symptom := range f.Symptoms {
		facts = append(facts, fact{Label: "Symptom", Text: symptom.Summary})
	}
	for _, measured := range f.Evidence {
		facts = append(facts, fact{Label: "Measured", Text: measured + "."})
	}
	return []block{{Source: excerpt(f)}, {Facts: nonEmpty(facts...)}}
}

func nonEmpty(facts ...fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Text == "" })
}

// brief is a finding in one sentence.
func brief(f diagnose.Finding) string {
	if f.Gain == nil {
		return fmt.Sprintf("%s (%s)", summary(f), f.ID)
	}
	return fmt.Sprintf("%s (%s, about %s times the rate)", summary(f), f.ID, times(f.Gain.Estimate))
}

func times(gain float64) string { return strconv.FormatFloat(gain, 'f', -1, 64) }

// summary is a finding's cause, with when and where it was seen.
func summary(f diagnose.Finding) string {
	text := f.Summary
	if len(f.Processes) > 0 {
		text = "In " + strings.Join(f.Processes, " and ") + ": " + text
	}
	if when := strings.Join(f.Phases, ", and "); when != "" {
		text = strings.ToUpper(when[:1]) + when[1:] + ": " + text
	}
	return text
}

// gain says what a fix should give. It is empty if that can't be predicted.
func gain(run *store.Run, f diagnose.Finding) string {
	switch {
	case f.Gain == nil && f.MaxGain == 0:
		return ""
	case f.Gain == nil: // A run of format 1 may have only the bound.
		return fmt.Sprintf("At best that gives about %s times the rate; then the CPU is full.",
			stats.FormatNumber(f.MaxGain))
	case f.Gain.High < noticeableGain:
		return "That alone would gain little, since another limit is as near."
	}
	text := fmt.Sprintf("That should give about %s times the rate (%s to %s)",
		times(f.Gain.Estimate), times(f.Gain.Low), times(f.Gain.High))
	if rate := predictedRate(run, f); rate > 0 {
		text += fmt.Sprintf(": about %s %s%s", rough(rate), run.RateUnit(), againstTarget(run.Capacity, f))
	}
	text += "."
	if f.Next != "" {
		text += fmt.Sprintf(" The limit is then %s.", f.Next)
	}
	return text
}

// predictedRate is the capacity that a fix should give, or zero if the run did not find the service's limit.
func predictedRate(run *store.Run, f diagnose.Finding) float64 {
	c := run.Capacity
	if c == nil || f.Gain == nil || f.Gain.High < noticeableGain {
		return 0
	}
	if !c.Conclusive || c.FailsAt == nil || c.By != "" {
		return 0
	}
	return c.Rate * f.Gain.Estimate
}

// againstTarget is a clause that says whether a finding's gain would reach the search's target.
func againstTarget(c *store.Capacity, f diagnose.Finding) string {
	switch {
	case c.Target <= c.Rate:
		return ""
	case c.Rate*f.Gain.Low >= c.Target:
		return ", which would meet the target"
	case c.Rate*f.Gain.High < c.Target:
		return ", which is still short of the target"
	}
	return ", which may or may not meet the target"
}

// excerpt is the finding's line among its neighbours, and the holder's line if that is elsewhere.
func excerpt(f diagnose.Finding) []string {
	if f.Source == nil {
		return nil
	}
	indent := math.MaxInt
	for _, line := range f.Source.Lines {
		if code := strings.TrimLeft(line, "\t"); code != "" {
			indent = min(indent, len(line)-len(code))
		}
	}
	var lines []string
	holderShown := false
	for i, line := range f.Source.Lines {
		number := f.Source.FirstLine + i
		isHolder := f.Holder != nil && f.Holder.Path == f.Path && f.Holder.Line == number
		holderShown = holderShown || isHolder
		marker := " "
		if number == f.Line || isHolder {
			marker = ">"
		}
		lines = append(lines, fmt.Sprintf("%s %5d  %s", marker, number, line[min(indent, len(line)):]))
	}
	if f.Holder != nil && f.Holder.Code != "" && !holderShown {
		lines = append(lines, "> "+f.Holder.String()+"  "+f.Holder.Code)
	}
	return lines
}

func isMarked(line string) bool { return strings.HasPrefix(line, ">") }
