package experiment

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

// attributeChange profiles each side of a comparison once, at one rate, for the functions that differ. The verdict
// stands whatever goes wrong here.
func attributeChange(ctx context.Context, sides []*side, rate float64) {
	log := sides[0].session.log
	var profiles [2]diagnose.Profiles
	for i, s := range sides {
		if subjects := s.session.observer.Subjects(); len(subjects) == 0 || subjects[0].Pprof == nil {
			log.note("To see the functions that account for the difference, both sides need --build, net/http/pprof or kit/probe.")
			return
		}
		recorded := s.record(ctx, sideNames[i], rate)
		if log.stop != "" && log.stop != store.Interrupted {
			log.warn(store.PartialDiagnosis, "the functions that differ are not named, since %s could not be profiled (%s)", sideNames[i], log.resume())
			return
		}
		if len(recorded) == 0 {
			return
		}
		step := []string{sideAStep, loadedStep}[i]
		profiles[i] = diagnose.ProfilesOf(s.session.diagnoser.observation(ctx, step, recorded, 0))
	}
	log.run.AB.Functions = differingFunctions(log.run.AB, profiles[0], profiles[1])
}

// record prepares the service, and records a step at a rate.
func (s *side) record(ctx context.Context, name string, rate float64) recordings {
	defer s.rest()
	if err := s.prepare(ctx, name); err != nil {
		s.fail(ctx, err)
		return nil
	}
	s.session.logIn(ctx, loginsWithin)
	_, recorded := s.session.observeStep(ctx, name, rate, min(s.session.windowAt(rate), 5*time.Second), oneLook)
	return recorded
}

// differingFunctions lists those that account for the significant changes.
func differingFunctions(ab *store.AB, a, b diagnose.Profiles) (functions []diagnose.Difference) {
	changed := func(metrics ...store.Metric) bool {
		return slices.ContainsFunc(ab.Changes, func(c store.Change) bool {
			return c.Significant && slices.Contains(metrics, c.Metric)
		})
	}
	// A comparison that stops early may show a change in capacity before it can show the one in CPU that is behind it.
	cpu := cmp.Or(ab.ChangeOf(store.MetricCPU), new(store.Change))
	const largeChange = 0.2
	mayBeCPU := cpu.A == 0 || cpu.Change > largeChange || cpu.Change < -largeChange
	if changed(store.MetricCPU) || mayBeCPU && changed(store.MetricCapacity, store.MetricP50) {
		functions = diagnose.CPUDifferences(a, b, cpu.A, cpu.A*(1+cpu.Change))
	}
	if changed(store.MetricAlloc) {
		functions = append(functions, diagnose.AllocDifferences(a, b)...)
	}
	latency := ab.ChangeOf(store.MetricP50)
	speedChanged := changed(store.MetricCapacity, store.MetricP50, store.MetricP95, store.MetricP99)
	if latency != nil && speedChanged {
		// A wait that is little of a request's time accounts for nothing.
		isSmall := func(d diagnose.Difference) bool { return max(d.A, d.B) < min(latency.A, latency.B)/4 }
		functions = append(functions, slices.DeleteFunc(diagnose.WaitingDifferences(a, b), isSmall)...)
	}
	return functions
}
