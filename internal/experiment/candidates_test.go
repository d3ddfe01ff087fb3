package experiment

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/store"
)

// anIndex is a setting that the applier has nothing to do for, since no database is named.
var anIndex = option{{Name: "index", Value: "CREATE INDEX", Way: store.ByIndex}}

// triedInTurn measures a baseline, and then a candidate and the baseline in turn. become changes the service for each
// start, and is told whether the candidate's is next.
func triedInTurn(t *testing.T, become func(s *simulated, isCandidate bool)) (baselines []float64, unfit string) {
	synctest.Test(t, func(t *testing.T) {
		service, isCandidate := new(simulated), false
		service.onStart = func() {
			become(service, isCandidate)
			// Any further start within the attempt is of the baseline.
			isCandidate = false
		}
		service.onStart()
		settings := Tuning{Budget: time.Hour, Trials: Trials{Length: DefaultLength}}.withDefaults()
		session := service.session(t, newLog("tune", store.Target{}, nobody{}), "p99<2s", settings.Trials.MaxRate, 1)
		s, applier := &side{session: session, trials: settings.Trials}, newApplier(Launch{}, nil)
		applier.attach(s)
		session.preflight(t.Context(), loginsWithin)
		trials := newCandidateTrials(s, applier, settings)
		trials.measureBaseline(t.Context())
		for range 2 {
			isCandidate = true
			_, unfit = trials.attempt(t.Context(), anIndex, "")
			baseline, _ := trials.attempt(t.Context(), nil, "")
			baselines = append(baselines, baseline.Figures[store.MetricCapacity])
		}
	})
	return baselines, unfit
}

func TestTheUsersThatACandidateNeedsAreNotPutToTheBaseline(t *testing.T) {
	baselines, _ := triedInTurn(t, func(s *simulated, isCandidate bool) {
		s.capacity, s.latency, s.collapsesAbove = steady(1000), ms, 100
		if isCandidate {
			s.latency, s.collapsesAbove = 150*ms, 0
		}
	})
	for _, capacity := range baselines {
		if math.Abs(capacity/950-1) > 0.05 {
			t.Errorf("the baseline had %.0f", baselines)
		}
	}
}

func TestAStallThatTheBaselineHadIsNoSettingsFault(t *testing.T) {
	starts := 0
	_, unfit := triedInTurn(t, func(s *simulated, isCandidate bool) {
		// The baseline hangs in its first trial only, as it might if that takes some time to come about.
		s.capacity, s.hangsAbove = steady(100), 0
		starts++
		if isCandidate || starts == 1 {
			s.hangsAbove = 16
		}
	})
	if unfit != "" {
		t.Errorf("the candidate is unfit for %q", unfit)
	}
}

func TestASettingIsBlamedOnlyForAStallThatTheBaselineLacks(t *testing.T) {
	for baselineHangsAbove, isBlamed := range map[int]bool{300: false, 0: true} {
		_, unfit := triedInTurn(t, func(s *simulated, isCandidate bool) {
			s.capacity, s.latency, s.hangsAbove = steady(200), 30*ms, baselineHangsAbove
			if isCandidate {
				s.capacity, s.hangsAbove = steady(2000), 300
			}
		})
		if strings.Contains(unfit, "stopped answering") != isBlamed {
			t.Errorf("with a baseline that hangs above %d users, the candidate is unfit for %q", baselineHangsAbove, unfit)
		}
	}
}
