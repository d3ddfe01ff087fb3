package experiment

import (
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// ProgressReporter is told how an experiment is going, from one goroutine.
type ProgressReporter interface {
	// Say gives a line that should stay on the screen.
	Say(line string)
	// Progress gives the state of the load under way, which title names.
	Progress(title string, p *load.Progress)
	// Step gives a step of find that has ended.
	Step(step store.Step, unit string, slo stats.SLO)
}

// Log is an experiment's record and its line to the user. The two sides of a comparison share one.
type Log struct {
	run *store.Run
	// reporter is nil for an experiment that has nothing to say while it runs.
	reporter ProgressReporter
	// stop is why nothing more may be sent. It reaches the run only when that is finished.
	stop store.StopReason
}

func newLog(command string, target store.Target, reporter ProgressReporter) *Log {
	started := time.Now()
	run := &store.Run{
		Format: store.Format, ID: store.NewID(started), Command: command, Started: started.UTC().Truncate(time.Millisecond),
		Unit: "requests", Target: target, LimitedBy: load.ByNothing,
		Findings: []diagnose.Finding{}, Notes: []string{}, Warnings: []string{}, Files: map[string][]byte{},
	}
	run.SetLoad(new(load.Result))
	return &Log{run: run, reporter: reporter}
}

// say shows a line to the user, and does not store it.
func (l *Log) say(format string, arguments ...any) {
	l.reporter.Say(fmt.Sprintf(format, arguments...))
}

func (l *Log) warn(kind store.WarningKind, format string, arguments ...any) {
	l.run.Warn(kind, fmt.Sprintf(format, arguments...))
}

func (l *Log) note(format string, arguments ...any) {
	l.run.Note(fmt.Sprintf(format, arguments...))
}

// halt ends the experiment, unless it has ended already, and warns of why.
func (l *Log) halt(reason store.StopReason, format string, arguments ...any) {
	if l.stop == "" {
		l.stop = reason
	}
	l.warn(store.EarlyStop, format, arguments...)
}

// resume lets a stopped experiment send load again. It returns why that had stopped.
func (l *Log) resume() store.StopReason {
	reason := l.stop
	l.stop = ""
	return reason
}

func (l *Log) perSecond(rate float64) string {
	return stats.FormatNumber(rate) + " " + l.run.RateUnit()
}

// finish returns the run, without the secrets that have come back into it by way of the service or its source.
func (l *Log) finish(secrets *redact.Secrets) *store.Run {
	l.run.Stopped = l.stop
	secrets.Scrub(l.run)
	for name, data := range l.run.Files {
		l.run.Files[name] = secrets.File(data)
	}
	return l.run
}

func describeTimeLeft(d time.Duration) string { return max(d, 0).Round(time.Second).String() + " left" }
