package experiment

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// Tuning is the settings of tune. A zero field takes its default.
type Tuning struct {
	Trials
	Knobs     []Knob
	Budget    time.Duration // from when the service first answers
	MaxMemory int64
	// TryIndexes is leave to create and drop indexes in the databases that are observed.
	TryIndexes bool
	// FindFirst, if not nil, is a search for the baseline's capacity that comes
	// before the budget, and gives the diagnosis.
	FindFirst *Search
}

// DefaultBudget bounds a Tuning.
const DefaultBudget = 5 * time.Minute

// tuner runs the trials that a racer asks for, and confirms its answer.
type tuner struct {
	*side
	Tuning
	template      Launch            // with its placeholders
	placeholders  map[string]string // the baseline's
	plain, guided *target.Built
	parts         parts
	baseline      *trialled
	indexes       indexTrials

	deadline time.Time
	spent    time.Duration // on trials
	count    int
}

// Tune searches for settings that serve the goal, and confirms the best on
// fresh trials. It returns an error only if no trial could be run.
func Tune(ctx context.Context, setup Setup, settings Tuning) (*store.Run, error) {
	settings.Budget = cmp.Or(settings.Budget, DefaultBudget)
	settings.Length = cmp.Or(settings.Length, wholeTicks(max(settings.Budget/600, 300*time.Millisecond)))
	settings.Trials = settings.withDefaults()
	t := &tuner{Tuning: settings, template: setup.Launch, placeholders: placeholdersOf(setup.Launch, settings.Knobs)}
	setup.Launch.Args, setup.Launch.Env = fill(setup.Launch.Args, t.placeholders), fill(setup.Launch.Env, t.placeholders)
	e := newExamination("tune", targetOf(setup.Script), setup.Sight)
	err := t.prepareIndexes(ctx, setup, &e)
	if err != nil {
		return nil, err
	}
	if t.side, err = openSide(ctx, e, setup, settings.Trials); err != nil {
		return nil, err
	}
	if t.launched != nil {
		t.plain = t.launched.built
	}
	err = t.tune(ctx)
	run := t.finish(ctx)
	t.plain.Remove()
	t.guided.Remove()
	return run, err
}

// prepareIndexes does nothing without the user's leave to write.
func (t *tuner) prepareIndexes(ctx context.Context, setup Setup, e *examination) (err error) {
	if !t.TryIndexes {
		return nil
	}
	if setup.NoObserve {
		return InputError{errors.New("--try-indexes takes its candidates from the diagnosis, which --no-observe turns off")}
	}
	t.indexes, err = newIndexTrials(setup.Sight.Databases)
	if err != nil {
		return err
	}
	defer setup.Sight.closeDatabases()
	notes, err := t.indexes.dropLeftovers(ctx)
	for _, note := range notes {
		setup.Audience.Say(note)
		e.note(note)
	}
	return err
}

// indexKnobs is empty if the diagnosis has no index to try.
func (t *tuner) indexKnobs() []knob {
	if !t.TryIndexes {
		return nil
	}
	k, lines := t.indexes.plan(t.run.Databases)
	if k.options == nil {
		t.note("No statement lacks an index that brunt could find, so none was tried.")
		return nil
	}
	for _, line := range lines {
		t.Audience.Say(line)
	}
	return []knob{k}
}

// dropIndexes first stops a service of ours, whose open transactions would hold that up.
func (t *tuner) dropIndexes(ctx context.Context) {
	if !t.TryIndexes {
		return
	}
	t.stopped(ctx)
	t.rest()
	for _, warning := range t.indexes.dropAll(ctx) {
		t.warn(warning)
	}
}

func (t *tuner) tune(ctx context.Context) error {
	defer t.dropIndexes(ctx)
	result := &store.Tune{Gain: 1, Indexes: []string{}, Settings: map[string]string{}, Shares: []store.Share{}, Tried: []store.Attempt{}, Experiment: store.Experiment{Goal: t.Goal, Pairs: []store.Pair{}}}
	analyze(&result.Experiment)
	t.run.Tune, t.deadline = result, time.Now().Add(t.Budget)
	l, err := t.survey(ctx)
	if err != nil || !t.lookAtBaseline(ctx) {
		return err
	}
	result.Objective, result.Rate = t.objective(), t.parts.rate
	l.findings, l.usage = t.run.Findings, t.baseline.usage
	knobs := append(t.indexKnobs(), l.knobs()...)
	if t.plain != nil {
		knobs = append(knobs, t.guidedKnob(ctx))
	}
	var names []string
	for _, k := range knobs {
		names = append(names, k.name)
	}
	t.Audience.Say(fmt.Sprintf("Plan: for %s, try %s; then confirm the best on fresh trials. %s.", t.Goal, strings.Join(names, ", "), timeLeft(time.Until(t.deadline))))

	const shareRounds = 2
	r := new(racer)
	r.try = func(c choice) (score, bool) {
		reserved := 0 // until there is something to confirm
		if len(r.best) > 1 {
			reserved = 2*FewestPairs + shareRounds*(len(r.best)+1)
		} else if len(r.best) > 0 || r.promising {
			reserved = 2 * FewestPairs
		}
		return t.score(ctx, c, reserved)
	}
	r.search(knobs)
	for _, attempt := range r.tried {
		attempt.Settings = t.shown(attempt.Settings)
		result.Tried = append(result.Tried, attempt)
	}
	if r.cut && !t.stopped(ctx) {
		t.warn("not every setting had its turn within --budget, part of which is kept for confirming")
	}
	result.Searched = !r.cut
	r.try = func(c choice) (score, bool) { return t.score(ctx, c, 2*FewestPairs) }
	if shares := r.apportion(shareRounds); len(r.best) > 0 && !t.stopped(ctx) {
		t.confirm(ctx, r, shares, knobs)
	}
	if found, tried := t.run.Capacity, result.ChangeOf(store.MetricCapacity); found != nil && tried != nil && max(found.Rate, tried.A) > 1.3*min(found.Rate, tried.A) {
		t.warn("the baseline's capacity in the trials is far from the search's, so this machine's speed varies: trust the paired change, and neither figure alone")
	}
	return nil
}

// survey fails if the service can't be tuned as asked. It sends no load.
func (t *tuner) survey(ctx context.Context) (l landscape, err error) {
	l = landscape{goal: t.Goal, maxMemory: float64(t.MaxMemory), isGo: t.probe() != nil || t.mayBeGo(), gcPercent: 100}
	if percent, err := knobValue(variable("GOGC", t.current("GOGC"))); err == nil {
		l.gcPercent = percent
	}
	if refused := t.probe().MayTurn(ctx); refused == nil {
		l.probed = t.probe().Knobs(ctx)
	} else if t.launched == nil && t.TryIndexes && len(t.Knobs) == 0 {
		l.isGo = false // Only indexes can be tried.
		return l, t.canMeasure(ctx, func(m store.Metric) bool { return m == t.Goal })
	} else if t.launched == nil {
		return l, fmt.Errorf("the service can't be tuned while it runs: %w. Or let brunt start it, with --build PKG or -- COMMAND", refused)
	} else if len(t.probe().Knobs(ctx)) > len(runtimeVariables) {
		t.warn("the service's own knobs are not tried: " + refused.Error())
	}
	if percent, known := t.probe().Knobs(ctx)["GOGC"]; known {
		if percent != l.gcPercent && t.launched != nil {
			t.warn("the service sets GOGC to " + strconv.FormatInt(percent, 10) + " itself, so the variable may have no effect")
		}
		l.gcPercent = percent
	}
	if l.users, err = t.usersKnobs(l.probed); err != nil {
		return l, InputError{err}
	}
	if !l.isGo && len(l.knobs()) == 0 && !t.TryIndexes {
		return l, InputError{errors.New("there is nothing to tune: the service is not a Go program. Name its settings with --knob")}
	}
	return l, t.canMeasure(ctx, func(m store.Metric) bool { return m == t.Goal || m == store.MetricMemory && t.MaxMemory > 0 })
}

// mayBeGo is false only for a process whose program is known not to be.
func (t *tuner) mayBeGo() bool {
	if t.launched == nil {
		return true
	}
	_, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", t.launched.serverPID(t.Script.Request.Port())))
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// lookAtBaseline measures and diagnoses it, and reports whether to go on.
func (t *tuner) lookAtBaseline(ctx context.Context) bool {
	if t.FindFirst != nil {
		t.findFirst(ctx)
	} else if t.preflight(ctx) {
		t.settleSLO()
	}
	if t.stopped(ctx) {
		return false
	}
	began := time.Now()
	t.parts = parts{capacity: t.Goal == store.MetricCapacity || t.Rate == 0, rate: t.Rate}
	if t.baseline = t.measure(ctx, "the baseline", t.parts); t.stopped(ctx) {
		return false
	}
	t.spent, t.count = time.Since(began), 1
	if t.Goal != store.MetricCapacity {
		t.parts = parts{rate: cmp.Or(t.Rate, roundRate(slowerOf(t.baseline)/2))}
	}
	if memory := t.baseline.Figures[store.MetricMemory]; t.MaxMemory > 0 && memory > float64(t.MaxMemory) {
		t.warn(fmt.Sprintf("the baseline already takes %s, which is over --max-memory", stats.FormatBytes(memory)))
	}
	if t.FindFirst == nil {
		t.run.SetLoad(t.baseline.result)
		t.examine(ctx, &t.examination, t.baseline)
	}
	for _, f := range t.run.Findings[:min(len(t.run.Findings), 1)] {
		t.Audience.Say("Suspected: " + f.Summary)
	}
	return !t.stopped(ctx)
}

func (t *tuner) findFirst(ctx context.Context) {
	t.Search, t.readings = *t.FindFirst, timelines{}
	t.Search.MaxRate = t.trials.MaxRate
	t.find(ctx)
	t.readings, t.deadline = nil, time.Now().Add(t.Budget)
}

// examine diagnoses the service, which is running, into e.
func (t *tuner) examine(ctx context.Context, e *examination, like *trialled) {
	if e.subjects = t.subjects; len(e.subjects) == 0 {
		return
	}
	if t.Goal != store.MetricCapacity {
		result, loaded := t.observedStep(ctx, "a step", t.parts.rate, t.windowAt(t.parts.rate), oneLook)
		e.diagnose(ctx, nil, loaded, like.missed != "" && !t.stopped(ctx) && t.caughtFailure(result, loaded))
		return
	}
	capacity := slowerOf(like)
	healthy := t.observeAt(ctx, "a healthy step", roundRate(capacity/2))
	loaded, overloaded := t.observeBeyond(ctx, capacity)
	e.diagnose(ctx, healthy, loaded, overloaded && !like.atCeiling)
	t.recover(ctx)
}

// observeBeyond records the service above a trial's capacity. That is below the peak by an amount that varies, so the
// rate is raised until a queue forms. It reports whether the service failed while it was traced.
func (t *tuner) observeBeyond(ctx context.Context, capacity float64) (loaded recordings, overloaded bool) {
	const beyond, further, maxAttempts = 1.3, 1.2, 3
	rate := beyond * capacity
	for attempt := 1; ; attempt++ {
		rate = min(roundRate(rate), t.trials.MaxRate)
		result, loaded := t.observedStep(ctx, "a saturated step", rate, t.windowAt(rate), oneLook)
		if t.stopped(ctx) || result.BacklogGrew() {
			return loaded, true
		}
		if attempt == maxAttempts || rate == t.trials.MaxRate || t.spare(0) < examineFor/2 {
			return loaded, t.missed(result) != "" && t.caughtFailure(result, loaded)
		}
		rate *= further
	}
}

// examineFor is about how long examine takes.
const examineFor = 2 * (profileWindow + 3*time.Second)

// spare is the time left after so many more trials.
func (t *tuner) spare(trials int) time.Duration {
	return time.Until(t.deadline) - time.Duration(trials)*t.spent/time.Duration(t.count)
}

// attempt runs one trial. Settings that keep the service from working are unfit.
// It returns nil, and no reason, if the experiment must end.
func (t *tuner) attempt(ctx context.Context, settings option, title string) (trial *trialled, unfit string) {
	began := time.Now()
	err := t.under(ctx, settings, func() {
		trial = t.measure(ctx, title, t.parts)
		t.stopped(ctx)
	})
	t.spent, t.count = t.spent+time.Since(began), t.count+1
	ownFault := len(settings) > 0 && ctx.Err() == nil && !errors.Is(err, errReset)
	switch {
	case ownFault && t.launched != nil && (t.run.Stopped == store.Crashed || t.run.Stopped == store.Unresponsive):
		unfit = "the service " + cmp.Or(t.run.Launch.Death, "stopped answering")
		t.run.Stopped, t.run.Launch.Death = "", ""
		return nil, unfit
	case ownFault && err != nil && t.run.Stopped == "":
		unfit, _, _ = strings.Cut(err.Error(), "\n")
		return nil, unfit
	case err != nil:
		t.fail(ctx, err)
	}
	if t.stopped(ctx) {
		return nil, ""
	}
	// Saving CPU or memory is no good at the price of the SLO.
	if t.Goal != store.MetricP99 && t.Goal != store.MetricP50 && t.baseline.missed == "" {
		trial.Spoiled = cmp.Or(trial.Spoiled, trial.missed)
	}
	if memory := trial.Figures[store.MetricMemory]; t.MaxMemory > 0 && memory > float64(t.MaxMemory) && len(settings) > 0 {
		unfit = "it took " + stats.FormatBytes(memory) + ", which is over --max-memory"
	}
	return trial, unfit
}

// score runs a trial for the search, if that leaves time for so many more, and a last diagnosis.
func (t *tuner) score(ctx context.Context, c choice, reserved int) (s score, ok bool) {
	if t.spare(reserved+1) < min(examineFor, t.Budget/10) || t.stopped(ctx) {
		return s, false
	}
	name := cmp.Or(t.shown(c.settings().String()), "the baseline")
	trial, unfit := t.attempt(ctx, c.settings(), timeLeft(time.Until(t.deadline))+": "+name)
	if trial == nil && unfit == "" {
		return s, false
	}
	// A trial with nothing to show counts as a third of the baseline: bad, but one may be bad luck.
	const floor = 3
	sign := map[bool]float64{true: 1, false: -1}[t.Goal.HigherIsBetter()]
	s = score{unfit: unfit, value: sign*math.Log(cmp.Or(t.baseline.Figures[t.Goal], 1)) - math.Log(floor)}
	shown := "unfit: " + unfit
	if trial != nil {
		if s.figures = trial.Figures; trial.Figures[t.Goal] > 0 && (trial.Spoiled == "" || t.Goal == store.MetricCapacity) {
			s.value = sign * math.Log(trial.Figures[t.Goal])
		}
		if unfit == "" {
			shown = trial.Describe(t.Goal)
		}
	}
	t.Audience.Say(fmt.Sprintf("  %-10s %-13s %s", timeLeft(time.Until(t.deadline)), shown, name))
	return s, true
}

// shown is text with no secret of the service's, or among the knobs' values.
func (t *tuner) shown(text string) string {
	var secrets redact.Secrets
	for _, k := range t.Knobs {
		for _, value := range k.Values {
			filled := map[string]string{k.Name: value}
			secrets.AddArguments(fill(t.template.Args, filled))
			secrets.AddEnvironment(append(fill(t.template.Env, filled), k.Name+"="+value))
		}
	}
	return secrets.Text(text)
}

const guidedProfile = "default.pgo"

// guidedKnob is a build with the baseline's own CPU profile.
func (t *tuner) guidedKnob(ctx context.Context) knob {
	const fewCores, trialsForIt = 0.25, 2 * mostRounds
	return knob{name: "PGO", options: []option{{{Name: "PGO", Value: guidedProfile, Way: store.ByBuild}}}, prepare: func() bool {
		profile, within := t.run.Files[filePrefix(loadedStep, 0)+"cpu.pprof"], t.spare(2*FewestPairs+trialsForIt)-examineFor
		if p := t.run.Process; profile == nil || p != nil && p.Cores < fewCores && t.Goal != store.MetricCPU {
			t.note("Profile-guided optimization was not tried: the service spends too little time on the CPU.")
			return false
		}
		t.Audience.Say("Building with the baseline's CPU profile, which compiles every package anew.")
		building, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		var err error
		if t.guided, err = target.BuildGuided(building, t.Launch.Build, profile); building.Err() != nil {
			t.note("Profile-guided optimization was not tried: its build did not fit in --budget.")
		} else if err != nil {
			t.warn("profile-guided optimization was not tried: " + strings.SplitN(err.Error(), "\n", 2)[0])
		}
		return err == nil
	}}
}
