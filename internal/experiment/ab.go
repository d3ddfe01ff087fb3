package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Variant is one side of a comparison.
type Variant struct {
	Setup Setup
	// Revision of Launch.Build; empty for the files as they are.
	Revision string
}

// Comparison is the settings of ab. A zero field takes its default.
type Comparison struct {
	Trials Trials
	// MaxPairs and Budget bound the trials, which stop sooner if the answer is known. If only MaxPairs is given, there
	// is no bound on their time.
	MaxPairs int
	Budget   time.Duration
	Margin   float64
	Gates    []Gate
}

// The defaults of a Comparison.
const (
	DefaultMaxPairs         = 40
	DefaultComparisonBudget = 10 * time.Minute
	DefaultMargin           = 0.05
)

// MinMaxPairs is the lowest bound on the pairs at which the rank test can show a difference.
const MinMaxPairs = 8

func (c Comparison) withDefaults() Comparison {
	c.Trials = c.Trials.withDefaults()
	if c.MaxPairs == 0 {
		c.MaxPairs = DefaultMaxPairs
		c.Budget = cmp.Or(c.Budget, DefaultComparisonBudget)
	}
	c.Margin = cmp.Or(c.Margin, DefaultMargin)
	return c
}

// needs reports whether a metric is the goal, or that of a gate.
func (c Comparison) needs(metric store.Metric) bool {
	return c.Trials.Goal == metric || slices.ContainsFunc(c.Gates, func(g Gate) bool { return g.Metric == metric })
}

// comparer runs one comparison.
type comparer struct {
	settings Comparison
	log      *Log
	// open makes a side, with the given SLO if that is not nil.
	open func(ctx context.Context, side int, slo stats.SLO) (*side, error)

	sides    []*side
	plan     trialPlan
	givenSLO bool
	// pilots has each side's first trials, which don't count. A's ran before B had ever started.
	pilots [2][]*trialResult
}

// Compare runs interleaved trials of two variants, and judges b. It returns an error only if no trial could be run.
func Compare(ctx context.Context, a, b Variant, settings Comparison) (*store.Run, error) {
	variants := [2]Variant{a, b}
	var revisions [2]*target.Revision
	for i, v := range variants {
		if v.Revision == "" {
			continue
		}
		main, err := target.FindPackage(ctx, v.Setup.Launch.Build)
		if err != nil {
			return nil, err
		}
		revisions[i], err = target.Export(ctx, main.Dir, v.Revision)
		if err != nil {
			return nil, InputError{fmt.Errorf("%s: %w", sideNames[i], err)}
		}
		defer revisions[i].Remove()
	}
	c := newComparer(newLog("ab", targetOf(b.Setup.Script), b.Setup.Reporter), settings)
	c.givenSLO = len(a.Setup.SLO)+len(a.Setup.Script.SLO) > 0
	c.log.run.AB.A, c.log.run.AB.B = describeVariant(a, revisions[0]), describeVariant(b, revisions[1])
	c.open = func(ctx context.Context, i int, slo stats.SLO) (*side, error) {
		setup, revision := variants[i].Setup, revisions[i]
		if slo != nil {
			setup.SLO = slo
		}
		if revision != nil {
			setup.Launch.From = revision.Package
		}
		c.log.say("%s is %s", sideNames[i], describeVariant(variants[i], revision))
		opened, err := openSide(ctx, c.log, setup, c.settings.Trials, sideNames[i])
		if err == nil && revision != nil {
			c.log.run.Provenance.Commit, c.log.run.Provenance.Dirty = revision.Commit, false
		}
		return opened, err
	}
	return c.run(ctx)
}

func newComparer(log *Log, settings Comparison) *comparer {
	c := &comparer{settings: settings.withDefaults(), log: log}
	trials := c.settings.Trials
	c.plan = trialPlan{rate: trials.Rate, capacity: trials.Rate == 0 || c.settings.needs(store.MetricCapacity)}
	c.plan.brief = trials.Rate == 0 && trials.Goal == store.MetricCapacity &&
		!slices.ContainsFunc(c.settings.Gates, func(g Gate) bool { return g.Metric != store.MetricCapacity })
	log.run.AB = &store.AB{Verdict: store.Undecided, Margin: c.settings.Margin, Experiment: newExperiment(trials.Goal)}
	return c
}

func newExperiment(goal store.Metric) store.Experiment {
	return store.Experiment{Goal: goal, Alpha: Alpha, Changes: []store.Change{}, Pairs: []store.Pair{}}
}

// describeVariant names it without its secrets. revision may be nil.
func describeVariant(v Variant, revision *target.Revision) string {
	launch := v.Setup.Launch
	switch {
	case revision != nil:
		return fmt.Sprintf("%s (%.7s)", v.Revision, revision.Commit)
	case launch.Build != "":
		return "the working tree"
	case len(launch.Args) == 0:
		return v.Setup.Script.Shown
	}
	var words []string
	secrets := v.Setup.secrets()
	for _, word := range slices.Concat(secrets.Arguments(launch.Env), secrets.Arguments(launch.Args)) {
		words = append(words, shell.Quote(word))
	}
	return strings.Join(words, " ")
}

func (c *comparer) run(ctx context.Context) (*store.Run, error) {
	defer func() {
		for _, s := range slices.Backward(c.sides) {
			s.session.finish(ctx)
		}
	}()
	var slo stats.SLO
	for i, name := range sideNames {
		opened, err := c.open(ctx, i, slo)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		c.sides = append(c.sides, opened)
		if err := c.runFirstTrials(ctx, i); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if c.log.stop != "" {
			return c.log.run, nil
		}
		slo = opened.session.setup.SLO
	}
	c.compare(ctx)
	return c.log.run, nil
}

// runFirstTrials runs a side's first trials. A gets two, so that a cold cache is not taken for its usual state.
func (c *comparer) runFirstTrials(ctx context.Context, i int) error {
	s := c.sides[i]
	defer c.blame(ctx, i)
	defer s.rest()
	if !s.session.preflight(ctx, loginsWithin) {
		return nil
	}
	if i == 0 {
		s.session.settleSLO()
		c.log.run.AB.Objective = s.session.objective().String()
	}
	if err := s.checkMeasurable(ctx, c.settings.needs); err != nil {
		return err
	}
	for len(c.pilots[i]) < 2-i && !s.session.stopped(ctx) {
		c.pilots[i] = append(c.pilots[i], s.measure(ctx, "a first look at "+sideNames[i], c.plan))
	}
	s.session.stopped(ctx)
	return nil
}

// blame names the side, if its turn ended the run.
func (c *comparer) blame(ctx context.Context, i int) {
	if c.log.stop != "" && ctx.Err() == nil {
		c.log.warn(store.EarlyStop, "it was %s's turn when the run ended", sideNames[i])
	}
}

func (c *comparer) checkpoint(stopped store.StopReason) {
	saveCheckpoint(*c.log.run, stopped, c.sides[0].session, c.sides[1].session)
}

func (c *comparer) compare(ctx context.Context) {
	ab, settings := c.log.run.AB, c.settings
	slower := lowestCapacity(c.pilots[0][1], c.pilots[1][0])
	c.plan.rate = cmp.Or(settings.Trials.Rate, search.Round(slower/2))
	ab.Rate = c.plan.rate
	c.log.say("Plan: pairs of trials until the answer is known, and at most %d. The verdict is on %s; latency and costs are taken at %s.",
		settings.MaxPairs, ab.Goal, c.log.perSecond(ab.Rate))
	c.log.run.SetLoad(c.pilots[1][0].result)

	p := &pairing{log: c.log, names: sideNames, experiment: &ab.Experiment, maxPairs: settings.MaxPairs}
	if settings.Budget > 0 {
		p.deadline = c.log.run.Started.Add(settings.Budget)
	}
	p.try = func(i int, title string) *trialResult {
		defer c.blame(ctx, i)
		return c.sides[i].trial(ctx, sideNames[i], title, c.plan)
	}
	p.isSettled = func(alpha float64) bool { return c.isSettled(p, alpha) }
	p.afterPair = func() { c.checkpoint(store.Unfinished) }
	finished := p.run()
	if trials := p.trials[1]; len(trials) > 0 {
		c.log.run.SetLoad(trials[len(trials)-1].result)
	}
	sound := p.warnOfDoubts()
	// Whoever stops the trials may have looked at them first, so they get no verdict.
	if !finished {
		return
	}
	if sound {
		ab.Verdict = verdictOn(&ab.Experiment, settings.Margin)
	}
	c.recordBaselineChange(p.trials[0])
	c.judgeSLO(p.trials[1])
	recordGates(c.log, settings.Gates, p.alpha)
	c.checkpoint("")
	if slices.ContainsFunc(ab.Changes, func(c store.Change) bool { return c.Significant }) {
		attributeChange(ctx, c.sides, cmp.Or(settings.Trials.Rate, search.Round(0.7*slower)))
	}
}

// isSettled reports whether more pairs would not change the outcome.
func (c *comparer) isSettled(p *pairing, alpha float64) bool {
	if _, changed := c.baselineChange(p.trials[0]); changed || p.isBeyondCeiling() {
		return true
	}
	if len(c.settings.Gates) > 0 {
		return areGatesSettled(c.settings.Gates, p.experiment.Pairs, alpha)
	}
	return verdictOn(p.experiment, c.settings.Margin) != store.Undecided
}

// baselineChange compares A's trials with its pilots. It reports a change if every trial is far from both pilots, on
// the side where B's pilot is. A machine that became slower or faster would seldom do so just as B first started.
func (c *comparer) baselineChange(trials []*trialResult) (description string, changed bool) {
	metric := c.settings.Trials.Goal
	if c.plan.capacity {
		metric = store.MetricCapacity
	}
	figures := func(trials []*trialResult) (values []float64) {
		for _, t := range trials {
			values = append(values, t.Figures[metric])
		}
		return values
	}
	before, after := figures(c.pilots[0]), figures(trials)
	from, to := metric.Format(stats.Median(before)), metric.Format(stats.Median(after))
	return fmt.Sprintf("%s went from %s to %s", metric, from, to), hasShifted(before, after, figures(c.pilots[1]))
}

// hasShifted reports whether all of A's later values, and B's, lie to one side of A's earlier values. The gap must be
// 30% at least, and wider than the range of A's later values, since a noisy metric often leaves such a gap by chance.
func hasShifted(before, after, ofB []float64) bool {
	if len(after) == 0 {
		return false
	}
	gap := 1.3
	if lowest := slices.Min(after); lowest > 0 {
		gap = max(gap, slices.Max(after)/lowest)
	}
	later := slices.Concat(after, ofB)
	rose := slices.Min(later) > gap*slices.Max(before)
	fell := gap*slices.Max(later) < slices.Min(before)
	return rose || fell
}

func (c *comparer) recordBaselineChange(trials []*trialResult) {
	description, changed := c.baselineChange(trials)
	if !changed {
		return
	}
	ab := c.log.run.AB
	ab.BaselineChanged = true
	if ab.Verdict == store.Same {
		ab.Verdict = store.Undecided
	}
	c.log.warn(store.Doubt, "A's %s once B had started, so B may have changed what they share, as a migration does. "+
		"Restore each side's own state with --before-trial, which finds A or B in $%s", description, SideVariable)
}

// judgeSLO keeps a B that is broken from passing because A is too.
func (c *comparer) judgeSLO(trials []*trialResult) {
	missed := func(t *trialResult) string {
		capacity, measured := t.Figures[store.MetricCapacity]
		switch {
		case measured && capacity == 0:
			return "it holds no rate"
		case c.givenSLO && c.settings.Trials.Rate > 0:
			return cmp.Or(t.Spoiled, t.missed)
		}
		return t.Spoiled
	}
	if t := majority(trials, func(t *trialResult) bool { return missed(t) != "" }); t != nil {
		c.log.run.SLO = &store.SLO{Objective: c.log.run.AB.Objective, Derived: !c.givenSLO, Missed: missed(t)}
	}
}
