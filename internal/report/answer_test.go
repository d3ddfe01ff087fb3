package report

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestWhatWasSeenTakesThePlaceOfACause(t *testing.T) {
	const seen = "No known cause matched"
	run := journeyRun()
	run.Findings, run.NoCause, run.Notes = nil, seen, []string{seen}
	text := string(Markdown(run))
	top, _, _ := strings.Cut(text, "\n## ")
	if !strings.Contains(top, seen) || strings.Count(text, seen) != 1 {
		t.Errorf("it should be said once, before any section:\n%s", text)
	}
}

func TestAPlansHeadlineNamesAPoolThatMustGrow(t *testing.T) {
	pools := []plan.Pool{{Name: "the pool db", Size: 24, SizeNow: 4, ReplicasAsIs: 6}, {Name: "the pool cache", Size: 2}}
	headline := planHeadline(&store.Run{Plan: &plan.Plan{Reachable: true, Replicas: 1, Pools: pools}})
	if !strings.Contains(headline, "raise the pool db to 24") || strings.Contains(headline, "cache") {
		t.Error(headline)
	}
}

func TestABuiltPackageIsNotCalledACommandLine(t *testing.T) {
	run := journeyRun()
	run.Launch = &store.Launch{Built: "."}
	if text := Markdown(run); !strings.Contains(text, "**built package:** .\n") || strings.Contains(text, "command line") {
		t.Error(text)
	}
}

func TestMarkdownKeepsOnlyBruntsCommandsAsCode(t *testing.T) {
	run := journeyRun()
	run.Findings[0].Fix = "Index `a_b`. `brunt tune --try-indexes` measures it."
	if text := Markdown(run); !strings.Contains(text, "Index \\`a\\_b\\`. `brunt tune --try-indexes` measures it.") {
		t.Error(text)
	}
}

func TestEachTableOfVitalsHasATitle(t *testing.T) {
	amounts := []diagnose.Amount{{Value: 1}}
	sections := vitalsSections(&diagnose.Vitals{CPU: amounts, Waiting: amounts}, 3)
	if len(sections) != 2 || !strings.Contains(sections[0].Title, "CPU") || !strings.Contains(sections[1].Title, "goroutines") {
		t.Errorf("%+v", sections)
	}
}
