package experiment

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/source"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// examination is a run's record, and the part of it that comes from looking
// inside the service. It sends no load.
type examination struct {
	run      *store.Run
	subjects []collect.Subject
	sources  source.Finder
}

func newExamination(command string, target store.Target, sight Sight) examination {
	started := time.Now()
	run := &store.Run{
		Format: store.Format, ID: store.NewID(started), Command: command, Started: started.UTC().Truncate(time.Millisecond), Unit: "requests", Target: target,
		LimitedBy: load.ByNothing, Findings: []diagnose.Finding{}, Notes: []string{}, Warnings: []string{}, Files: map[string][]byte{},
	}
	run.SetLoad(new(load.Result))
	return examination{run: run, sources: source.Finder{Roots: sight.Src}}
}

func (e *examination) perSecond(rate float64) string {
	return stats.FormatNumber(rate) + " " + e.run.RateUnit()
}

func (e *examination) warn(text string) {
	if !slices.Contains(e.run.Warnings, text) {
		e.run.Warnings = append(e.run.Warnings, text)
	}
}

func (e *examination) note(text string) {
	if !slices.Contains(e.run.Notes, text) {
		e.run.Notes = append(e.run.Notes, text)
	}
}

// recordings has one for each subject, or is nil.
type recordings []*collect.Recording

// each does something to all the recordings at once.
func (all recordings) each(do func(int, *collect.Recording)) {
	var doing sync.WaitGroup
	for i, r := range all {
		doing.Go(func() { do(i, r) })
	}
	doing.Wait()
}

// The steps that a run keeps recordings of.
const (
	healthyStep, loadedStep = "healthy", "loaded"
	sideAStep               = "a" // of ab, whose loaded step is B's
)

// filePrefix goes before the names of the files of the i-th subject's recording.
func filePrefix(step string, i int) string {
	if i == 0 {
		return step + "-"
	}
	return fmt.Sprintf("%s-%d-", step, i+1)
}

// observation parses the i-th recording, if there is one, and keeps its files in the run.
func (e *examination) observation(ctx context.Context, step string, all recordings, i int) *evidence.Observation {
	if i >= len(all) {
		return nil
	}
	for name, data := range all[i].Files() {
		e.run.Files[filePrefix(step, i)+name] = data
	}
	o, warnings := all[i].Observation(ctx)
	for _, warning := range warnings {
		if len(all) > 1 {
			warning = o.Name + ": " + warning
		}
		e.warn(warning)
	}
	return o
}

// diagnose adds a diagnosis to the run, and returns the first process as it was
// under load. healthy may be nil.
func (e *examination) diagnose(ctx context.Context, healthy, loaded recordings, strained bool) *evidence.Observation {
	var inputs []diagnose.Input
	for i := range max(len(healthy), len(loaded)) {
		inputs = append(inputs, diagnose.Input{
			Healthy:    e.observation(ctx, healthyStep, healthy, i),
			Loaded:     e.observation(ctx, loadedStep, loaded, i),
			Overloaded: strained,
			Source:     &e.sources,
		})
	}
	if len(loaded) == 0 || ctx.Err() != nil {
		return nil
	}
	run, first := e.run, inputs[0].Loaded
	e.sources.Calls = first.Callees()
	d := diagnose.Several(inputs)
	run.Resources, run.Databases = d.Resources, d.Databases
	run.Strained, run.Process, run.Pools, run.Guards = strained, first.Process, first.Pools, first.Guards
	run.Findings, run.Budget, run.Unchecked = append(run.Findings, d.Findings...), d.Budget, d.Unchecked
	if m := first.Memory; m != nil && m.ConnectionBytes > 0 {
		run.ConnectionMemory = &store.ConnectionMemory{Open: m.Connections, BytesEach: m.ConnectionBytes}
	}
	for _, warning := range d.Warnings {
		e.warn(warning)
	}
	run.Notes = append(run.Notes, d.Notes...)
	e.addSource(ctx)
	return first
}
