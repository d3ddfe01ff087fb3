package experiment

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// confirm holds the search's best against the baseline, on trials that had no part in choosing it. If the settings
// prove unfit, it forgets those trials and returns why.
func (t *tuner) confirm(ctx context.Context, best choice, shares []store.Share, knobs []knob) (unfit string) {
	result, settings := t.log.run.Tune, best.settings()
	name := t.applier.shown(settings.String())
	t.log.say("Confirming %s on fresh pairs of trials.", name)
	p := &pairing{
		log: t.log, names: [2]string{"the baseline", "the best"}, experiment: &result.Experiment,
		maxPairs: DefaultMaxPairs, deadline: t.trials.deadline.Add(-min(diagnosisTime, t.settings.Budget/10)),
		lastMoment: t.trials.lastMoment(),
	}
	p.try = func(side int, title string) *trialResult {
		var trial *trialResult
		if t.trials.hasTimeForLastTrial() {
			trial, unfit = t.trials.attempt(ctx, []option{nil, settings}[side], title)
		}
		if unfit != "" {
			return nil
		}
		if trial == nil && t.log.stop == "" {
			t.warnOfShortBudget()
		}
		return trial
	}
	p.isSettled = func(float64) bool {
		return verdictOn(&result.Experiment, minGain) != store.Undecided || p.isBeyondCeiling()
	}
	finished := p.run()
	if unfit != "" {
		t.log.warn(store.Doubt, "%s was not confirmed: %s", name, unfit)
		fresh := newExperiment(result.Goal)
		fresh.Objective, fresh.Rate = result.Objective, result.Rate
		result.Experiment = fresh
		return unfit
	}
	if p.warnOfDoubts() && finished && verdictOn(&result.Experiment, 0) == store.Better {
		t.acceptGain(ctx, best, shares, knobs, p.trials[1])
	}
	return ""
}

// warnOfShortBudget names a budget that would have left room for the confirming trials.
func (t *tuner) warnOfShortBudget() {
	t.log.run.Tune.Searched = false
	each := t.trials.meanDuration()
	needed := t.settings.Budget + confirmingTrials*each
	t.log.warn(store.Doubt, "the budget ran out before the best could be confirmed, since a trial takes %s; try --budget %.0fm",
		stats.FormatDuration(each), math.Ceil(needed.Minutes()))
}

// acceptGain recommends settings that won their confirming trials, unless the gain is too small to be worth having.
func (t *tuner) acceptGain(
	ctx context.Context, best choice, shares []store.Share, knobs []knob, winners []*trialResult,
) {
	result := t.log.run.Tune
	gain := 1 + result.ChangeOf(result.Goal).Change
	if !result.Goal.HigherIsBetter() {
		gain = 1 / gain
	}
	if gain < 1+minGain {
		return
	}
	result.Confirmed, result.Gain = true, gain
	t.recommend(best, shares)
	hadCollection := func(t *trialResult) bool { return t.collections >= 1 || t.usage.GoalBytes == 0 }
	if len(best["GOGC"])+len(best["GOMEMLIMIT"]) > 0 && !slices.ContainsFunc(winners, hadCollection) {
		t.log.warn(store.Doubt, "no garbage collection fell within a trial of these settings, so the gain leaves out what one costs; "+
			"run again with a longer -d")
	}
	saveCheckpoint(*t.log.run, "", t.side.session)
	t.markConfirmed(best, knobs, t.diagnoseWinner(ctx, best.settings(), winners[len(winners)-1]))
	addProvedIndexes(t.log.run)
}

// recommend writes the settings down, each with its share.
func (t *tuner) recommend(best choice, shares []store.Share) {
	result := t.log.run.Tune
	// With a single share, the confirming trials tell its cost.
	if len(shares) < 2 {
		shares = []store.Share{{Settings: best.settings(), Share: 1, Costs: map[store.Metric]float64{}}}
		for _, cost := range []store.Metric{store.MetricMemory, store.MetricCPU} {
			if c := result.ChangeOf(cost); c != nil {
				shares[0].Costs[cost] = c.Change
			}
		}
	}
	for _, share := range shares {
		// Where two knobs name one setting, only one value was in effect.
		share.Settings = slices.DeleteFunc(slices.Clone(share.Settings), func(s store.Setting) bool {
			return !slices.Contains(best.settings(), s)
		})
		if len(share.Settings) == 0 {
			continue
		}
		for i, s := range share.Settings {
			if s.Way == store.ByIndex {
				result.Indexes = append(result.Indexes, s.Value)
				continue
			}
			share.Settings[i].Value = t.applier.shown(s.Value)
			result.Settings[s.Name] = share.Settings[i].Value
			if s.Way == store.ByBuild {
				t.log.run.Files[s.Value] = t.baselineProfile()
			}
		}
		result.Shares = append(result.Shares, share)
	}
}

// diagnoseWinner diagnoses the service with its settings, and returns nil if it can't.
func (t *tuner) diagnoseWinner(ctx context.Context, best option, like *trialResult) *store.Run {
	session := t.side.session
	if !session.isObserved() {
		return nil
	}
	if t.trials.timeAfter(0) < diagnosisTime/2 {
		t.log.note("The budget left no time to look for the next bottleneck.")
		return nil
	}
	d := session.diagnoser.aside()
	err := t.applier.with(ctx, best, t.trials.lastMoment(), func() {
		session.logIn(ctx, loginsWithin)
		t.diagnose(ctx, d, like)
	})
	if err != nil {
		t.side.fail(ctx, err)
	}
	winner := d.log.run
	for name, data := range winner.Files {
		t.log.run.Files["tuned-"+name] = data
	}
	t.log.run.Tune.Next = winner.Findings
	if winner.Budget == nil {
		return nil
	}
	if len(winner.Findings) == 0 {
		t.log.run.Note(strings.Join(append([]string{"With the settings, no next bottleneck stands out."},
			winner.Notes...), " "))
	}
	return winner
}

// markConfirmed marks the findings that the winning settings bear out. The winner's diagnosis may be nil.
func (t *tuner) markConfirmed(best choice, knobs []knob, winner *store.Run) {
	for i := range t.log.run.Findings {
		f := &t.log.run.Findings[i]
		for _, k := range knobs {
			setting := best[k.name]
			if k.separable {
				setting = indexesFor(*f, best)
			}
			isUsers := slices.ContainsFunc(t.settings.Knobs, func(theirs Knob) bool { return theirs.Name == k.name })
			if setting == nil || !confirms(k, isUsers, i, t.log.run, winner) {
				continue
			}
			f.Confidence = "confirmed"
			f.Fix = rules.WithoutAdviceToTry(f.Fix)
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s improved %s in fresh trials",
				t.applier.shown(setting.String()), t.settings.Trials.Goal))
			// A prediction that has been beaten was of a narrower fix.
			if f.MaxGain < t.log.run.Tune.Gain {
				f.Gain, f.MaxGain, f.Next = nil, 0, ""
			}
			break
		}
	}
}

// addProvedIndexes names the cause when indexes alone gave a confirmed gain, and the diagnosis had found nothing. That
// happens when other processes took the cores while the baseline was observed.
func addProvedIndexes(run *store.Run) {
	result := run.Tune
	if len(run.Findings) > 0 || len(result.Indexes) == 0 || len(result.Settings) > 0 {
		return
	}
	finding := rules.ProvedIndexes(result.Indexes)
	finding.Share = 1 - 1/result.Gain
	finding.Evidence = []string{fmt.Sprintf("creating what is listed improved %s in fresh trials", result.Goal)}
	run.Findings = append(run.Findings, finding)
	run.Notes = slices.DeleteFunc(run.Notes, func(note string) bool { return note == run.NoCause })
	run.NoCause = ""
}

// indexesFor returns the chosen indexes that a finding advises, or nil.
func indexesFor(f diagnose.Finding, best choice) (indexes option) {
	for _, setting := range best.settings() {
		if setting.Way == store.ByIndex && slices.Contains(f.Indexes, setting.Value) {
			indexes = append(indexes, setting)
		}
	}
	return indexes
}

// confirms reports whether a winning knob bears out the baseline's i-th finding. The knob must act on the finding's own
// resource. Where it is not known which resource a size is of, the winner's diagnosis must show it: the finding is
// gone, or its resource has grown. A knob of the user's may also fix the first finding in some other way.
func confirms(k knob, isUsers bool, i int, baseline, winner *store.Run) bool {
	f := baseline.Findings[i]
	if k.mayFix(f) && (k.resource != "" || !slices.Contains(k.kinds, rules.SizeKnob)) {
		return true
	}
	if winner == nil {
		return false
	}
	sameResource := func(next diagnose.Finding) bool { return next.ID == f.ID && next.Resource == f.Resource }
	gone := !slices.ContainsFunc(winner.Findings, sameResource)
	if !k.mayFix(f) {
		return isUsers && i == 0 && gone
	}
	const grown = 1.25
	before := busyServers(baseline, f.Resource)
	return gone || before > 0 && busyServers(winner, f.Resource) >= grown*before
}

// busyServers is how many held a resource at once, which for a full one is its size. It is zero if that is not known.
func busyServers(run *store.Run, id string) float64 {
	for _, r := range run.Resources {
		if r.ID == id {
			return r.Busy
		}
	}
	return 0
}
