package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

//go:embed page/*.html page/*.css page/*.js page/uplot/*.js page/uplot/*.css page/uplot/LICENSE
var pageFiles embed.FS

func pageText(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		data, _ := pageFiles.ReadFile("page/" + name) // they are compiled in
		text.Write(data)
		text.WriteByte('\n')
	}
	return text.String()
}

// Profiled is a run with its profiles, which may be empty.
type Profiled struct {
	*store.Run
	diagnose.Profiles
}

// page is what the template is given.
type page struct {
	Run    *store.Run
	View   view
	Meter  []meterBar
	Charts charts

	Style      template.CSS
	Script     template.JS
	ScriptHash string
	Licence    string
}

// meterBar is a bar of the chart that compares the capacity with the target and the predicted capacity.
type meterBar struct {
	Class, Label, Text string
	// Share is the bar's length, of which the longest is 1.
	Share float64
}

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"clean":   Clean,
	"oneLine": oneLine,
	"marked":  isMarked,
	"spans":   spansOf,
	"percent": func(share float64) float64 { return math.Round(1e3*min(share, 1)) / 10 },
}).Parse(pageText("page.html")))

// textSpan is a part of a sentence.
type textSpan struct {
	Text string
	Code bool
}

// commandSpan matches one of brunt's own commands, which advice puts between backticks.
var commandSpan = regexp.MustCompile("`(brunt [^`]*)`")

// spansOf sets a sentence's commands apart. Other backticks stay, since they may be part of a user's SQL.
func spansOf(text string) (spans []textSpan) {
	text = Clean(text)
	from := 0
	for _, at := range commandSpan.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, textSpan{Text: text[from:at[0]]}, textSpan{Text: text[at[2]:at[3]], Code: true})
		from = at[1]
	}
	return append(spans, textSpan{Text: text[from:]})
}

// HTML writes the run as one page that needs nothing else. earlier, if not nil,
// is a run to show the difference from.
func HTML(w io.Writer, run Profiled, earlier *Profiled) error {
	drawn, err := chartsOf(run, earlier, curveOf(run.Run))
	if err != nil {
		return err
	}
	v := viewOf(run.Run, viewOptions{full: true})
	var comparison []section
	if earlier != nil && earlier.Run != run.Run {
		comparison = []section{comparisonSection(Compare(earlier.Run, run.Run))}
	}
	v.Sections = slices.Concat(comparison, v.Sections, chartSections(run.Run, drawn), closingSections(run.Run, v))

	script := pageText("uplot/uPlot.iife.min.js", "format.js", "charts.js", "flame.js", "main.js")
	hash := sha256.Sum256([]byte(script))
	return pageTemplate.Execute(w, page{
		Run:        run.Run,
		View:       v,
		Meter:      meterOf(run.Run),
		Charts:     drawn,
		Style:      template.CSS(pageText("uplot/uPlot.min.css", "page.css")),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Licence:    pageText("uplot/LICENSE"),
	})
}

// meterOf is empty unless a search has a target or a prediction to hold its answer against.
func meterOf(run *store.Run) []meterBar {
	c := run.Capacity
	if c == nil || c.Rate <= 0 || run.Tune != nil {
		return nil
	}
	predicted := 0.0
	if len(run.Findings) > 0 {
		predicted = predictedRate(run, run.Findings[0])
	}
	longest := max(c.Rate, predicted, c.Target)
	if longest == c.Rate {
		return nil
	}
	bars := []meterBar{{"now", "Now", withUnit(c.Rate, run), c.Rate / longest}}
	if predicted > 0 {
		text := "about " + rough(predicted) + " " + run.RateUnit()
		bars = append(bars, meterBar{"predicted", "With the fix", text, predicted / longest})
	}
	if c.Target > 0 {
		bars = append(bars, meterBar{"target", "Target", withUnit(c.Target, run), c.Target / longest})
	}
	return bars
}

func comparisonSection(c Comparison) section {
	s := section{Title: "Against " + c.A}
	for _, warning := range c.Warnings {
		s.Blocks = append(s.Blocks, block{Text: "Not comparable: " + warning + "."})
	}
	g := &grid{Head: []string{"", "before", "this run", "change"}, Text: map[int]bool{0: true}}
	for _, row := range c.rows() {
		g.add(rowStyle{}, row[:]...)
	}
	s.Blocks = append(s.Blocks, block{Table: g})
	for _, remark := range c.remarks() {
		s.Blocks = append(s.Blocks, block{Aside: remark})
	}
	return s
}

// chartSections has the sections that are only charts, which the other forms can't show.
func chartSections(run *store.Run, drawn charts) []section {
	var sections []section
	if drawn.has("timeline") {
		title := "Over time"
		if c := run.Capacity; c != nil && c.Rate > 0 {
			title += ", at " + withUnit(c.Rate, run)
		}
		help := "Drag across a chart to zoom them all, and double-click to go back."
		if len(run.Faults) > 0 {
			help += " Faults are shaded."
		}
		if run.Process == nil {
			help += " The service's CPU and memory need --build, kit/probe, --metrics or --pid."
		}
		sections = append(sections, section{Title: title, Blocks: []block{{Aside: help}, {Chart: "timeline"}}})
	}
	if drawn.has("percentiles") {
		sections = append(sections, section{Title: "Percentiles", Blocks: []block{{Chart: "percentiles"}}})
	}
	if len(drawn.Flames) > 0 {
		const help = "Callers are above what they call. Click a function, or press Enter on it, to zoom; " +
			"Escape zooms out, and the arrow keys move."
		sections = append(sections, section{Title: "Flame graphs", Blocks: []block{{Aside: help}, {Chart: "flames"}}})
	}
	return sections
}
