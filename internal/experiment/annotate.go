package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/source"
	"github.com/brunt-dev/brunt/internal/target"
)

// addSource gives the diagnosis the lines that it names, where the files are at hand.
func (d *diagnoser) addSource(ctx context.Context) {
	const around, nearby = 2, 6 // lines: on either side, and down to the work under a lock
	missing := false
	for i := range d.log.run.Findings {
		f := &d.log.run.Findings[i]
		if f.Holder != nil {
			d.addCode(f.Holder)
		}
		file := d.addCode(&f.Site)
		if file == nil {
			missing = missing || f.File != ""
			continue
		}
		first, last := f.Line-around, f.Line+around
		if h := f.Holder; h != nil && h.Path == f.Path && h.Line > last && h.Line <= f.Line+nearby {
			last = h.Line
		}
		f.Source = &diagnose.Excerpt{FirstLine: max(first, 1)}
		for _, line := range file.Lines[f.Source.FirstLine-1 : min(last, len(file.Lines))] {
			f.Source.Lines = append(f.Source.Lines, shownCode(line))
		}
		if f.ID == "alloc-churn" && d.log.run.Launch != nil && d.log.run.Launch.Built != "" {
			f.Evidence = append(f.Evidence, escapeEvidence(ctx, file, f.Line)...)
		}
	}
	if b := d.log.run.Budget; b != nil {
		for i := range b.Calls {
			d.addCode(&b.Calls[i].Site)
		}
	}
	switch {
	case missing && len(d.sources.Roots) > 0:
		d.log.note("The source isn't shown: it was not found, or is not the version that the service was built from.")
	case missing:
		d.log.note("To see the source here, pass --src DIR.")
	}
}

func (d *diagnoser) addCode(site *diagnose.Site) *source.File {
	file := d.sources.Find(site.Path, site.Line, site.Function)
	if file != nil {
		site.Code = strings.TrimSpace(shownCode(file.Lines[site.Line-1]))
	}
	return file
}

func shownCode(line string) string { return shortened(redact.Code(line), 200) }

func shortened(text string, maxRunes int) string {
	runes := []rune(text)
	if len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return string(runes)
}

func escapeEvidence(ctx context.Context, file *source.File, line int) (evidence []string) {
	escapes, err := target.Escapes(ctx, file.Path, line)
	if err != nil {
		return []string{"the compiler could not be asked why: " + err.Error()}
	}
	for _, e := range escapes {
		reason := e.Reason
		if e.At != "" {
			reason += " at " + e.At
		}
		evidence = append(evidence,
			fmt.Sprintf("the compiler says that %s escapes to the heap: %s", shownCode(e.Value), reason))
	}
	if evidence == nil {
		return []string{"the compiler moves no value to the heap on that line: it grows a slice, map or string, or what it calls allocates"}
	}
	return slices.Compact(evidence)
}
