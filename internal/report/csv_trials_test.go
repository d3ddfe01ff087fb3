package report

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

func TestEveryMetricOfATrialIsUnderItsOwnName(t *testing.T) {
	for _, metric := range store.Metrics {
		trial := store.Trial{Figures: map[store.Metric]float64{metric: 77}}
		run := &store.Run{AB: &store.AB{Experiment: store.Experiment{Pairs: []store.Pair{{A: trial, B: trial}}}}}
		rows := trialRows(run)
		var names []string
		for i, value := range rows[1] {
			if value == "77" {
				names = append(names, rows[0][i])
			}
		}
		if len(rows[1]) != len(rows[0]) || len(names) != 1 || !strings.HasPrefix(names[0], string(metric)) {
			t.Errorf("%s is under %v in %v", metric, names, rows)
		}
	}
}
