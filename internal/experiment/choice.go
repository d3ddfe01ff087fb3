package experiment

import (
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
)

// option is settings that go together.
type option []store.Setting

func (o option) String() string { return store.DescribeSettings(o) }

// knob is a choice among options, the mildest first.
type knob struct {
	name    string
	options []option
	// firstTry, if not zero, is the option to try first, and the rest only if it gains.
	firstTry int
	likely   bool // to gain, by the diagnosis or the user's word
	// kinds is the sorts of setting that it is, and resource is the id of the one that it sizes, if that is known.
	kinds    []rules.Knob
	resource string
	// separable says that its one option is settings which each may help alone, as indexes may. They race together,
	// since each may be too small a gain to see, and are then chosen or left out one by one.
	separable bool
	// addsLimit says that each option bounds what has no bound in the baseline. If one breaks the service, as when
	// requests hold a connection while they wait for another, the larger ones only need more load to do the same.
	addsLimit bool
	// prepare, if set, must succeed before the knob is tried.
	prepare func() bool
}

// mayFix reports whether the knob is the kind of setting that fixes a finding, and is not another resource's.
func (k knob) mayFix(f diagnose.Finding) bool {
	return slices.Contains(k.kinds, rules.KnobOf(f.ID)) && (k.resource == "" || k.resource == f.Resource)
}

// choice is the option of each knob that is not at the baseline, by its name.
type choice map[string]option

func (c choice) with(knob string, o option) choice {
	changed := choice{}
	maps.Copy(changed, c)
	changed[knob] = o
	if o == nil {
		delete(changed, knob)
	}
	return changed
}

// without returns the choice with the knobs at the baseline.
func (c choice) without(knobs []string) choice {
	for _, knob := range knobs {
		c = c.with(knob, nil)
	}
	return c
}

// settings lets the later of two knobs that name one setting have its way.
func (c choice) settings() (all option) {
	for _, knob := range slices.Sorted(maps.Keys(c)) {
		for _, s := range c[knob] {
			all = append(slices.DeleteFunc(all, func(earlier store.Setting) bool { return earlier.Name == s.Name }), s)
		}
	}
	return all
}
