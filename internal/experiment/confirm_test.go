package experiment

import (
	"slices"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose"
)

func TestAKnobConfirmsOnlyItsOwnResource(t *testing.T) {
	orders := diagnose.Finding{ID: "pool-too-small", Resource: "pool db"}
	reports := diagnose.Finding{ID: "pool-too-small", Resource: "pool db2"}
	both := []diagnose.Finding{orders, reports}
	builtIn := landscape{probed: map[string]int64{"db2.open": 2}}.poolKnobs()[0]
	users := knob{name: "POOL", kinds: sizeKinds}
	for name, c := range map[string]struct {
		knob          knob
		before, after []diagnose.Finding
		want          []bool
	}{
		"a pool's own size":           {builtIn, both, nil, []bool{false, true}},
		"a size that cured one":       {users, both, []diagnose.Finding{reports}, []bool{true, false}},
		"a size that eased either":    {users, both, both, []bool{false, false}},
		"a size that eased the only":  {users, both[:1], both[:1], []bool{true}},
		"the size of some other pool": {builtIn, both[:1], both[:1], []bool{false}},
	} {
		var got []bool
		for i := range c.before {
			got = append(got, confirms(c.knob, c.knob.name == users.name, i, c.before, c.after, true))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: confirmed %v, want %v", name, got, c.want)
		}
	}
}
