package experiment

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/source"
	"github.com/brunt-dev/brunt/internal/store"
)

// diagnoser turns recordings into a run's diagnosis. It sends no load.
type diagnoser struct {
	log     *Log
	sources source.Finder
}

// newDiagnoser looks for the service's source beneath roots.
func newDiagnoser(log *Log, roots []string) *diagnoser {
	return &diagnoser{log: log, sources: source.Finder{Roots: slices.Clone(roots)}}
}

func (d *diagnoser) addRoot(dir string) { d.sources.Roots = append(d.sources.Roots, dir) }

// aside returns a diagnoser with a scratch run of its own.
func (d *diagnoser) aside() *diagnoser {
	return newDiagnoser(newLog("", store.Target{}, d.log.reporter), d.sources.Roots)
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
func (d *diagnoser) observation(ctx context.Context, step string, all recordings, i int) *evidence.Observation {
	if i >= len(all) {
		return nil
	}
	for name, data := range all[i].Files() {
		d.log.run.Files[filePrefix(step, i)+name] = data
	}
	o, warnings := all[i].Observation(ctx)
	for _, warning := range warnings {
		if len(all) > 1 {
			warning = o.Name + ": " + warning
		}
		d.log.run.Warn(store.PartialDiagnosis, warning)
	}
	return o
}

// diagnose adds a diagnosis to the run, and returns the first process as it was under load. healthy may be nil.
func (d *diagnoser) diagnose(ctx context.Context, healthy, loaded recordings, overloaded bool) *evidence.Observation {
	var inputs []diagnose.Input
	for i := range max(len(healthy), len(loaded)) {
		inputs = append(inputs, diagnose.Input{
			Healthy:    d.observation(ctx, healthyStep, healthy, i),
			Loaded:     d.observation(ctx, loadedStep, loaded, i),
			Overloaded: overloaded,
			Source:     &d.sources,
		})
	}
	if len(loaded) == 0 || ctx.Err() != nil {
		return nil
	}
	run, first := d.log.run, inputs[0].Loaded
	d.sources.Calls = first.Callees()
	result := diagnose.Several(inputs)
	run.Overloaded = overloaded
	run.Findings = append(run.Findings, result.Findings...)
	run.Resources = result.Resources
	run.Databases = result.Databases
	run.Budget = result.Budget
	run.Unchecked = result.Unchecked
	run.Process, run.Pools, run.Guards = first.Process, first.Pools, first.Guards
	if m := first.Memory; m != nil && m.ConnectionBytes > 0 {
		run.ConnectionMemory = &store.ConnectionMemory{Open: m.Connections, BytesEach: m.ConnectionBytes}
	}
	for _, warning := range result.Warnings {
		run.Warn(store.PartialDiagnosis, warning)
	}
	run.Notes = append(run.Notes, result.Notes...)
	if overloaded {
		run.NoCause = result.NoCause
	}
	d.addSource(ctx)
	return first
}
