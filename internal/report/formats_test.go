package report

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestLongestRunMakesASmallPage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	run := Profiled{Run: storedRun(t)}
	run.Timeline, run.Seconds = nil, 8191
	for second := range 8191 { // the most that a timeline holds, over two hours
		var h stats.Histogram
		h.Record(time.Duration(r.Int64N(1e9)))
		run.Timeline = append(run.Timeline, store.Interval{
			End: float64(second + 1), OK: r.Uint64N(1e5), Histogram: h.Pack(),
		})
		run.ServiceTimeline = append(run.ServiceTimeline, evidence.Reading{
			End: float64(second + 1), Cores: new(r.Float64()), Collections: new(r.Float64()), RSSBytes: new(1e9), LiveBytes: new(1e9), Goroutines: new(1e4),
		})
	}
	for i := range 20_000 {
		run.CPU = append(run.CPU, evidence.Sample{
			Value: r.Float64(), Stack: evidence.Stack{{Func: fmt.Sprint(i, strings.Repeat("n", 300))}},
		})
	}
	run.Allocated, run.Waiting = run.CPU, run.CPU
	var page bytes.Buffer
	if err := HTML(&page, run, &run); err != nil || page.Len() > 5e6 || page.Len() < 1e6 {
		t.Errorf("%d bytes, %v", page.Len(), err)
	}
}

func TestJUnitFollowsTheOutcome(t *testing.T) {
	for want, change := range map[string]func(*store.Run){
		"0 0": func(*store.Run) {},
		"1 0": func(r *store.Run) { r.SLO.Met = false },
		"0 1": func(r *store.Run) { r.LimitedBy = load.ByGenerator },
	} {
		run := storedRun(t)
		run.Target.URL = "]]><a\x00"
		change(run)
		var text bytes.Buffer
		var got struct {
			Suite junitSuite `xml:"testsuite"`
		}
		JUnit(&text, run)
		if err := xml.Unmarshal(text.Bytes(), &got); err != nil || fmt.Sprint(got.Suite.Failures, got.Suite.Errors) != want || (got.Suite.Case.Failure != nil) != (want == "1 0") {
			t.Errorf("want %s: %v\n%s", want, err, &text)
		}
	}
}

func TestCSV(t *testing.T) {
	run := storedRun(t)
	run.Findings[0].Summary = " =1+1,\"x\""
	read := func(table string) [][]string {
		var text bytes.Buffer
		CSV(&text, run, table)
		rows, err := csv.NewReader(&text).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	if rows := read("findings"); rows[1][5] != "'"+run.Findings[0].Summary {
		t.Errorf("%q", rows)
	}
	var ok uint64
	for _, row := range read("timeline")[1:] {
		var n uint64
		fmt.Sscan(row[1], &n)
		ok += n
	}
	if steps := read(""); ok != run.Requests.OK || len(steps) != 1+len(run.Capacity.Steps) {
		t.Errorf("%d ok of %d; %d rows of steps", ok, run.Requests.OK, len(steps))
	}
}

func TestComparable(t *testing.T) {
	with := func(change func(*store.Run)) *store.Run {
		run := storedRun(t)
		run.Provenance = &store.Provenance{Commit: "aaaaaaaaaa", Hardware: store.Hardware{Cores: 2}}
		change(run)
		return run
	}
	base := with(func(*store.Run) {})
	faster := with(func(r *store.Run) { r.Capacity.Rate, r.Provenance.Commit = 1.5*r.Capacity.Rate, "bbbbbbbbbb" })
	if c := Compare(base, faster); !c.Comparable || *c.Figures[0].Change != 0.5 ||
		!slices.Equal(c.Changed, []string{"the commit differs: aaaaaaa, then bbbbbbb"}) {
		t.Errorf("%+v", c)
	}
	entries := []store.Entry{{Run: base}, {Run: faster}}
	for want, change := range map[string]func(*store.Run){
		"machine": func(r *store.Run) { r.Provenance.Hardware.Cores = 8 }, "SLO": func(r *store.Run) { r.SLO.Objective = "p50<1s" },
		"target": func(r *store.Run) { r.Target.URL += "x" }, "ended early": func(r *store.Run) { r.Stopped = store.Interrupted },
		"own limit": func(r *store.Run) { r.LimitedBy = load.ByGenerator }, "lower bound": func(r *store.Run) { r.Capacity.FailsAt = nil },
	} {
		if c := Compare(base, with(change)); c.Comparable || !strings.Contains(c.Warnings[0], want) {
			t.Errorf("want %s: %q", want, c.Warnings)
		}
		entries = append(entries, store.Entry{Run: with(change)})
	}
	if series, leftOut := Trends(entries); len(series) != 4 || len(series[0].Values) != 2 || leftOut != 3 {
		t.Errorf("%d series, and %d left out", len(series), leftOut)
	}
}

func TestExporter(t *testing.T) {
	e, err := NewExporter(":0")
	if err != nil || !strings.HasPrefix(e.URL(), "http://127.0.0.1:") {
		t.Fatal(e, err)
	}
	defer e.Close()
	recent := new(load.Tally)
	recent.OK = 2
	recent.OKLatency.Record(3 * time.Millisecond)
	recent.OKLatency.Record(30 * time.Millisecond)
	for range 3 {
		e.Progress(&load.Progress{Recent: recent})
	}
	response, err := http.Get(e.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	h := families["brunt_latency_seconds"].Metric[0].Histogram
	if own := families["go_goroutines"].Metric[0].Gauge.GetValue(); own < 2 {
		t.Errorf("%v goroutines", own)
	}
	if ok := families["brunt_requests_total"].Metric[0].Counter.GetValue(); ok != 6 || h.GetSampleCount() != 6 ||
		h.Bucket[1].GetCumulativeCount() != 0 || h.Bucket[2].GetCumulativeCount() != 3 {
		t.Errorf("%g ok; %v", ok, h)
	}
}

func TestUnjudgedPhaseIsNoLimitOfOurs(t *testing.T) {
	run := storedRun(t)
	run.Phases = []store.Phase{{Unjudged: true}}
	if c := Compare(storedRun(t), run); !slices.Equal(c.Warnings, []string{run.ID + " was inconclusive"}) {
		t.Errorf("%q", c.Warnings)
	}
}

func TestThePageShowsCommandsAsCode(t *testing.T) {
	var got strings.Builder
	err := pageTemplate.ExecuteTemplate(&got, "sentence", "Index `loans`. `brunt tune <b>` measures it.")
	if want := "Index `loans`. <code>brunt tune &lt;b&gt;</code> measures it."; err != nil || got.String() != want {
		t.Errorf("got %q and %v", got.String(), err)
	}
}
