package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/store"
)

// Diagnose looks at a service under its own traffic for window, in whole
// seconds. strained is the user's word that it is too slow now.
func Diagnose(ctx context.Context, sight Sight, window time.Duration, strained bool, audience Audience) (*store.Run, error) {
	subjects, err := sight.subjects(ctx)
	if err != nil {
		return nil, err
	}
	audience.Say(fmt.Sprintf("Profiling %s for %s, and sending no load.", nameAll(subjects), window))
	run := examineLive(ctx, "diagnose", sight, subjects, window, strained)
	return run, ctx.Err()
}

func nameAll(subjects []observe.Subject) string {
	var names []string
	for _, s := range subjects {
		names = append(names, s.String())
	}
	return strings.Join(names, ", ")
}

func examineLive(ctx context.Context, command string, sight Sight, subjects []observe.Subject, window time.Duration, strained bool) *store.Run {
	e := newExamination(command, store.Target{Observed: nameAll(subjects)}, sight)
	all := make(recordings, len(subjects))
	all.each(func(i int, _ *observe.Recording) { all[i] = subjects[i].Record(ctx, window) })
	return e.conclude(ctx, nil, all, strained)
}

// conclude is diagnose for a run that has no load to show.
func (e *examination) conclude(ctx context.Context, healthy, loaded recordings, strained bool) *store.Run {
	if o := e.diagnose(ctx, healthy, loaded, strained); o != nil {
		e.run.Vitals = diagnose.VitalsOf(o)
	}
	return e.run
}

// DiagnoseFiles diagnoses profiles and a trace that the user saved.
func DiagnoseFiles(ctx context.Context, paths, src []string, strained bool) (*store.Run, error) {
	recording, err := observe.FromFiles(paths)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	e := newExamination("diagnose", store.Target{Observed: strings.Join(names, ", ")}, Sight{Src: src})
	return e.conclude(ctx, nil, recordings{recording}, strained), ctx.Err()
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
		return nil, fmt.Errorf("%s has no profiles: its target was not observed", dir)
	}
	e := newExamination("diagnose", store.Target{Observed: "run " + stored.ID}, Sight{Src: src})
	return e.conclude(ctx, healthy, loaded, strained || stored.Strained), ctx.Err()
}

func savedRecordings(dir, step string) (all recordings, err error) {
	for {
		recording, err := observe.Saved(dir, filePrefix(step, len(all)))
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, recording)
	}
}
