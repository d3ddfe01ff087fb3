package experiment

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
)

// pairsFor is how many it takes to show a gain, as a logarithm, amid such noise.
// The search flatters its winner, so this allows for a third less.
func pairsFor(gain, noise float64) int {
	const toSee = 4.4 // standard errors, to be significant nine times in ten
	return int(min(max(math.Ceil(math.Pow(toSee*noise/(gain*2/3), 2)), FewestPairs), 2*DefaultPairs))
}

// confirm holds the search's best against the baseline, on trials that had no
// part in choosing it.
func (t *tuner) confirm(ctx context.Context, r *racer, shares []store.Share, knobs []knob) {
	result, best := t.run.Tune, r.best.settings()
	count := pairsFor(max(r.gain, leastGain), r.noise())
	for count > FewestPairs && t.spare(2*count) < examineFor {
		count--
	}
	t.Audience.Say(fmt.Sprintf("Confirming %s on %d fresh pairs of trials.", t.shown(best.String()), count))
	p := pairing{names: [2]string{"the baseline", "the best"}}
	whole := p.interleave(t.Audience, t.Goal, count, func(side int, title string) *trialled {
		if t.spare(1) < -t.Budget/10 {
			result.Searched = false
			t.warn("the budget ran out before the best could be confirmed; raise --budget")
			return nil
		}
		trial, unfit := t.attempt(ctx, best[:side*len(best)], title)
		if unfit != "" {
			t.warn(fmt.Sprintf("%s was not confirmed: %s", t.shown(best.String()), unfit))
			return nil
		}
		return trial
	})
	result.Pairs = p.pairs()
	analyze(&result.Experiment)
	if !p.conclude(&t.examination, &result.Experiment) || !whole || verdictOn(&result.Experiment, 0) != store.Better {
		return
	}
	gain := 1 + result.ChangeOf(t.Goal).Change
	if !t.Goal.HigherIsBetter() {
		gain = 1 / gain
	}
	if gain < 1+leastGain {
		return
	}
	result.Confirmed, result.Gain = true, gain
	t.recommend(r.best, shares)
	if len(r.best["GOGC"])+len(r.best["GOMEMLIMIT"]) > 0 && !slices.ContainsFunc(p.b, func(t *trialled) bool { return t.collections >= 1 || t.usage.GoalBytes == 0 }) {
		t.warn("no collection fell within a trial of these settings, so the gain leaves out what one costs; run again with a longer -d")
	}
	t.markConfirmed(r.best, knobs, t.lookAtWinner(ctx, best, p.b[len(p.b)-1]))
}

// recommend writes the settings down, each with its share.
func (t *tuner) recommend(best choice, shares []store.Share) {
	result := t.run.Tune
	if len(shares) < 2 { // then the confirming trials tell the cost
		shares = []store.Share{{Settings: best.settings(), Share: 1, Costs: map[store.Metric]float64{}}}
		for _, cost := range []store.Metric{store.MetricMemory, store.MetricCPU} {
			if c := result.ChangeOf(cost); c != nil {
				shares[0].Costs[cost] = c.Change
			}
		}
	}
	for _, share := range shares {
		share.Settings = slices.Clone(share.Settings)
		for i, s := range share.Settings {
			if s.Way == store.ByIndex {
				result.Indexes = append(result.Indexes, s.Value)
				continue
			}
			share.Settings[i].Value = t.shown(s.Value)
			if result.Settings[s.Name] = share.Settings[i].Value; s.Way == store.ByBuild {
				t.run.Files[s.Value] = t.run.Files[filePrefix(loadedStep, 0)+"cpu.pprof"]
			}
		}
		result.Shares = append(result.Shares, share)
	}
}

// lookAtWinner diagnoses the service with its settings, and returns nil if it can't.
func (t *tuner) lookAtWinner(ctx context.Context, best option, like *trialled) *store.Run {
	if len(t.subjects) == 0 {
		return nil
	}
	if t.spare(0) < examineFor/2 {
		t.note("The budget left no time to look for the next bottleneck.")
		return nil
	}
	e := newExamination("", store.Target{}, Sight{})
	e.sources = t.sources
	if err := t.under(ctx, best, func() { t.examine(ctx, &e, like) }); err != nil {
		t.fail(ctx, err)
	}
	for name, data := range e.run.Files {
		t.run.Files["tuned-"+name] = data
	}
	if t.run.Tune.Next = e.run.Findings; len(e.run.Findings) == 0 && e.run.Budget != nil {
		t.note(strings.Join(append([]string{"With the settings, no next bottleneck stands out."}, e.run.Notes...), " "))
	}
	if e.run.Budget == nil {
		return nil
	}
	return e.run
}

// markConfirmed marks the findings that the winning settings bear out. The winner's diagnosis may be nil.
func (t *tuner) markConfirmed(best choice, knobs []knob, winner *store.Run) {
	for i := range t.run.Findings {
		f := &t.run.Findings[i]
		for _, k := range knobs {
			setting := best[k.name]
			if k.separable {
				setting = indexesFor(*f, best)
			}
			isUsers := slices.ContainsFunc(t.Knobs, func(theirs Knob) bool { return theirs.Name == k.name })
			if setting == nil || !confirms(k, isUsers, i, t.run, winner) {
				continue
			}
			f.Confidence = "confirmed"
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s improved %s in fresh trials", t.shown(setting.String()), t.Goal))
			// A prediction that has been beaten was of a narrower fix.
			if f.MaxGain < t.run.Tune.Gain {
				f.Gain, f.MaxGain, f.Next = nil, 0, ""
			}
			break
		}
	}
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
