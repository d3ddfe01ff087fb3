package report

import (
	"math"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/flame"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// charts is the page's data. Its scripts declare the same types.
type charts struct {
	Plots  []plot       `json:"plots"`
	Flames []flameGraph `json:"flames"`
}

// unit says how the page prints a figure: "number", "ms", "seconds", "bytes" or "nines".
type unit string

type axis struct {
	Label string `json:"label"`
	Unit  unit   `json:"unit"`
	Log   bool   `json:"log"`
}

type plot struct {
	Section string    `json:"section"` // the id of the element that it goes in
	X       axis      `json:"x"`
	Y       axis      `json:"y"`
	At      []float64 `json:"at"`
	Lines   []line    `json:"lines"`
	Marks   []mark    `json:"marks,omitempty"`
	Bands   []band    `json:"bands,omitempty"`
}

// band is a shaded stretch of the x axis.
type band struct {
	Label string  `json:"label"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
}

type line struct {
	Label  string     `json:"label"`
	Values []*float64 `json:"values"`
	Dots   bool       `json:"dots,omitempty"` // draw dots with no line between them
}

type mark struct {
	Label string  `json:"label"`
	At    float64 `json:"at"`
}

type flameGraph struct {
	Title    string      `json:"title"`
	Unit     unit        `json:"unit"`
	Each     string      `json:"each"`
	Compared bool        `json:"compared"`
	Root     *flame.Node `json:"root"`
}

// has reports whether any plot goes in a section.
func (c charts) has(section string) bool {
	return slices.ContainsFunc(c.Plots, func(p plot) bool { return p.Section == section })
}

// add leaves out lines with no values, and a plot with no lines.
func (c *charts) add(p plot) {
	p.Lines = slices.DeleteFunc(p.Lines, func(l line) bool {
		return !slices.ContainsFunc(l.Values, func(v *float64) bool { return v != nil })
	})
	if len(p.Lines) > 0 && len(p.At) > 1 {
		c.Plots = append(c.Plots, p)
	}
}

func lineOf[T any](label string, items []T, value func(T) *float64) line {
	l := line{Label: label}
	for _, item := range items {
		l.Values = append(l.Values, value(item))
	}
	return l
}

func chartsOf(run Profiled, earlier *Profiled, curve *curve) (c charts, err error) {
	c.Plots, c.Flames = []plot{}, flamesOf(run, earlier)
	curve.addPlots(&c)
	points, err := timelineOf(run.Run)
	if err != nil {
		return c, err
	}
	c.addTimeline(points, run.Faults, sloPercentile(run.Run))
	if earlier != nil && earlier.Run == run.Run {
		earlier = nil
	}
	if !ofOneTrial(run.Run) {
		c.addPercentiles(run.Run, earlier)
	}
	return c, nil
}

func (c *charts) addTimeline(points []point, faults []store.Fault, tail percentile) {
	// A run ends with a moment in which its last few responses drain.
	if n := len(points); n > 1 && points[n-1].End-points[n-2].End < 0.2 &&
		points[n-1].OK+points[n-1].Errors < (points[n-2].OK+points[n-2].Errors)/4 {
		points = points[:n-1]
	}
	var at []float64
	for _, p := range points {
		at = append(at, p.End)
	}
	of := func(label string, value func(point) *float64) line { return lineOf(label, points, value) }
	var bands []band
	for _, f := range faults {
		bands = append(bands, band{Clean(f.Name), f.From, f.To})
	}
	over := func(y axis, lines ...line) {
		c.add(plot{Section: "timeline", X: axis{"Time", "seconds", false}, Y: y, At: at, Lines: lines, Bands: bands})
	}
	over(axis{"Latency", "ms", false},
		of("p50", func(p point) *float64 { return p.latency.P50 }),
		of(tail.name(), func(p point) *float64 { return tail.of(p.latency) }))
	over(axis{"Requests a second", "number", false}, of("ok", func(p point) *float64 { return p.okRate }),
		of("errors", func(p point) *float64 { return p.errorRate }))
	over(axis{"Garbage collections a second", "number", false},
		of("collections", func(p point) *float64 { return p.service.Collections }))
	over(axis{"CPU", "number", false}, of("cores", func(p point) *float64 { return p.service.Cores }))
	over(axis{"Memory", "bytes", false}, of("resident", func(p point) *float64 { return p.service.RSSBytes }),
		of("live heap", func(p point) *float64 { return p.service.LiveBytes }))
	over(axis{"Goroutines", "number", false}, of("goroutines", func(p point) *float64 { return p.service.Goroutines }))
}

// addPercentiles goes by nines, as far as the requests are enough for.
func (c *charts) addPercentiles(run *store.Run, earlier *Profiled) {
	p := plot{Section: "percentiles", X: axis{"Percentile", "nines", false}, Y: axis{"Latency", "ms", false}}
	for i := 0; float64(i) <= 10*math.Log10(float64(run.Requests.Scheduled)); i++ {
		p.At = append(p.At, float64(i)/10)
	}
	of := func(label string, run *store.Run) line {
		whole := new(stats.Histogram)
		for _, in := range run.Timeline {
			if h, err := in.Histogram.Unpack(); err == nil {
				whole.Merge(h)
			}
		}
		return lineOf(label, p.At, func(nines float64) *float64 {
			if math.Pow(10, nines) > float64(whole.Count()) {
				return nil
			}
			return new(float64(whole.Quantile(1-math.Pow(10, -nines))) / float64(time.Millisecond))
		})
	}
	p.Lines = []line{of("this run", run)}
	if earlier != nil {
		p.Lines = append(p.Lines, of(Clean(earlier.ID), earlier.Run))
	}
	c.add(p)
}

func flamesOf(run Profiled, earlier *Profiled) []flameGraph {
	graphs, before := []flameGraph{}, Profiled{}
	if earlier != nil && earlier.PerSecond == run.PerSecond {
		before = *earlier
	}
	add := func(title string, u unit, now, before []evidence.Sample) {
		if root := flame.Build(now, before); root != nil {
			per := "a request"
			if run.PerSecond {
				per = "a second"
			}
			graphs = append(graphs, flameGraph{title, u, per, len(before) > 0, root})
		}
	}
	add("CPU", "seconds", run.CPU, before.CPU)
	add("Allocation", "bytes", run.Allocated, before.Allocated)
	add("Waiting", "seconds", run.Waiting, before.Waiting)
	return graphs
}
