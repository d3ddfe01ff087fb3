package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "sync-logging",
	Meaning: "Requests wait for a logger, or spend much of the CPU in one.",
	Needs:   []*Need{needsWaits},
	Explains: []string{
		"slow-dependency", "n-plus-one", "io-under-lock", "lock-contention", "gc-too-frequent", "thread-pileup",
	},
	check: checkSyncLogging,
})

const loggingFix = "Log less at %s (sample it, or raise its level), and give the logger a buffer that another goroutine flushes."

func checkSyncLogging(m *model.Model) []*cause {
	var causes []*cause
	if c := waitsToLog(m); c != nil {
		causes = append(causes, c)
	}
	for _, cost := range cpuCosts(m, model.Logging) {
		c := onCPU(m, cost, thresholds.MaxRemoved)
		c.Summary = fmt.Sprintf("Logging, %s, %s.", c.where(), c.takes())
		c.Fix = fmt.Sprintf(loggingFix, c.Site)
		causes = append(causes, c)
	}
	return causes
}

func logs(p *model.ClassifiedSpan) bool { return !p.Kind.OnCPU() && golang.IsLogging(p.Stack) }

func waitsToLog(m *model.Model) *cause {
	wait := m.Measure(logs)
	queue := m.Measure(func(p *model.ClassifiedSpan) bool { return p.Kind == golang.Lock && logs(p) })
	delaysRequests := m.Matters(queue) || m.Overloaded && m.Matters(wait)
	if m.OutOfCPU() || !delaysRequests {
		return nil
	}
	var paths []model.Weighted
	for _, t := range m.Loaded.Request {
		if logs(t.ClassifiedSpan) {
			paths = append(paths, model.Weighted{Path: model.LoggingPath(t.Stack), Amount: t.Amount})
		}
	}
	place, _ := m.CostPlace(paths)
	c := at(m, place)
	c.Share = wait.Share
	c.relief = &model.Relief{Removes: model.Fraction(thresholds.MaxRemoved, func(d *model.Demand) bool {
		return golang.IsLogging(d.Stack())
	})}
	c.Summary = fmt.Sprintf("%s is spent waiting to log at %s.", waitShare(m, wait), c.Site)
	c.Evidence = []string{"the wait is " + describeWait(m, wait)}
	c.Fix = fmt.Sprintf(loggingFix, c.Site)
	return c
}
