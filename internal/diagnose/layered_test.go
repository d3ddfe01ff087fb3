package diagnose

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/source"
	"github.com/brunt-dev/brunt/internal/stats"
)

var update = flag.Bool("update", false, "rewrite the golden diagnoses")

// layeredCase is one that `make accuracy ACCURACY=-record` wrote.
type layeredCase struct {
	Findings, Lines []string // any is right; with no findings, it is healthy
	Gain            float64  // that the repair gave, if it is one of capacity
	Input           Input
}

func readLayered(t *testing.T, name string) (c layeredCase) {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata/layered", name+".json.zst"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzip, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	defer unzip.Close()
	if err := json.NewDecoder(unzip).Decode(&c); err != nil {
		t.Fatal(err)
	}
	app, _, _ := strings.Cut(name, "-")
	c.Input.Source = &source.Finder{Roots: []string{filepath.Join("../../test/accuracy/apps", app)}}
	return c
}

func TestLayeredApplications(t *testing.T) {
	files, _ := filepath.Glob("testdata/layered/*.json.zst")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json.zst")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := readLayered(t, name)
			d := Diagnose(c.Input)
			checkAnswer(t, c, d)
			checkArithmetic(t, c.Input, d)
			checkGolden(t, filepath.Join("testdata/layered", name+".txt"), describe(d))
		})
	}
}

func checkAnswer(t *testing.T, c layeredCase, d Diagnosis) {
	if len(c.Findings) == 0 || len(d.Findings) == 0 {
		if len(c.Findings) > 0 || len(d.Findings) > 0 {
			t.Errorf("findings %+v, want %q", d.Findings, c.Findings)
		}
		return
	}
	f := d.Findings[0]
	if !slices.Contains(c.Findings, f.ID) || len(c.Lines) > 0 && !slices.Contains(c.Lines, f.Site.String()) {
		t.Errorf("%s at %s, want %q at %q", f.ID, f.Site, c.Findings, c.Lines)
	}
}

// checkArithmetic holds a diagnosis to the checks that it makes of itself, and to some that it can't.
func checkArithmetic(t *testing.T, in Input, d Diagnosis) {
	t.Helper()
	for _, warning := range d.Warnings {
		if strings.Contains(warning, "withheld") {
			t.Error(warning)
		}
	}
	shares := map[string]float64{}
	for _, f := range d.Findings {
		if f.Share < 0 || f.Share > 1 || f.Gain != nil && f.MaxGain != f.Gain.High {
			t.Errorf("%s has a share of %g, and gains %+v and %g", f.ID, f.Share, f.Gain, f.MaxGain)
		}
		shares[f.Resource] += f.ResourceShare
		if shares[f.Resource] > 1.005 {
			t.Errorf("the findings have %.3f of %s between them", shares[f.Resource], f.Resource)
		}
	}
	if len(d.Findings) > 0 && d.Findings[0].ResourceShare > 0 {
		checkHeadline(t, d.Findings[0], d.Resources[0])
	}
	if d.Budget == nil || len(in.Loaded.Activity.Calls) == 0 || in.Healthy == nil {
		return
	}
	checkCallCount(t, in, d.Budget.Calls)
}

// checkCallCount compares the table with what the hooks saw being written to the dependencies. The two steps may
// differ, as when a cache misses only under load, so each statement may count as in either.
func checkCallCount(t *testing.T, in Input, table []Call) {
	t.Helper()
	sent := map[string][2]float64{}
	for i, step := range []*evidence.Observation{in.Healthy, in.Loaded} {
		for _, call := range step.Activity.Calls {
			if call.Route != "" {
				counts := sent[call.Statement]
				counts[i] += call.Commands / step.Rate
				sent[call.Statement] = counts
			}
		}
	}
	var listed, least, most float64
	for _, counts := range sent {
		least += min(counts[0], counts[1])
		most += max(counts[0], counts[1])
	}
	for _, call := range table {
		listed += call.PerRequest
	}
	if listed < 0.9*least || listed > 1.1*most {
		t.Errorf("the table has %.2f calls a request, and from %.2f to %.2f were sent", listed, least, most)
	}
}

func checkHeadline(t *testing.T, f Finding, table Resource) {
	t.Helper()
	i := slices.IndexFunc(table.Holders, func(h Holder) bool { return h.Finding == f.ID })
	if i < 0 || math.Abs(table.Holders[i].Share-f.ResourceShare) > 1e-9 {
		t.Fatalf("the finding has %g of %s, and its table is %+v", f.ResourceShare, f.Resource, table.Holders)
	}
	if strings.Contains(f.Summary, "takes ") && !strings.Contains(f.Summary, "takes "+stats.FormatShare(table.Holders[i].Share)) {
		t.Errorf("the table has %g, and the headline is: %s", table.Holders[i].Share, f.Summary)
	}
}

// describe is a whole diagnosis, with the first rows of its tables.
func describe(d Diagnosis) string {
	const rows = 5
	var text strings.Builder
	line := func(format string, arguments ...any) {
		text.WriteString(strings.TrimRight(fmt.Sprintf(format, arguments...), " ") + "\n")
	}
	for _, f := range d.Findings {
		line("%s at %s, on %s\n  %s", f.ID, f.Site, f.Resource, f.Summary)
		line("  route %q, statement %q, via %s", f.Route, f.Statement, f.Via)
		for _, symptom := range f.Symptoms {
			line("  symptom %s: %s", symptom.ID, symptom.Summary)
		}
		for _, evidence := range f.Evidence {
			line("  - %s", evidence)
		}
		line("  fix: %s", f.Fix)
		if f.Gain != nil {
			line("  gain %+v, then %s", *f.Gain, f.Next)
		}
	}
	for _, r := range d.Resources {
		line("%s: %.2f of %g busy, full %v, full at %g", r.ID, r.Busy, r.Servers, r.Full, r.FullAt)
		for _, h := range r.Holders[:min(len(r.Holders), rows)] {
			if r.Full {
				line("  %5.1f%% %s%s %s", 100*h.Share, h.What, h.Site.ModulePath, h.Route)
			}
		}
	}
	if b := d.Budget; b != nil {
		line("a request takes %.1f ms", b.MS)
		for _, row := range b.Rows[:min(len(b.Rows), rows)] {
			line("  %5.1f%% %s", 100*row.Share, row.Place())
		}
		for _, call := range b.Calls[:min(len(b.Calls), rows)] {
			line("  %5.2f calls to %s at %s, %.2f ms each", call.PerRequest, call.Dependency, call.Site, call.EachMS)
		}
	}
	for _, remark := range slices.Concat(d.Notes, d.Warnings) {
		line("%s", remark)
	}
	return text.String()
}

func checkGolden(t *testing.T, path, got string) {
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("it differs from %s (%v); if that is meant, run with -update:\n%s", path, err, got)
	}
}

func TestTimesThatExceedTheLatencyAreWithheld(t *testing.T) {
	in := readLayered(t, "shop-checkout-tx").Input
	in.Loaded.Outstanding /= 3
	d := Diagnose(in)
	if d.Budget.MS != 0 || d.Budget.Rows[0].MS != 0 || d.Budget.Rows[0].Share == 0 ||
		!strings.Contains(strings.Join(d.Warnings, " "), "withheld") {
		t.Errorf("a request takes %g ms; warnings %q", d.Budget.MS, d.Warnings)
	}
}

func TestSharesThatDoNotAddUpAreWithheld(t *testing.T) {
	d := Diagnosis{
		Findings:  []Finding{{ID: "n-plus-one", Gain: &Gain{Low: 2, Estimate: 1.5, High: 3}, MaxGain: 3}},
		Resources: []Resource{{Holders: []Holder{{Share: 0.7}, {Share: 0.4}}}, {Holders: []Holder{{Share: 1}}}},
		Budget:    &Budget{Rows: []Row{{Share: 1}}, Routes: []Route{{Share: math.NaN()}}, Calls: []Call{{Share: 1.2}}},
	}
	d.checkShares()
	d.checkGains()
	kept := len(d.Resources[1].Holders) == 1 && d.Budget != nil
	if !kept || len(d.Resources[0].Holders) > 0 || d.Budget.Routes != nil || d.Budget.Calls != nil ||
		d.Findings[0].Gain != nil || len(d.Warnings) != 4 {
		t.Errorf("%+v", d)
	}
}

func TestALoadedStepThatLostItsProfilesGivesNoWrongFigure(t *testing.T) {
	for _, lose := range []func(*evidence.Observation){
		func(o *evidence.Observation) { o.Activity = nil },
		func(o *evidence.Observation) { o.CPU, o.Machine = nil, nil },
	} {
		in := readLayered(t, "shop-checkout-tx").Input
		in.Loaded.Process.Cores = in.Loaded.Process.CoresAllowed
		lose(in.Loaded)
		if text := describe(Diagnose(in)); strings.Contains(text, "NaN") {
			t.Error(text)
		}
	}
}
