package rules

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestTheSizeOfAResultIsBlamedOnlyIfItExplainsTheTime(t *testing.T) {
	const calls = 100
	for secondsEach, want := range map[float64]string{0.001: "returns about 40 kB", 0.008: "counts many rows"} {
		q := &model.Query{
			Server: &model.Server{Database: new(evidence.Database)},
			Statement: &evidence.Statement{
				Text:  "SELECT count(*) OVER (), title, body FROM posts WHERE author = ? ORDER BY at LIMIT ?",
				Calls: calls, Rows: 50 * calls, Busy: secondsEach * calls, Plan: &evidence.Plan{RowBytes: 800},
			},
		}
		if reasons := reasonsFor(q); len(reasons) != 2 || !strings.HasPrefix(reasons[0].what, want) {
			t.Errorf("at %g s a call, the reasons are %q", secondsEach, reasons)
		}
	}
}
