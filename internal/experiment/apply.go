package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/probe"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// fill puts values in place of {NAME}, {{NAME}} and ${NAME}.
func fill(words []string, values map[string]string) (filled []string) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, "{{"+name+"}}", values[name], "${"+name+"}", values[name], "{"+name+"}", values[name])
	}
	replacer := strings.NewReplacer(pairs...)
	for _, word := range words {
		filled = append(filled, replacer.Replace(word))
	}
	return filled
}

// placeholdersOf gives each knob that the command names its first value.
func placeholdersOf(launch Launch, knobs []Knob) map[string]string {
	values := map[string]string{}
	for _, k := range knobs {
		if slices.ContainsFunc(slices.Concat(launch.Args, launch.Env), func(word string) bool { return strings.Contains(word, "{"+k.Name+"}") }) {
			values[k.Name] = k.Values[0]
		}
	}
	return values
}

// current is the value of a variable that the baseline is started with.
func (t *tuner) current(name string) (value string) {
	for _, setting := range append(os.Environ(), t.Launch.Env...) {
		if after, found := strings.CutPrefix(setting, name+"="); found {
			value = after
		}
	}
	return value
}

func (t *tuner) probe() *probe.Client {
	if len(t.subjects) == 0 {
		return nil
	}
	return probe.Behind(t.subjects[0].Pprof)
}

var runtimeVariables = []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS"}

// usersKnobs works out how each reaches the service. One whose only value is the present one has no options, and
// only keeps tune from trying its own.
func (t *tuner) usersKnobs(probed map[string]int64) (knobs []knob, err error) {
	for _, theirs := range t.Knobs {
		k := knob{name: theirs.Name, kinds: sizeKinds, likely: true}
		if pool, limit, found := strings.Cut(k.name, "."); found && (limit == "open" || limit == "idle") {
			k.resource = model.PoolID(pool)
		}
		way, now := store.ByEnvironment, t.current(k.name)
		value, isProbed := probed[k.name]
		ofRuntime := slices.Contains(runtimeVariables, k.name)
		if k.name == "GOMAXPROCS" {
			k.kinds = []rules.Knob{rules.ProcsKnob}
		} else if ofRuntime {
			k.kinds = []rules.Knob{rules.CollectorKnob}
		}
		switch first, inCommand := t.placeholders[k.name]; {
		case inCommand:
			way, now = store.ByPlaceholder, first
		case isProbed && (!ofRuntime || t.launched == nil):
			if now = fmt.Sprint(value); !ofRuntime {
				way = store.ByKnob
			}
		case t.launched == nil:
			return nil, fmt.Errorf("--knob %s: a running service has only its probe's knobs, which are %s", k.name, strings.Join(slices.Sorted(maps.Keys(probed)), ", "))
		case strings.Contains(k.name, "."):
			return nil, fmt.Errorf("--knob %s: that is no variable's name, and no probe that brunt may change offers it", k.name)
		}
		for _, value := range theirs.Values {
			setting := store.Setting{Name: k.name, Value: value, Way: way}
			if _, err := knobValue(setting); err != nil && (ofRuntime || way == store.ByKnob) {
				return nil, err
			}
			if value != now {
				k.options = append(k.options, option{setting})
			}
		}
		knobs = append(knobs, k)
	}
	return knobs, nil
}

// under runs do on the service with the settings, and leaves a running one as it was.
func (t *tuner) under(ctx context.Context, settings option, do func()) error {
	turned, placeholders := map[string]int64{}, maps.Clone(t.placeholders)
	var variables []string
	built := t.plain
	for _, s := range settings {
		switch {
		case s.Way == store.ByIndex:
		case s.Way == store.ByKnob || t.launched == nil:
			turned[s.Name], _ = knobValue(s) // they have been checked
		case s.Way == store.ByEnvironment:
			variables = append(variables, s.Name+"="+s.Value)
		case s.Way == store.ByPlaceholder:
			placeholders[s.Name] = s.Value
		case s.Way == store.ByBuild:
			built = t.guided
		}
	}
	if l := t.launched; l != nil {
		t.rest()
		l.built, l.command = built, target.Command{Args: fill(t.template.Args, placeholders)}
		if built != nil {
			l.command = built.Command(l.command.Args)
		}
		l.command.Env, l.command.Limits = slices.Concat(l.command.Env, fill(t.template.Env, placeholders), variables), t.template.Limits
	}
	defer t.rest()
	if err := t.ready(ctx); err != nil {
		return err
	}
	building, cancel := context.WithDeadline(ctx, t.deadline.Add(t.Budget/10))
	defer cancel()
	if err := t.indexes.apply(building, settings); err != nil {
		return fmt.Errorf("changing the indexes failed in %w", err)
	}
	if len(turned) == 0 {
		do()
		return nil
	}
	if t.probe() == nil {
		return errors.New("its probe did not answer")
	}
	restore, err := t.probe().Turn(ctx, turned)
	if err != nil {
		return err
	}
	do()
	if err := restore(); err != nil && t.launched == nil {
		t.warn(err.Error())
	}
	return nil
}
