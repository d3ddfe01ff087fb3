package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Variant is one side of a comparison.
type Variant struct {
	Setup
	// Revision of Launch.Build; empty for the files as they are.
	Revision string
}

// Comparison is the settings of ab. A zero field takes its default.
type Comparison struct {
	Trials
	Pairs  int
	Margin float64
	Gates  []Gate
}

// The defaults of a Comparison.
const (
	DefaultPairs  = 20
	DefaultMargin = 0.05
)

// comparer runs one comparison.
type comparer struct {
	Comparison
	examination
	sides    [2]*side
	parts    parts
	givenSLO bool
}

// Compare runs interleaved trials of two variants, and judges b. It returns an
// error only if no trial could be run.
func Compare(ctx context.Context, a, b Variant, settings Comparison) (*store.Run, error) {
	settings.Trials = settings.withDefaults()
	settings.Pairs, settings.Margin = max(cmp.Or(settings.Pairs, DefaultPairs), fewestPairsFor(len(settings.Gates))), cmp.Or(settings.Margin, DefaultMargin)
	c := &comparer{Comparison: settings, givenSLO: len(a.SLO)+len(a.Script.SLO) > 0, examination: newExamination("ab", targetOf(b.Script), b.Sight)}
	c.parts = parts{rate: c.Rate, capacity: c.Rate == 0 || c.needs(store.MetricCapacity)}
	c.run.AB = &store.AB{Verdict: store.Undecided, Margin: c.Margin, Experiment: store.Experiment{Goal: c.Goal, Pairs: []store.Pair{}}}
	analyze(&c.run.AB.Experiment)

	var revisions [2]*target.Revision
	for i, v := range []Variant{a, b} {
		if v.Revision == "" {
			continue
		}
		main, err := target.FindPackage(ctx, v.Launch.Build)
		if err != nil {
			return nil, err
		}
		if revisions[i], err = target.Export(ctx, main.Dir, v.Revision); err != nil {
			return nil, InputError{fmt.Errorf("%s: %w", sideNames[i], err)}
		}
		defer revisions[i].Remove()
	}
	var pilots [2]*trialled
	for i, v := range []Variant{a, b} {
		if i > 0 {
			v.SLO = c.sides[0].SLO
		}
		err := c.open(ctx, i, v, revisions[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sideNames[i], err)
		}
		defer c.sides[i].finish(ctx)
		if pilots[i], err = c.pilot(ctx, i); err != nil || pilots[i] == nil {
			return c.run, err
		}
	}
	c.compare(ctx, pilots)
	return c.run, nil
}

var sideNames = [2]string{"A", "B"}

func (c *comparer) needs(metric store.Metric) bool {
	return c.Goal == metric || slices.ContainsFunc(c.Gates, func(g Gate) bool { return g.Metric == metric })
}

func (c *comparer) open(ctx context.Context, i int, v Variant, revision *target.Revision) (err error) {
	name, build := v.Script.Shown, v.Launch.Build
	switch {
	case revision != nil:
		name, v.Launch.From = fmt.Sprintf("%s (%.7s)", v.Revision, revision.Commit), revision.Package
	case build != "":
		name = "the working tree"
	case len(v.Launch.Args) > 0:
		var words []string
		secrets := v.secrets()
		for _, word := range slices.Concat(secrets.Arguments(v.Launch.Env), secrets.Arguments(v.Launch.Args)) {
			words = append(words, shell.Quote(word))
		}
		name = strings.Join(words, " ")
	}
	*[]*string{&c.run.AB.A, &c.run.AB.B}[i] = name
	v.Audience.Say(sideNames[i] + " is " + name)
	if c.sides[i], err = openSide(ctx, c.examination, v.Setup, c.Trials); err == nil && revision != nil {
		c.run.Provenance.Commit, c.run.Provenance.Dirty = revision.Commit, false
	}
	return err
}

// pilot is a first trial, which doesn't count. It returns nil if no more can follow.
func (c *comparer) pilot(ctx context.Context, i int) (*trialled, error) {
	s := c.sides[i]
	defer c.blame(ctx, i)
	defer s.rest()
	if !s.preflight(ctx) {
		return nil, nil
	}
	if i == 0 {
		s.settleSLO()
		c.run.AB.Objective = s.objective()
	}
	if err := s.canMeasure(ctx, c.needs); err != nil {
		return nil, fmt.Errorf("%s: %w", sideNames[i], err)
	}
	if t := s.measure(ctx, "a first look at "+sideNames[i], c.parts); !s.stopped(ctx) {
		return t, nil
	}
	return nil, nil
}

// blame names the side, if its turn ended the run.
func (c *comparer) blame(ctx context.Context, i int) {
	if c.run.Stopped != "" && ctx.Err() == nil {
		c.warn("it was " + sideNames[i] + "'s turn when the run ended")
	}
}

// canMeasure keeps a verdict from resting on a figure that will be missing.
func (s *side) canMeasure(ctx context.Context, needs func(store.Metric) bool) error {
	switch u := s.usage(ctx, true); {
	case (needs(store.MetricCPU) || needs(store.MetricMemory)) && u.RSSBytes == 0:
		return errors.New("the service's CPU and memory can't be seen; they need kit/probe, --metrics, or a service that brunt starts on Linux")
	case needs(store.MetricAlloc) && u.AllocatedBytes == 0:
		return errors.New("the service's allocation can't be seen; it needs --build, net/http/pprof or kit/probe")
	}
	return nil
}

func (c *comparer) compare(ctx context.Context, pilots [2]*trialled) {
	ab, audience := c.run.AB, c.sides[0].Audience
	slower := slowerOf(pilots[0], pilots[1])
	c.parts.rate = cmp.Or(c.Rate, roundRate(slower/2))
	ab.Rate = c.parts.rate
	audience.Say(fmt.Sprintf("Plan: %d pairs of trials, and no early stop. The verdict is on %s; latency and costs are taken at %s.", c.Pairs, c.Goal, c.perSecond(ab.Rate)))

	p := pairing{names: sideNames}
	c.run.SetLoad(pilots[1].result)
	whole := p.interleave(audience, c.Goal, c.Pairs, func(i int, title string) *trialled {
		defer c.blame(ctx, i)
		return c.sides[i].trial(ctx, title, c.parts)
	})
	if ab.Pairs = p.pairs(); len(p.b) > 0 {
		c.run.SetLoad(p.b[len(p.b)-1].result)
	}
	analyze(&ab.Experiment)
	// Whoever stops the trials may have looked at them first.
	sound := p.conclude(&c.examination, &ab.Experiment)
	if !whole {
		return
	} else if sound {
		ab.Verdict = verdictOn(&ab.Experiment, c.Margin)
	}
	c.judgeSLO(p.b)
	for _, g := range c.Gates {
		failed, doubt := g.judge(ab.Pairs, Alpha/float64(len(c.Gates)))
		if ab.Gates = append(ab.Gates, store.Gate{Condition: g.String(), Failed: failed}); doubt != "" {
			c.warn(fmt.Sprintf("--fail-on %s: %s", g, doubt))
		}
	}
	if slices.ContainsFunc(ab.Changes, func(c store.Change) bool { return c.Significant }) {
		c.attribute(ctx, cmp.Or(c.Rate, roundRate(0.7*slower)))
	}
}

// judgeSLO keeps a B that is broken from passing because A is too.
func (c *comparer) judgeSLO(trials []*trialled) {
	missed := func(t *trialled) string {
		switch capacity, measured := t.Figures[store.MetricCapacity]; {
		case measured && capacity == 0:
			return "it holds no rate"
		case c.givenSLO && c.Rate > 0:
			return cmp.Or(t.Spoiled, t.missed)
		}
		return t.Spoiled
	}
	if t := most(trials, func(t *trialled) bool { return missed(t) != "" }); t != nil {
		c.run.SLO = &store.SLO{Objective: c.run.AB.Objective, Derived: !c.givenSLO, Missed: missed(t)}
	}
}

// slowerOf is the lower capacity, or for a variant that holds none, a rate that it does answer at.
func slowerOf(trials ...*trialled) float64 {
	var rates []float64
	for _, t := range trials {
		rates = append(rates, cmp.Or(t.Figures[store.MetricCapacity], t.result.FlowRate(), 2))
	}
	return slices.Min(rates)
}

// attribute profiles each side once, at one rate, for the functions that differ.
func (c *comparer) attribute(ctx context.Context, rate float64) {
	var profiles [2]diagnose.Profiles
	for i, s := range c.sides {
		if len(s.subjects) == 0 || s.subjects[0].Pprof == nil {
			c.note("To see the functions that account for the difference, both sides need --build, net/http/pprof or kit/probe.")
			return
		}
		if err := s.ready(ctx); err != nil {
			s.fail(ctx, err)
			return
		}
		recorded := s.observeAt(ctx, sideNames[i], rate)
		if s.rest(); len(recorded) == 0 {
			return
		}
		profiles[i] = diagnose.ProfilesOf(s.observation(ctx, []string{sideAStep, loadedStep}[i], recorded, 0))
	}
	ab, a, b := c.run.AB, profiles[0], profiles[1]
	changed := func(metrics ...store.Metric) bool {
		return slices.ContainsFunc(ab.Changes, func(c store.Change) bool { return c.Significant && slices.Contains(metrics, c.Metric) })
	}
	cpu := cmp.Or(ab.ChangeOf(store.MetricCPU), new(store.Change))
	if changed(store.MetricCPU) || cpu.A == 0 && changed(store.MetricCapacity, store.MetricP50) {
		ab.Functions = diagnose.CPUDifferences(a, b, cpu.A, cpu.A*(1+cpu.Change))
	}
	if changed(store.MetricAlloc) {
		ab.Functions = append(ab.Functions, diagnose.AllocDifferences(a, b)...)
	}
	if latency := ab.ChangeOf(store.MetricP50); latency != nil && changed(store.MetricCapacity, store.MetricP50, store.MetricP99) {
		// A wait that is little of a request's time accounts for nothing.
		ab.Functions = append(ab.Functions, slices.DeleteFunc(diagnose.WaitingDifferences(a, b), func(d diagnose.Difference) bool {
			return max(d.A, d.B) < min(latency.A, latency.B)/4
		})...)
	}
}
