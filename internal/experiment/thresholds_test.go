package experiment

import (
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
)

func TestAlarm(t *testing.T) {
	a := newAlarm(Thresholds{
		FunctionShare: 0.5, GCShare: 0.25, MinCores: 0.25, Goroutines: 100, Quiet: 10 * time.Minute,
	})
	hot := []diagnose.Amount{{Value: 0.9}}
	for _, step := range []struct {
		minute int
		vitals diagnose.Vitals
		want   string
	}{
		{0, diagnose.Vitals{Cores: 0.02, GCShare: 1, CPU: hot, Goroutines: 100}, ""}, // a few samples of an idle service
		{1, diagnose.Vitals{Cores: 1, CPU: hot}, "function"},
		{2, diagnose.Vitals{Cores: 1, CPU: hot, GCShare: 0.3, Goroutines: 101}, "gc goroutines"},
		{3, diagnose.Vitals{Cores: 1, Goroutines: 101}, ""},
		{4, diagnose.Vitals{Cores: 1, CPU: hot, Goroutines: 101}, ""},          // again, but too soon
		{20, diagnose.Vitals{Cores: 1, CPU: hot, Goroutines: 101}, "function"}, // the goroutines never fell
		{40, diagnose.Vitals{Cores: 1, CPU: hot}, ""},
	} {
		var kinds []string
		for _, alert := range a.check(&step.vitals, time.Unix(int64(60*step.minute), 0)) {
			kinds = append(kinds, alert.Kind)
		}
		if got := strings.Join(kinds, " "); got != step.want {
			t.Errorf("minute %d: %q, want %q", step.minute, got, step.want)
		}
	}
}
