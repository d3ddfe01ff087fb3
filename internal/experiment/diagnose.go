package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/store"
)

// Diagnose looks at a service under its own traffic for window, in whole
// seconds. overloaded is the user's word that it is too slow now.
func Diagnose(
	ctx context.Context, config ObserveConfig, window time.Duration, overloaded bool, reporter ProgressReporter,
) (*store.Run, error) {
	subjects, err := config.subjects(ctx)
	if err != nil {
		return nil, err
	}
	defer config.closeDatabases()
	leftovers, err := config.connectDatabases(ctx)
	if err != nil {
		return nil, err
	}
	reporter.Say(fmt.Sprintf("Profiling %s for %s, and sending no load.", nameAll(subjects), window))
	run := examineLive(ctx, "diagnose", config, subjects, window, overloaded)
	for _, warning := range leftovers {
		run.Warn(store.ActionNeeded, warning)
	}
	return run, usable(run)
}

func nameAll(subjects []collect.Subject) string {
	var names []string
	for _, s := range subjects {
		names = append(names, s.String())
	}
	return strings.Join(names, ", ")
}

func examineLive(
	ctx context.Context, command string, config ObserveConfig,
	subjects []collect.Subject, window time.Duration, overloaded bool,
) *store.Run {
	d := newDiagnoser(newLog(command, store.Target{Observed: nameAll(subjects)}, nil), config.Src)
	all := make(recordings, len(subjects))
	all.each(func(i int, _ *collect.Recording) { all[i] = subjects[i].Record(ctx, window) })
	d.conclude(ctx, nil, all, overloaded)
	secrets := new(redact.Secrets)
	secrets.AddEnvironment(os.Environ())
	config.addSecrets(secrets)
	return d.log.finish(secrets)
}

// conclude is diagnose for a run that has no load to show.
func (d *diagnoser) conclude(ctx context.Context, healthy, loaded recordings, overloaded bool) *store.Run {
	if ctx.Err() != nil {
		d.log.stop = store.Interrupted
		d.log.run.Stopped = store.Interrupted
	}
	// What had been fetched by an interruption is worth reading.
	o := d.diagnose(context.WithoutCancel(ctx), healthy, loaded, overloaded)
	hasEvidence := o.CPU != nil || o.Activity != nil || o.Live != nil || o.Process != nil || o.Memory != nil ||
		o.Pools != nil
	if hasEvidence {
		d.log.run.Vitals = diagnose.VitalsOf(o)
	}
	return d.log.run
}

// usable fails if nothing at all could be seen, so that this doesn't pass for health.
func usable(run *store.Run) error {
	if run.Vitals == nil && run.Databases == nil && run.Stopped == "" {
		return errors.New("there is nothing to diagnose; " +
			strings.ReplaceAll(strings.Join(run.Warnings, "; "), "the diagnosis is partial: ", ""))
	}
	return nil
}

// DiagnoseFiles diagnoses profiles and a trace that the user saved.
func DiagnoseFiles(ctx context.Context, paths, src []string, overloaded bool) (*store.Run, error) {
	recording, err := collect.FromFiles(paths)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	d := newDiagnoser(newLog("diagnose", store.Target{Observed: strings.Join(names, ", ")}, nil), src)
	return d.log.run, usable(d.conclude(ctx, nil, recordings{recording}, overloaded))
}

// DiagnoseRun diagnoses the recordings of the stored run in dir afresh.
func DiagnoseRun(ctx context.Context, dir string, src []string, overloaded bool) (*store.Run, error) {
	stored, err := store.Load(dir)
	if err != nil {
		return nil, err
	}
	healthy, healthyErr := savedRecordings(dir, healthyStep)
	loaded, loadedErr := savedRecordings(dir, loadedStep)
	if err := errors.Join(healthyErr, loadedErr); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if loaded == nil {
		return nil, fmt.Errorf("%s has no profiles: its target was not observed, or there was no room to keep them",
			dir)
	}
	d := newDiagnoser(newLog("diagnose", store.Target{Observed: "run " + stored.ID}, nil), src)
	return d.log.run, usable(d.conclude(ctx, healthy, loaded, overloaded || stored.Overloaded))
}

func savedRecordings(dir, step string) (all recordings, err error) {
	for {
		recording, err := collect.Saved(dir, filePrefix(step, len(all)))
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, recording)
	}
}
