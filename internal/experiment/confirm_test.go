package experiment

import (
	"slices"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestAKnobConfirmsOnlyItsOwnResource(t *testing.T) {
	orders := diagnose.Finding{ID: "pool-too-small", Resource: "pool db"}
	reports := diagnose.Finding{ID: "pool-too-small", Resource: "pool db2"}
	both := []diagnose.Finding{orders, reports}
	builtIn := baseline{probed: map[string]int64{"db2.open": 2}}.poolKnobs()[0]
	users := knob{name: "POOL", kinds: sizeKinds}
	diagnosed := func(findings []diagnose.Finding, ordersInUse float64) *store.Run {
		return &store.Run{
			Findings:  findings,
			Resources: []diagnose.Resource{{ID: "pool db", Busy: ordersInUse}, {ID: "pool db2", Busy: 2}},
		}
	}
	for name, c := range map[string]struct {
		knob           knob
		before, winner *store.Run
		want           []bool
	}{
		"a pool's own size":           {builtIn, diagnosed(both, 4), diagnosed(nil, 4), []bool{false, true}},
		"a size that cured one":       {users, diagnosed(both, 4), diagnosed(both[1:], 4), []bool{true, false}},
		"a size that enlarged one":    {users, diagnosed(both, 4), diagnosed(both, 8), []bool{true, false}},
		"a setting that is no size":   {users, diagnosed(both[:1], 4), diagnosed(both[:1], 4), []bool{false}},
		"a winner that was not seen":  {users, diagnosed(both[:1], 4), nil, []bool{false}},
		"the size of some other pool": {builtIn, diagnosed(both[:1], 4), diagnosed(both[:1], 4), []bool{false}},
	} {
		var got []bool
		for i := range c.before.Findings {
			got = append(got, confirms(c.knob, c.knob.name == users.name, i, c.before, c.winner))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: confirmed %v, want %v", name, got, c.want)
		}
	}
}

func TestAKnobWithOnlyItsPresentValueKeepsAPoolAsItIs(t *testing.T) {
	probed := map[string]int64{"db.open": 4}
	k, err := usersKnob(new(applier), Knob{Name: "db.open", Values: []string{"4"}}, probed, false)
	if knobs := (baseline{probed: probed, users: []knob{k}}).knobs(); err != nil || len(knobs) > 0 {
		t.Errorf("it would try %+v (%v)", knobs, err)
	}
}

func TestAProvedIndexIsTheCauseIfTheDiagnosisNamedNone(t *testing.T) {
	const noCause = "Its process used 0.01 of 2 cores."
	indexes := []string{"CREATE INDEX orders_user_id_idx ON orders (user_id)"}
	tuned := func(result store.Tune, findings ...diagnose.Finding) *store.Run {
		run := &store.Run{Tune: &result, Findings: findings, Notes: []string{noCause}, NoCause: noCause}
		addProvedIndexes(run)
		return run
	}

	run := tuned(store.Tune{Indexes: indexes, Gain: 4})
	if len(run.Findings) != 1 || run.NoCause != "" || len(run.Notes) > 0 {
		t.Fatalf("the findings are %+v, with the notes %q", run.Findings, run.Notes)
	}
	f := run.Findings[0]
	if f.ID != "missing-index" || f.Confidence != "confirmed" || f.Share != 0.75 || !slices.Equal(f.Indexes, indexes) {
		t.Errorf("the finding is %+v", f)
	}
	if run := tuned(store.Tune{Indexes: indexes}, diagnose.Finding{ID: "missing-index"}); len(run.Findings) != 1 {
		t.Errorf("it repeated a finding: %+v", run.Findings)
	}
	if run := tuned(store.Tune{Indexes: indexes, Settings: map[string]string{"GOGC": "400"}}); len(run.Findings) > 0 {
		t.Errorf("the gain may be of the setting, but it found %+v", run.Findings)
	}
}
