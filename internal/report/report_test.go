package report

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func storedRun(t *testing.T) *store.Run {
	run, err := store.Load("../store/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func summaryOf(run *store.Run) string {
	var text strings.Builder
	Summary(&text, run, ".brunt/"+run.ID)
	return text.String()
}

func checkGolden(t *testing.T, file, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(file); got != string(want) {
		t.Errorf("%s differs; with -update it becomes:\n%s", file, got)
	}
}

func TestGolden(t *testing.T) {
	checkGolden(t, "testdata/summary.txt", summaryOf(storedRun(t)))
	checkGolden(t, "testdata/report.md", Markdown(storedRun(t)))
}

func TestTextStaysText(t *testing.T) {
	const hostile = "\x1b[2J<img src=x>[a](b)\u202e"
	run := storedRun(t)
	run.Target.URL, run.Findings[0].Summary, run.Budget.Rows[0].File, run.Warnings = hostile, hostile, hostile, []string{hostile}
	if text := summaryOf(run) + Markdown(run); strings.ContainsAny(text, "\x1b\u202e") {
		t.Errorf("a control character got through:\n%q", text)
	}
	for line := range strings.Lines(Markdown(run)) {
		if strings.Contains(line, "<img src=x>") || strings.Contains(line, "[a]") {
			t.Errorf("markup got through: %s", line)
		}
	}
}

func TestLiveViewOffATerminalIsAFewPlainLines(t *testing.T) {
	var out strings.Builder
	live := NewLive(&out)
	p := &load.Progress{Plan: load.Plan{Duration: time.Hour}, Total: new(load.Tally), Recent: new(load.Tally)}
	p.Recent.OK = 10
	for p.Elapsed = load.Tick; p.Elapsed <= time.Hour; p.Elapsed += load.Tick {
		live.Progress("", p)
	}
	live.Close()
	if text := out.String(); strings.Count(text, " 100 ok/s") != 60 || strings.ContainsAny(text, "\x1b\r") {
		t.Errorf("%q", text)
	}
}

func TestLiveStepStaysText(t *testing.T) {
	var out strings.Builder
	NewLive(&out).Step(store.Step{Verdict: store.Fail, Reason: "p99 is 2 s in \x1b[2Jlogin"}, "req/s", nil)
	if text := out.String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "login") {
		t.Errorf("%q", text)
	}
}

func TestProfileIsCopiedBesideTheMainPackage(t *testing.T) {
	for built, want := range map[string]string{"./cmd/api": "./cmd/api", "./cmd/api/main.go": "./cmd/api/", "main.go": "."} {
		guided := store.Share{Settings: []store.Setting{{Name: "PGO", Value: "default.pgo", Way: store.ByBuild}}}
		run := &store.Run{Launch: &store.Launch{Built: built}, Tune: &store.Tune{Shares: []store.Share{guided}}}
		if got := snippets(run, "saved")[0].Lines[0]; got != "cp saved/default.pgo "+want {
			t.Errorf("for --build %s: %s", built, got)
		}
	}
}

func TestProfileIsNotCopiedToAnImportPath(t *testing.T) {
	guided := store.Share{Settings: []store.Setting{{Name: "PGO", Value: "default.pgo", Way: store.ByBuild}}}
	run := &store.Run{Launch: &store.Launch{Built: "example.com/shop/cmd/api", Folder: "cmd/api"}, Tune: &store.Tune{Shares: []store.Share{guided}}}
	if got := snippets(run, "saved")[0].Lines[0]; got != "cp saved/default.pgo cmd/api" {
		t.Error(got)
	}
}

func TestHeadlineShowsFailuresThatTheSLOIgnores(t *testing.T) {
	run := storedRun(t)
	run.Capacity, run.SLO = nil, &store.SLO{Met: true, Objective: "p99<1s"}
	run.Requests.Scheduled, run.Requests.OK, run.Requests.Failed = 100, 23, 77
	if got := headline(run); !strings.HasSuffix(got, "77% of requests failed. The SLO (p99<1s) is met, but it has no bound on errors.") {
		t.Error(got)
	}
}

func TestAGainDoesNotHideItsPrice(t *testing.T) {
	for least, want := range map[float64]bool{0.2: false, 1.5: true} {
		run := &store.Run{AB: &store.AB{Verdict: store.Better, Experiment: store.Experiment{Goal: store.MetricCapacity, Changes: []store.Change{
			{Metric: store.MetricCapacity, A: 1, B: 3, Change: 2, Low: new(1.9), High: new(2.1), Significant: true},
			{Metric: store.MetricMemory, A: 1e7, B: 3e7, Change: 2, Low: &least, High: new(2.1), Significant: true},
		}}}}
		if text := abHeadline(run); strings.HasSuffix(text, " But memory rose from 10 MB to 30 MB.") != want {
			t.Errorf("at least %v more: %s", least, text)
		}
	}
}

func TestAGainTooSmallToNoticeIsNotPromised(t *testing.T) {
	for want, predicted := range map[string]model.Gain{
		"That alone would gain little, since another limit is as near.":                     {Estimate: 1, Low: 1, High: 1},
		"That should give about 2 times the rate (1.5 to 2.7). The limit is then the pool.": {Estimate: 2, Low: 1.5, High: 2.7},
	} {
		if got := gain(new(store.Run), diagnose.Finding{Gain: &predicted, Next: "the pool"}); got != want {
			t.Errorf("%+v reads as %q", predicted, got)
		}
	}
}
