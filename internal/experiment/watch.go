package experiment

import (
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// WatchConfig is the settings of watch.
type WatchConfig struct {
	Observe       ObserveConfig
	Thresholds    Thresholds
	Sample, Every time.Duration // profile for so long, so often
	Reporter      ProgressReporter
	// Raise is given the evidence for some alerts, which the run lists.
	Raise func(*store.Run)
}

// Watch samples each process until ctx ends. It fails only if one can't be seen
// at the start.
func Watch(ctx context.Context, v WatchConfig) error {
	subjects, err := v.Observe.subjects(ctx)
	if err != nil {
		return err
	}
	v.Reporter.Say(fmt.Sprintf("Watching %s: a CPU profile for %s of every %s, a duty of %s.",
		nameAll(subjects), v.Sample, v.Every, stats.FormatShare(v.Sample.Seconds()/v.Every.Seconds())))
	v.Reporter.Say(fmt.Sprintf("Alerting on one function above %s of the CPU, the collector above %s, or more than %s goroutines.",
		stats.FormatShare(v.Thresholds.FunctionShare), stats.FormatShare(v.Thresholds.GCShare), stats.FormatNumber(float64(v.Thresholds.Goroutines))))
	var watched []*watchedProcess
	for _, subject := range subjects {
		watched = append(watched, &watchedProcess{
			subject:   subject,
			alarm:     newAlarm(v.Thresholds),
			restarted: subject.Remember(ctx),
		})
	}
	// The clock starts after each round, so that a slow round can't raise the duty.
	for {
		for _, w := range watched {
			w.sample(ctx, v)
		}
		select {
		case <-time.After(v.Every - v.Sample):
		case <-ctx.Done():
			return nil
		}
	}
}

type watchedProcess struct {
	subject   collect.Subject
	alarm     *alarm
	restarted func(context.Context) bool
	trouble   string // what was last said to be wrong
}

func (w *watchedProcess) sample(ctx context.Context, v WatchConfig) {
	o, files, err := collect.Peek(ctx, w.subject.Pprof, v.Sample)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		w.report(v.Reporter, "can't be sampled, and will be tried again: "+err.Error())
		return
	case o.CPU == nil:
		w.report(v.Reporter, "gave no CPU profile, as when another profiler is using it; this sample is left out")
		return
	}
	w.report(v.Reporter, "")
	if w.restarted(ctx) {
		v.Reporter.Say(fmt.Sprintf("%s has restarted.", w.subject))
		w.restarted = w.subject.Remember(ctx)
	}
	alerts := w.alarm.check(diagnose.VitalsOf(o), time.Now())
	if len(alerts) == 0 {
		return
	}
	run := examineLive(ctx, "watch", v.Observe, []collect.Subject{w.subject}, profileWindow, false)
	// The trouble may have passed by then, so the sample that showed it is kept too.
	for name, data := range files {
		run.Files["alert-"+name] = data
	}
	run.Alerts = alerts
	v.Raise(run)
}

// report says what is wrong once, and when it is over.
func (w *watchedProcess) report(reporter ProgressReporter, trouble string) {
	switch {
	case trouble != "" && w.trouble == "":
		reporter.Say(fmt.Sprintf("%s %s.", w.subject, trouble))
	case trouble == "" && w.trouble != "":
		reporter.Say(fmt.Sprintf("%s is being sampled again.", w.subject))
	}
	w.trouble = trouble
}
