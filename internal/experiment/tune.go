package experiment

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Tuning is the settings of tune. A zero field takes its default.
type Tuning struct {
	Trials    Trials
	Knobs     []Knob
	Budget    time.Duration // from when the service first answers
	MaxMemory int64
	// TryIndexes is leave to create and drop indexes in the databases that are observed.
	TryIndexes bool
	// FindFirst, if not nil, is a search for the baseline's capacity that comes before the budget, and gives the
	// diagnosis.
	FindFirst *Search
}

// DefaultBudget bounds a Tuning.
const DefaultBudget = 5 * time.Minute

const (
	// confirmingTrials is how many the search leaves time for, once it has something to confirm.
	confirmingTrials = 2 * (stats.FirstLook + 2)
	// diagnosisTime is about how long it takes to diagnose the service with some settings.
	diagnosisTime = 2 * (profileWindow + 3*time.Second)
)

func (t Tuning) withDefaults() Tuning {
	t.Budget = cmp.Or(t.Budget, DefaultBudget)
	t.Trials.Length = cmp.Or(t.Trials.Length, wholeTicks(max(t.Budget/600, 300*time.Millisecond)))
	t.Trials = t.Trials.withDefaults()
	return t
}

// tuner measures and diagnoses the baseline, has a racer search the settings, and confirms its answer.
type tuner struct {
	settings Tuning
	log      *Log
	side     *side
	applier  *applier
	trials   *candidateTrials
}

// Tune searches for settings that serve the goal, and confirms the best on fresh trials. It returns an error only if no
// trial could be run.
func Tune(ctx context.Context, setup Setup, settings Tuning) (*store.Run, error) {
	settings = settings.withDefaults()
	log := newLog("tune", targetOf(setup.Script), setup.Reporter)
	applier := newApplier(setup.Launch, settings.Knobs)
	setup.Launch = applier.baselineLaunch()
	if settings.TryIndexes {
		indexes, err := prepareIndexTrials(ctx, setup, log)
		if err != nil {
			return nil, err
		}
		applier.indexes = indexes
	}
	opened, err := openSide(ctx, log, setup, settings.Trials, sideNames[0])
	if err != nil {
		return nil, err
	}
	applier.attach(opened)
	defer applier.removeBuilds()
	err = newTuner(opened, applier, settings).tune(ctx)
	return opened.session.finish(ctx), err
}

func newTuner(s *side, applier *applier, settings Tuning) *tuner {
	trials := newCandidateTrials(s, applier, settings)
	return &tuner{settings: settings, log: s.session.log, side: s, applier: applier, trials: trials}
}

// prepareIndexTrials also drops what a killed run left.
func prepareIndexTrials(ctx context.Context, setup Setup, log *Log) (indexTrials, error) {
	if setup.NoObserve {
		return indexTrials{}, InputError{errors.New("--try-indexes takes its candidates from the diagnosis, which --no-observe turns off")}
	}
	indexes, err := newIndexTrials(setup.Observe.Databases)
	if err != nil {
		return indexes, err
	}
	defer setup.Observe.closeDatabases()
	notes, err := indexes.dropLeftovers(ctx)
	for _, note := range notes {
		log.say("%s", note)
		log.run.Note(note)
	}
	return indexes, err
}

func (t *tuner) tune(ctx context.Context) error {
	defer t.dropIndexes(ctx)
	session, goal := t.side.session, t.settings.Trials.Goal
	result := &store.Tune{
		Gain: 1, Indexes: []string{}, Settings: map[string]string{}, Shares: []store.Share{}, Tried: []store.Attempt{},
		Experiment: newExperiment(goal),
	}
	t.log.run.Tune = result
	base, err := discoverKnobs(ctx, t.applier, t.settings)
	if err != nil || !t.measureBaseline(ctx) {
		return err
	}
	result.Objective, result.Rate = session.objective().String(), t.trials.plan.rate
	base.findings, base.usage = t.log.run.Findings, t.trials.baseline.usage
	knobs := append(t.indexKnobs(), base.knobs()...)
	if t.applier.plain != nil {
		knobs = append(knobs, t.guidedKnob(ctx))
	}
	var names []string
	for _, k := range knobs {
		names = append(names, k.name)
	}
	t.log.say("Plan: for %s, try %s; then confirm the best on fresh trials. %s.",
		goal, strings.Join(names, ", "), t.trials.describeTimeLeft())

	r := t.race(ctx, knobs)
	shares := t.prune(ctx, r)
	t.recordAttempts(r)
	for len(r.best) > 0 && !session.stopped(ctx) {
		unfit := t.confirm(ctx, r.best, shares, knobs)
		if unfit == "" {
			break
		}
		// The settings that won earlier may still be sound.
		r.dropLatest(unfit)
		t.recordAttempts(r)
		shares = nil
	}
	const farApart = 1.3
	found, tried := t.log.run.Capacity, result.ChangeOf(store.MetricCapacity)
	if found != nil && tried != nil && max(found.Rate, tried.A) > farApart*min(found.Rate, tried.A) {
		t.log.warn(store.Doubt, "the baseline's capacity in the trials is far from the search's, so this machine's speed varies: "+
			"trust the paired change, and neither figure alone")
	}
	return nil
}

// race searches the knobs, and leaves time to confirm what it finds.
func (t *tuner) race(ctx context.Context, knobs []knob) *racer {
	r := new(racer)
	r.try = func(c choice) (score, bool) {
		reserved := 0
		if len(r.best) > 1 {
			reserved = trialsToConfirm(r) + trialsToPrune(len(r.best))
		} else if len(r.best) > 0 || r.hasLeader {
			reserved = trialsToConfirm(r)
		}
		return t.trials.score(ctx, c, reserved)
	}
	r.search(knobs)
	t.log.run.Tune.Searched = !r.outOfTime
	if r.outOfTime && !t.side.session.stopped(ctx) {
		t.log.warn(store.Doubt, "--budget ran out before all settings were tried; raise it")
	}
	return r
}

// prune has the racer leave out the winners that add nothing, and tells the user which those were.
func (t *tuner) prune(ctx context.Context, r *racer) []store.Share {
	r.try = func(c choice) (score, bool) { return t.trials.score(ctx, c, trialsToConfirm(r)) }
	r.outOfTime = false
	shares := r.prune()
	if len(r.unproved) == 0 || t.side.session.stopped(ctx) {
		return shares
	}
	note := "Left out, because no gain of its own was proved: " + t.applier.shown(r.unproved.String()) + "."
	if r.outOfTime {
		note += " A larger --budget would allow more trials of it."
	}
	t.log.note("%s", note)
	return shares
}

// trialsToConfirm is how many confirming trials to leave time for. An optional trial must leave twice the usual time,
// because confirming a noisy gain may take more pairs.
func trialsToConfirm(r *racer) int {
	if r.isRefining {
		return 2 * confirmingTrials
	}
	return confirmingTrials
}

// recordAttempts puts all that the search has tried in the run, without secrets.
func (t *tuner) recordAttempts(r *racer) {
	attempts := []store.Attempt{}
	for _, attempt := range r.tried {
		attempt.Settings = t.applier.shown(attempt.Settings)
		attempt.Dropped = t.applier.shown(attempt.Dropped)
		attempts = append(attempts, attempt)
	}
	t.log.run.Tune.Tried = attempts
}

// measureBaseline also diagnoses it, and reports whether to go on.
func (t *tuner) measureBaseline(ctx context.Context) bool {
	session, settings := t.side.session, t.settings
	if settings.FindFirst != nil {
		session.keepDetails()
		findCapacity(ctx, session, *settings.FindFirst)
		session.readings, session.setups = nil, nil
		t.trials.deadline = time.Now().Add(settings.Budget)
	} else if session.preflight(ctx, min(loginsWithin, settings.Budget/10)) {
		session.settleSLO()
	}
	if session.stopped(ctx) || !t.trials.measureBaseline(ctx) {
		return false
	}
	baseline := t.trials.baseline
	if memory := baseline.Figures[store.MetricMemory]; settings.MaxMemory > 0 && memory > float64(settings.MaxMemory) {
		t.log.warn(store.Doubt, "the baseline already takes %s, which is over --max-memory", stats.FormatBytes(memory))
	}
	if settings.FindFirst == nil {
		t.log.run.SetLoad(baseline.result)
		t.diagnose(ctx, session.diagnoser, baseline)
	}
	if findings := t.log.run.Findings; len(findings) > 0 {
		t.log.say("Suspected: %s", findings[0].Summary)
	}
	return !session.stopped(ctx)
}

// diagnose observes the service, which is running, at rates that follow from a trial of it.
func (t *tuner) diagnose(ctx context.Context, d *diagnoser, like *trialResult) {
	session := t.side.session
	if !session.isObserved() {
		return
	}
	if t.settings.Trials.Goal != store.MetricCapacity {
		rate := t.trials.plan.rate
		result, loaded := session.observeStep(ctx, "a step", rate, session.windowAt(rate), oneLook)
		missedSLO := !session.stopped(ctx) && session.objective().missed(result) != ""
		d.diagnose(ctx, nil, loaded, missedSLO && session.caughtFailure(result, loaded))
		return
	}
	capacity := lowestCapacity(like)
	half := search.Round(capacity / 2)
	_, healthy := session.observeStep(ctx, "a healthy step", half, session.windowAt(half), oneLook)
	loaded, overloaded := t.observeBeyond(ctx, capacity)
	d.diagnose(ctx, healthy, loaded, overloaded && !like.atCeiling)
	session.recover(ctx, 0, recoverWithin)
}

// observeBeyond records the service above a trial's capacity. That is below the peak by an amount that varies, so the
// rate is raised until a queue forms. It reports whether the service failed while it was traced.
func (t *tuner) observeBeyond(ctx context.Context, capacity float64) (loaded recordings, overloaded bool) {
	// The last multiple is for a trial that was measured while the machine was far busier than it is now.
	multiples := []float64{1.3, 1.55, 1.9, 3}
	session := t.side.session
	for i := 0; ; i++ {
		rate := min(search.Round(multiples[i]*capacity), session.maxRate)
		result, loaded := session.observeStep(ctx, "a saturated step", rate, session.windowAt(rate), oneLook)
		if session.stopped(ctx) || result.BacklogGrew() {
			return loaded, true
		}
		isLast := i == len(multiples)-1 || rate == session.maxRate || t.trials.timeAfter(0) < diagnosisTime/2
		if isLast {
			return loaded, session.objective().missed(result) != "" && session.caughtFailure(result, loaded)
		}
	}
}

// indexKnobs is empty if the diagnosis has no index to try.
func (t *tuner) indexKnobs() []knob {
	if !t.settings.TryIndexes {
		return nil
	}
	k, lines := t.applier.indexes.plan(t.log.run.Databases)
	if k.options == nil {
		t.log.note("No statement lacks an index that brunt could find, so none was tried.")
		return nil
	}
	for _, line := range lines {
		t.log.say("%s", line)
	}
	return []knob{k}
}

// dropIndexes first stops a service of ours, whose open transactions would hold that up.
func (t *tuner) dropIndexes(ctx context.Context) {
	if !t.settings.TryIndexes {
		return
	}
	// A crash must be noticed before the service is stopped.
	t.side.session.stopped(ctx)
	t.side.rest()
	for _, warning := range t.applier.indexes.dropAll(ctx) {
		t.log.run.Warn(store.ActionNeeded, warning)
	}
}

const guidedProfile = "default.pgo"

func (t *tuner) baselineProfile() []byte {
	return t.log.run.Files[filePrefix(loadedStep, 0)+"cpu.pprof"]
}

// guidedKnob is a build with the baseline's own CPU profile.
func (t *tuner) guidedKnob(ctx context.Context) knob {
	guided := option{{Name: "PGO", Value: guidedProfile, Way: store.ByBuild}}
	return knob{name: "PGO", options: []option{guided}, prepare: func() bool { return t.buildGuided(ctx) }}
}

func (t *tuner) buildGuided(ctx context.Context) bool {
	const fewCores, trialsForIt = 0.25, 2 * maxRounds
	process := t.log.run.Process
	isIdle := process != nil && process.Cores < fewCores && t.settings.Trials.Goal != store.MetricCPU
	if t.baselineProfile() == nil || isIdle {
		t.log.note("Profile-guided optimization was not tried: the service spends too little time on the CPU.")
		return false
	}
	t.log.say("Building with the baseline's CPU profile, which compiles every package anew.")
	building, cancel := context.WithTimeout(ctx, t.trials.timeAfter(confirmingTrials+trialsForIt)-diagnosisTime)
	defer cancel()
	built, err := target.BuildGuided(building, t.applier.template.Build, t.baselineProfile())
	t.applier.guided = built
	if building.Err() != nil {
		t.log.note("Profile-guided optimization was not tried: its build did not fit in --budget.")
	} else if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		t.log.warn(store.Doubt, "profile-guided optimization was not tried: %s", cause)
	}
	return err == nil
}
