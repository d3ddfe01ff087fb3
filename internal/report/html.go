package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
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
	*store.Run
	Headline   string
	Remarks    []string
	Facts      [][2]string
	Tiles      [][2]string
	Comparison *comparisonView
	Grids      []grid
	Snippets   []snippet
	Next       string
	Curve      *curve
	Charts     charts

	Style      template.CSS
	Script     template.JS
	ScriptHash string
	Licence    string
}

type comparisonView struct {
	Comparison
	Rows    [][4]string
	Remarks []string
}

var pageHelpers = template.FuncMap{
	"ms": ms, "known": known, "number": stats.FormatNumber, "share": stats.FormatShare, "span": span, "places": places,
	"summary": summary, "gain": gain, "clean": Clean, "excerpt": func(f diagnose.Finding) []string { return screen{}.excerpt(f) },
	"facts":     facts,
	"migration": migration,
	"holder":    describeHolder,
	"state":     resourceState,
	"percent":   func(share float64) float64 { return math.Round(1e3*share) / 10 },
	"marked":    func(line string) bool { return strings.HasPrefix(line, ">") },
	"vitals":    func(v *diagnose.Vitals) []string { return screen{}.vitalsLines(v, math.MaxInt) },
	"figures":   func(f store.Figures) []string { return screen{}.figures(f) },
}

// HTML writes the run as one page that needs nothing else. earlier, if not nil,
// is a run to show the difference from.
func HTML(w io.Writer, run Profiled, earlier *Profiled) (err error) {
	script := pageText("uplot/uPlot.iife.min.js", "format.js", "charts.js", "flame.js", "main.js")
	hash := sha256.Sum256([]byte(script))
	p := page{
		Run: run.Run, Headline: headline(run.Run), Remarks: remarks(run.Run, math.MaxInt), Facts: factsOf(run.Run), Curve: curveOf(run.Run),
		Grids: gridsOf(run.Run, true), Snippets: snippets(run.Run, ""), Next: nextBottleneck(run.Run),
		Style: template.CSS(pageText("uplot/uPlot.min.css", "page.css")), Script: template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]), Licence: pageText("uplot/LICENSE"),
	}
	for _, f := range allFigures {
		if run.Experiment() != nil { // its table has them, with their intervals
			break
		}
		// A search has these from a step above its capacity, or they are its capacity.
		if value := f.of(run.Run); value != nil && (run.Capacity == nil || !slices.Contains([]string{"ok_rate", "cpu_ms", "rss_bytes"}, f.name)) {
			if f.name == capacityFigure.name {
				f.label += ", " + run.RateUnit()
			}
			p.Tiles = append(p.Tiles, [2]string{f.label, f.show(value)})
		}
	}
	if earlier != nil && earlier.Run != run.Run {
		c := Compare(earlier.Run, run.Run)
		p.Comparison = &comparisonView{c, c.rows(), c.remarks()}
	}
	if p.Charts, err = chartsOf(run, earlier, p.Curve); err != nil {
		return err
	}
	return template.Must(template.New("").Funcs(pageHelpers).Parse(pageText("page.html"))).Execute(w, p)
}

func factsOf(run *store.Run) (facts [][2]string) {
	for _, some := range []map[string]string{loadFacts(run), serviceFacts(run), {"tags": strings.Join(run.Tags, ", "), "brunt": run.Version}} {
		for name, value := range some {
			if value != "" {
				facts = append(facts, [2]string{name, Clean(value)})
			}
		}
	}
	slices.SortFunc(facts, func(a, b [2]string) int { return strings.Compare(strings.ToLower(a[0]), strings.ToLower(b[0])) })
	return facts
}
