package experiment

import (
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Thresholds say when watch alerts.
type Thresholds struct {
	FunctionShare, GCShare float64 // of the service's CPU
	MinCores               float64 // below which shares are of too few samples to count
	Goroutines             int
	Quiet                  time.Duration // the least time between two alerts of a kind
}

// crossings lists the thresholds that v is above.
func (t Thresholds) crossings(v *diagnose.Vitals) (crossed []store.Alert) {
	ofCPU := fmt.Sprintf("of the %.2f cores in use", v.Cores)
	if v.Cores >= t.MinCores && len(v.CPU) > 0 && v.CPU[0].Value > t.FunctionShare {
		top := v.CPU[0]
		crossed = append(crossed, store.Alert{
			Kind: "function", Value: top.Value, Threshold: t.FunctionShare, Site: top.Site,
			Text: fmt.Sprintf("%s takes %s %s, most of it at %s",
				top.Function, stats.FormatShare(top.Value), ofCPU, top.Site),
		})
	}
	if v.Cores >= t.MinCores && v.GCShare > t.GCShare {
		crossed = append(crossed, store.Alert{
			Kind:      "gc",
			Value:     v.GCShare,
			Threshold: t.GCShare,
			Text:      fmt.Sprintf("garbage collection takes %s %s", stats.FormatShare(v.GCShare), ofCPU),
		})
	}
	if v.Goroutines > float64(t.Goroutines) {
		alert := store.Alert{
			Kind:      "goroutines",
			Value:     v.Goroutines,
			Threshold: float64(t.Goroutines),
			Text:      fmt.Sprintf("there are %s goroutines", stats.FormatNumber(v.Goroutines)),
		}
		if len(v.Waiting) > 0 {
			alert.Site = v.Waiting[0].Site
			alert.Text += fmt.Sprintf(", %s of them at %s",
				stats.FormatNumber(v.Waiting[0].Value), alert.Site.Describe())
		}
		crossed = append(crossed, alert)
	}
	return crossed
}

// alarm alerts once for each time that one process crosses a threshold.
type alarm struct {
	Thresholds
	raised map[string]bool      // by kind: alerted, and not seen below since
	last   map[string]time.Time // by kind
}

func newAlarm(t Thresholds) *alarm { return &alarm{t, map[string]bool{}, map[string]time.Time{}} }

// check returns the crossings that are new.
func (a *alarm) check(v *diagnose.Vitals, now time.Time) (crossed []store.Alert) {
	raised := map[string]bool{}
	for _, alert := range a.crossings(v) {
		last, before := a.last[alert.Kind]
		raised[alert.Kind] = a.raised[alert.Kind]
		if !raised[alert.Kind] && (!before || now.Sub(last) >= a.Quiet) {
			raised[alert.Kind], a.last[alert.Kind] = true, now
			crossed = append(crossed, alert)
		}
	}
	a.raised = raised
	return crossed
}
