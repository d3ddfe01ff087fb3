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
// seconds. strained is the user's word that it is too slow now.
func Diagnose(ctx context.Context, sight Sight, window time.Duration, strained bool, audience Audience) (*store.Run, error) {
	subjects, err := sight.subjects(ctx)
	if err != nil {
		return nil, err
	}
	defer sight.closeDatabases()
	leftovers, err := sight.connectDatabases(ctx)
	if err != nil {
		return nil, err
	}
	audience.Say(fmt.Sprintf("Profiling %s for %s, and sending no load.", nameAll(subjects), window))
	run := examineLive(ctx, "diagnose", sight, subjects, window, strained)
	run.Warnings = append(run.Warnings, leftovers...)
	return run, usable(run)
}

func nameAll(subjects []collect.Subject) string {
	var names []string
	for _, s := range subjects {
		names = append(names, s.String())
	}
	return strings.Join(names, ", ")
}

func examineLive(ctx context.Context, command string, sight Sight, subjects []collect.Subject, window time.Duration, strained bool) *store.Run {
	e := newExamination(command, store.Target{Observed: nameAll(subjects)}, sight)
	all := make(recordings, len(subjects))
	all.each(func(i int, _ *collect.Recording) { all[i] = subjects[i].Record(ctx, window) })
	run := e.conclude(ctx, nil, all, strained)
	secrets := new(redact.Secrets)
	secrets.AddEnvironment(os.Environ())
	sight.addSecrets(secrets)
	e.scrub(secrets)
	return run
}

// conclude is diagnose for a run that has no load to show.
func (e *examination) conclude(ctx context.Context, healthy, loaded recordings, strained bool) *store.Run {
	if ctx.Err() != nil {
		e.run.Stopped = store.Interrupted
	}
	// What had been fetched by an interruption is worth reading.
	o := e.diagnose(context.WithoutCancel(ctx), healthy, loaded, strained)
	if o.CPU != nil || o.Activity != nil || o.Live != nil || o.Process != nil || o.Memory != nil || o.Pools != nil {
		e.run.Vitals = diagnose.VitalsOf(o)
	}
	return e.run
}

// usable fails if nothing at all could be seen, so that this doesn't pass for health.
func usable(run *store.Run) error {
	if run.Vitals == nil && run.Databases == nil && run.Stopped == "" {
		return errors.New("there is nothing to diagnose; " + strings.ReplaceAll(strings.Join(run.Warnings, "; "), "the diagnosis is partial: ", ""))
	}
	return nil
}

// DiagnoseFiles diagnoses profiles and a trace that the user saved.
func DiagnoseFiles(ctx context.Context, paths, src []string, strained bool) (*store.Run, error) {
	recording, err := collect.FromFiles(paths)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	e := newExamination("diagnose", store.Target{Observed: strings.Join(names, ", ")}, Sight{Src: src})
	return e.run, usable(e.conclude(ctx, nil, recordings{recording}, strained))
}

// DiagnoseRun diagnoses the recordings of the stored run in dir afresh.
func DiagnoseRun(ctx context.Context, dir string, src []string, strained bool) (*store.Run, error) {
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
		return nil, fmt.Errorf("%s has no profiles: its target was not observed, or there was no room to keep them", dir)
	}
	e := newExamination("diagnose", store.Target{Observed: "run " + stored.ID}, Sight{Src: src})
	return e.run, usable(e.conclude(ctx, healthy, loaded, strained || stored.Strained))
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
