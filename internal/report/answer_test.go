package report

import (
	"strings"
	"testing"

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
