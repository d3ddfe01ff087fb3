package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

const longStatement = "SELECT id, parcel_id, depot_id, scanned_at, scanned_by, status, note FROM scans " +
	"WHERE parcel_id = $1 AND status <> $2 ORDER BY scanned_at DESC LIMIT $3"

func latencyAround(p95 float64) store.Latency {
	return store.Latency{
		Mean: new(p95 / 2), P50: new(p95 / 2), P90: new(p95 * 0.9), P95: &p95, P99: new(p95 * 2), P999: new(p95 * 3),
		Max: new(p95 * 4),
	}
}

// journeyRun is a search of nine flows that misses its target, with a warning of each kind.
func journeyRun() *store.Run {
	run := &store.Run{
		ID: "20270101-120000-abcd", Command: "find", Version: "v1", Unit: "flows",
		Target: store.Target{File: "journey.yaml", URL: "http://127.0.0.1:8080"},
		SLO:    &store.SLO{Met: true, Objective: "p95<200ms,errors<1% and those of its steps and flows"},
		Logins: &store.Logins{Setups: 60, Share: 0.05},
		Notes:  []string{"A note."},
		Capacity: &store.Capacity{
			Rate: 120, Low: 115, High: 126, Target: 500, FailsAt: new(130.0), Failure: "p95 is 480 ms", Conclusive: true, HeldSeconds: 10,
			Steps: []store.Step{
				{Rate: 40, OKRate: 40, Latency: latencyAround(20), Verdict: store.Pass},
				{Rate: 120, OKRate: 120, Latency: latencyAround(150), Verdict: store.Pass},
				{Rate: 130, OKRate: 124, Latency: latencyAround(480), Verdict: store.Fail, Reason: "p95 is 480 ms"},
			},
		},
		Findings: []diagnose.Finding{{
			ID: "missing-index", Confidence: "confirmed", Site: model.Site{File: "scans.go", Line: 31},
			Summary:  "The statement at scans.go:31 reads 90,000 rows to return 12, and takes 81% of PostgreSQL's time.",
			Fix:      "Create this index.",
			Evidence: []string{"PostgreSQL uses 1.9 of its 2 cores"},
			Route:    "GET /parcels/{id}", Statement: longStatement,
			Indexes: []string{"CREATE INDEX CONCURRENTLY scans_parcel_id_idx ON scans (parcel_id)"},
			Gain:    &model.Gain{Estimate: 3, Low: 2.2, High: 4}, Next: "the service's CPU",
			Source: &diagnose.Excerpt{FirstLine: 30, Lines: []string{"\tvar scans []Scan", "\trows, err := db.Query(byParcel, id)"}},
		}, {
			ID: "n-plus-one", Confidence: "suspected", Summary: "One request makes 20 queries.", Fix: "Fetch them together.",
		}},
		Databases: []diagnose.Database{{
			Name: "PostgreSQL", Address: "127.0.0.1:5432",
			Statements: []diagnose.Statement{{Share: 0.81, Text: longStatement}},
		}},
	}
	run.Seconds = 10
	run.Requests = load.Counts{Scheduled: 3000, Sent: 3000, OK: 3000}
	run.Rate = store.Rate{Asked: new(120.0), Achieved: 300, OK: 300, Flows: new(120.0)}
	run.Latency = latencyAround(150)
	run.Service = latencyAround(140)
	for i := range 9 {
		flow := fmt.Sprint("flow ", i+1)
		for step := range 1 + i%3 {
			run.Groups = append(run.Groups, store.StepStats{
				Flow: flow, Step: fmt.Sprint("GET /page", step+1), OK: 100, Latency: latencyAround(50),
			})
		}
		run.Groups = append(run.Groups, store.StepStats{Flow: flow, OK: 100, Latency: latencyAround(150)})
	}
	run.Groups[3].SLO = &store.SLO{Objective: "p95<40ms", Missed: "p95 is 50 ms"}
	run.Warn(store.Routine, "brunt shares this machine's cores with the target")
	run.Warn(store.Doubt, "the service was still warming up")
	run.Warn(store.PartialDiagnosis, "the diagnosis is partial: there is no heap profile")
	run.Warn(store.ActionNeeded, "drop the index brunt_trial_1")
	return run
}

func TestJourneyGolden(t *testing.T) {
	checkGolden(t, "testdata/journey.txt", summaryOf(journeyRun()))
	checkGolden(t, "testdata/journey.md", Markdown(journeyRun()))
}

func TestEveryFormHasTheSameWordsInTheSameOrder(t *testing.T) {
	run := journeyRun()
	v := viewOf(run, viewOptions{})
	want := append([]string{v.Verdict.Text, v.Headline}, v.Context...)
	for _, f := range append(v.Answer[0].Facts, v.Warnings...) {
		want = append(want, f.Label, f.Text)
	}
	for _, s := range v.Sections {
		want = append(want, s.Title)
	}
	want = append(want, v.Notes...)

	var page strings.Builder
	if err := HTML(&page, Profiled{Run: run}, nil); err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"terminal": summaryOf(run),
		"Markdown": regexp.MustCompile(`\\(.)`).ReplaceAllString(Markdown(run), "$1"),
		"HTML":     html.UnescapeString(page.String()),
	} {
		for _, words := range want {
			_, rest, found := strings.Cut(text, words)
			if !found {
				t.Fatalf("the %s form lacks %q, or has it out of order", form, words)
			}
			text = rest
		}
	}
}

func TestVerdicts(t *testing.T) {
	// oneTest turns the search into a test at 120 flows a second.
	oneTest := func(slo *store.SLO, failed uint64) func(*store.Run) {
		return func(r *store.Run) {
			r.Capacity, r.SLO = nil, slo
			r.Flows = &load.Flows{Started: 1000, OK: 1000 - failed, Failed: failed}
		}
	}
	for _, c := range []struct {
		change func(*store.Run)
		want   string
	}{
		{func(r *store.Run) { r.Capacity.Target = 0 }, ""},
		{func(r *store.Run) { r.Stopped = store.Interrupted }, ""},
		{func(r *store.Run) { r.LimitedBy = load.ByGenerator }, ""},
		{func(r *store.Run) { r.Capacity.Target = 120 }, "Target met: it holds 120 flows/s."},
		{func(r *store.Run) { r.Capacity.Target = 125 }, "Target missed by 4%, but a repeat could reach 125 flows/s."},
		{func(r *store.Run) { r.Capacity.Target = 150 }, "Target missed by 20%: it does not hold 150 flows/s."},
		{func(r *store.Run) { r.Capacity.Rate = 0 }, "Target missed: it holds no rate, and the target is 500 flows/s."},
		{func(r *store.Run) { r.Capacity.Conclusive = false }, "Target not confirmed: this search can't tell whether it holds 500 flows/s."},
		{oneTest(nil, 0), "Target met: it kept up with 120 flows/s. No SLO was set."},
		{oneTest(nil, 300), "Target missed by 30%: it served 70% of the 120 flows/s that were asked for."},
		{oneTest(&store.SLO{Met: true, Objective: "p95<200ms,errors<1%"}, 0), "Target met at 120 flows/s: p95 is 25% under its limit of 200 ms."},
		{oneTest(&store.SLO{Objective: "p95<100ms"}, 0), "Target missed at 120 flows/s: p95 is 50% over its limit of 100 ms."},
		{oneTest(&store.SLO{Objective: "p50<1s,p99.9<100ms"}, 0), "Target missed at 120 flows/s: p99.9 is 4.5 times its limit of 100 ms."},
		{oneTest(&store.SLO{Objective: "p98<1ms", Missed: "p98 is 2 s"}, 0), "Target missed at 120 flows/s: p98 is 2 s."},
	} {
		run := journeyRun()
		c.change(run)
		if got := verdictOf(run).Text; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestTablesUseTheSLOsPercentileIfItWasStored(t *testing.T) {
	run := journeyRun()
	run.SLO.Objective = "p98<200ms"
	if got := curveOf(run).percentile.name(); got != "p99" {
		t.Errorf("without the value, the curve shows %s", got)
	}
	for i := range run.Capacity.Steps {
		run.Capacity.Steps[i].Latency.SLO = new(77.0)
	}
	table := capacitySections(run, 6, true)[0].Blocks[1].Table
	if got := table.Head[3] + " " + table.Rows[0][3]; got != "p98 77 ms" {
		t.Errorf("with the value, the curve shows %s", got)
	}
}

func TestHeadlinesOfExperiments(t *testing.T) {
	trials := store.Experiment{
		Goal: store.MetricCapacity, Alpha: 0.01, Pairs: make([]store.Pair, 2),
		Changes: []store.Change{{Metric: store.MetricCapacity, A: 100, B: 200, Change: 1}},
	}
	const change = "capacity went from 100/s to 200/s (2×; too few pairs for an interval)."
	settings := []store.Setting{
		{Name: "scans_parcel_id_scanned_at_idx", Way: store.ByIndex},
		{Name: "GOGC", Value: "400"},
		{Name: "parcels_customer_id_created_at_idx", Way: store.ByIndex},
	}
	for want, run := range map[string]*store.Run{
		"Interrupted. There is no verdict: the trials ended after 2 pairs. So far, " + change: {
			Stopped: store.Interrupted, AB: &store.AB{Verdict: store.Undecided, Experiment: trials},
		},
		"Interrupted. No setting was confirmed. After 2 pairs with the best candidate, " + change: {
			Stopped: store.Interrupted, Tune: &store.Tune{Experiment: trials},
		},
		"Confirmed: with GOGC=400 and 2 indexes, " + change: {
			Tune: &store.Tune{Confirmed: true, Shares: []store.Share{{Settings: settings}}, Experiment: trials},
		},
	} {
		if got := headline(run); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if !strings.Contains(summaryOf(run), "What changed") {
			t.Errorf("no table of changes follows %q", want)
		}
	}
}

func TestAnInconclusiveGateIsAnErrorInJUnit(t *testing.T) {
	run := &store.Run{AB: &store.AB{Verdict: store.Undecided, Gates: []store.Gate{{Condition: "p99+10%", Inconclusive: true}}}}
	run.Requests.OK = 1
	var text strings.Builder
	if err := JUnit(&text, run); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`<error type="inconclusive" message=".*% is inconclusive: the estimate`).MatchString(text.String()) {
		t.Error(text.String())
	}
}

func TestRunsGivesEachRateItsUnit(t *testing.T) {
	test := journeyRun()
	test.Command, test.Capacity, test.Findings = "run", nil, nil
	var text strings.Builder
	if err := Runs(&text, []store.Entry{{Run: storedRun(t)}, {Run: journeyRun()}, {Run: test}}); err != nil {
		t.Fatal(err)
	}
	checkGolden(t, "testdata/runs.txt", text.String())
}

func TestCodeCannotCloseItsFence(t *testing.T) {
	var doc markdownDocument
	doc.addCode([]string{"```", "<img>"})
	if got := doc.paragraphs[0]; got != "````\n```\n<img>\n````" {
		t.Errorf("%q", got)
	}
}

func TestANarrowTerminalIsNotOverrun(t *testing.T) {
	s := screen{width: 60}
	for _, part := range viewOf(journeyRun(), viewOptions{}).Sections {
		for line := range strings.SplitSeq(strings.Join(s.blocks(part.Blocks), "\n"), "\n") {
			if len([]rune(line)) > s.width {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

func TestAFindingIsOnTheScreenWhenTheSummaryEnds(t *testing.T) {
	for height, want := range map[int]int{24: 2, 100: 1} {
		text := screen{width: 80, height: height}.summary(journeyRun(), "saved")
		lines := strings.Split(text, "\n")
		visible := strings.Join(lines[max(len(lines)-height, 0):], "\n")
		if strings.Count(text, "Cause:") != want || !strings.Contains(visible, "Target missed") {
			t.Errorf("on %d lines:\n%s", height, text)
		}
	}
}
