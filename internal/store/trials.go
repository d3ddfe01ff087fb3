package store

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
)

// Trial is one short measurement of one variant of the service.
type Trial struct {
	// Figures lacks what was not measured.
	Figures map[Metric]float64 `json:"figures"`
	// Spoiled says why the figures at a fixed rate don't count, such as errors.
	Spoiled string `json:"spoiled,omitempty"`
}

// Describe is the trial's figure for a metric, or why it has none.
func (t Trial) Describe(metric Metric) string {
	value, measured := t.Figures[metric]
	switch {
	case t.Spoiled != "" && metric != MetricCapacity:
		return t.Spoiled
	case !measured:
		return "-"
	}
	return metric.Format(value)
}

// Pair is two trials that ran one after the other, in either order.
type Pair struct {
	A Trial `json:"a"`
	B Trial `json:"b"`
}

// Change is what pairs of trials showed of one metric. The fractions are B ÷ A - 1.
type Change struct {
	Metric      Metric   `json:"metric"`
	A           float64  `json:"a"` // the median
	B           float64  `json:"b"`
	Change      float64  `json:"change"`
	Low         *float64 `json:"low"` // nil if the pairs were too few
	High        *float64 `json:"high"`
	Significant bool     `json:"significant"`
}

// Incomparable reports whether the change only stands for a side that failed its trials.
func (c Change) Incomparable() bool { return c.Change > 900 || c.Change < -0.9989 }

// Experiment is interleaved trials of two variants.
type Experiment struct {
	Goal      Metric   `json:"goal"`
	Alpha     float64  `json:"alpha"`
	Objective string   `json:"objective"`      // the SLO
	Rate      float64  `json:"rate,omitempty"` // the rate at which results other than capacity were measured, if it was fixed
	Changes   []Change `json:"changes"`
	// Detectable is the least change in the goal that the trials would have shown nine times in ten.
	Detectable *float64 `json:"detectable"`
	// Drift is how the goal's figure moved, on both sides, from the first pair to the last.
	Drift   float64 `json:"drift"`
	Drifted bool    `json:"drifted"` // by more than chance
	// AtCeiling says that B held --max-rate, so its capacity is only a lower bound.
	AtCeiling bool   `json:"at_ceiling,omitempty"`
	Pairs     []Pair `json:"pairs"`
}

// ChangeOf returns nil if the metric was not measured.
func (e *Experiment) ChangeOf(metric Metric) *Change {
	for i, c := range e.Changes {
		if c.Metric == metric {
			return &e.Changes[i]
		}
	}
	return nil
}

// Experiment returns the experiment of an ab or tune run, or nil for other runs.
func (run *Run) Experiment() *Experiment {
	switch {
	case run.AB != nil:
		return &run.AB.Experiment
	case run.Tune != nil:
		return &run.Tune.Experiment
	}
	return nil
}

// Judgement is the verdict of ab, said of B.
type Judgement string

// The verdicts of ab.
const (
	Better    Judgement = "better"
	Worse     Judgement = "worse"
	Same      Judgement = "same"
	Undecided Judgement = "inconclusive"
)

// AB is the answer of ab.
type AB struct {
	Verdict Judgement `json:"verdict"`
	A       string    `json:"a"` // a command, URL or revision, redacted
	B       string    `json:"b"`
	Margin  float64   `json:"margin"` // within which the two count as the same
	// BaselineChanged says that A's trials were unlike its first ones, which ran before B had ever started.
	BaselineChanged bool `json:"baseline_changed,omitempty"`
	Experiment
	Gates     []Gate                `json:"gates,omitempty"`
	Functions []diagnose.Difference `json:"functions,omitempty"`
}

// Gate is a condition of --fail-on.
type Gate struct {
	Condition string `json:"condition"`
	Failed    bool   `json:"failed"`
	// Inconclusive says that the estimate is past the limit, but the change is not significant.
	Inconclusive bool `json:"inconclusive,omitempty"`
}

// Regressed goes by the gates if there are any, and otherwise by the verdict.
func (ab *AB) Regressed() bool {
	for _, gate := range ab.Gates {
		if gate.Failed {
			return true
		}
	}
	return len(ab.Gates) == 0 && ab.Verdict == Worse
}

// IsUndecided reports whether a comparison that shows no regression may yet hide one.
func (ab *AB) IsUndecided() bool {
	isInconclusive := func(gate Gate) bool { return gate.Inconclusive }
	return slices.ContainsFunc(ab.Gates, isInconclusive) || ab.BaselineChanged && ab.Verdict == Undecided
}

// Tune is the answer of tune. In its Experiment, A is the baseline and B the
// search's best, whether or not that was confirmed.
type Tune struct {
	Confirmed bool              `json:"confirmed"`
	Gain      float64           `json:"gain"`     // times better; 1 unless confirmed
	Settings  map[string]string `json:"settings"` // empty unless confirmed
	// Indexes has the statements that create the confirmed ones.
	Indexes []string `json:"indexes"`
	Shares  []Share  `json:"shares"`
	// Searched says that every knob had its turn, and the best its confirming trials.
	Searched bool      `json:"searched"`
	Tried    []Attempt `json:"tried"`
	Experiment
	Next []diagnose.Finding `json:"next,omitempty"` // what stops the service with the settings
}

// Share is what some settings, which go together, add to the others.
type Share struct {
	Settings []Setting `json:"settings"`
	Share    float64   `json:"share"` // the share of the gain
	// Costs are the changes in memory and CPU that came with them, as fractions.
	Costs map[Metric]float64 `json:"costs"`
}

// Setting is one value, and how a user applies it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Way   Way    `json:"way"`
}

// DescribeSettings is "GOGC=400 db.open=50 +orders_user_id_idx".
func DescribeSettings(settings []Setting) string {
	var words []string
	for _, s := range settings {
		if s.Way == ByIndex {
			words = append(words, "+"+s.Name)
		} else {
			words = append(words, s.Name+"="+s.Value)
		}
	}
	return strings.Join(words, " ")
}

// Way is how a setting reaches the service.
type Way string

// The ways of a setting.
const (
	ByEnvironment Way = "environment"
	ByPlaceholder Way = "placeholder" // in the command
	ByKnob        Way = "knob"        // a knob of the probe: the user changes the code
	ByBuild       Way = "build"       // the value is a profile in the run's folder
	ByIndex       Way = "index"       // the value is the statement that creates it
)

// Attempt is a candidate of the search. Its figure is rough, and picked over.
type Attempt struct {
	Settings string  `json:"settings"`
	Trials   int     `json:"trials"`
	Gain     float64 `json:"gain"`              // against the best before it
	Dropped  string  `json:"dropped,omitempty"` // why it was unfit
}
