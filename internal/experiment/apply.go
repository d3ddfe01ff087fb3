package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/probe"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

// applier gives settings to the service: by its command, its environment, its build, its probe or its database.
type applier struct {
	side  *side
	knobs []Knob
	// template is the user's command with its placeholders, and placeholders has the baseline's values for those.
	template     Launch
	placeholders map[string]string
	// plain and guided are the service's builds. They are nil without --build.
	plain, guided *target.Built
	indexes       indexTrials
}

// newApplier gives each knob that the command names its first value in the baseline.
func newApplier(template Launch, knobs []Knob) *applier {
	a := &applier{template: template, knobs: knobs, placeholders: map[string]string{}}
	for _, k := range knobs {
		names := func(word string) bool { return strings.Contains(word, "{"+k.Name+"}") }
		if slices.ContainsFunc(slices.Concat(template.Args, template.Env), names) {
			a.placeholders[k.Name] = k.Values[0]
		}
	}
	return a
}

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

func (a *applier) baselineLaunch() Launch {
	launch := a.template
	launch.Args, launch.Env = fill(launch.Args, a.placeholders), fill(launch.Env, a.placeholders)
	return launch
}

// baselineValue returns the value that an environment variable has when the baseline starts.
func (a *applier) baselineValue(name string) (value string) {
	for _, setting := range append(os.Environ(), a.baselineLaunch().Env...) {
		if after, found := strings.CutPrefix(setting, name+"="); found {
			value = after
		}
	}
	return value
}

// attach takes the side that was opened with the baseline's launch.
func (a *applier) attach(s *side) {
	a.side = s
	if started := s.session.process(); started != nil {
		a.plain = started.built
	}
}

func (a *applier) removeBuilds() {
	a.plain.Remove()
	a.guided.Remove()
}

// probe is nil if the service has none.
func (a *applier) probe() *probe.Client {
	subjects := a.side.session.observer.Subjects()
	if len(subjects) == 0 {
		return nil
	}
	return probe.Behind(subjects[0].Pprof)
}

// shown is text without the secrets among the knobs' values.
func (a *applier) shown(text string) string {
	var secrets redact.Secrets
	for _, k := range a.knobs {
		for _, value := range k.Values {
			filled := map[string]string{k.Name: value}
			secrets.AddArguments(fill(a.template.Args, filled))
			secrets.AddEnvironment(append(fill(a.template.Env, filled), k.Name+"="+value))
		}
	}
	return secrets.Text(text)
}

// with runs do on the service with the settings, and leaves a running one as it was. Indexes must be built by the
// deadline.
func (a *applier) with(ctx context.Context, settings option, deadline time.Time, do func()) error {
	a.side.rest()
	defer a.side.rest()
	turned := a.configure(settings)
	name := sideNames[min(len(settings), 1)]
	if err := a.side.prepare(ctx, name); err != nil {
		return err
	}
	building, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := a.indexes.apply(building, settings); err != nil {
		return fmt.Errorf("changing the indexes failed in %w", err)
	}
	if len(turned) == 0 {
		do()
		return nil
	}
	if a.probe() == nil {
		return errors.New("its probe did not answer")
	}
	restore, err := a.probe().Turn(ctx, turned)
	if err != nil {
		return err
	}
	do()
	if err := restore(); err != nil && !a.side.session.service.IsManaged() {
		a.side.session.log.warn(store.ActionNeeded, "%s", err)
	}
	return nil
}

// configure sets how a service of ours is next started. It returns the settings that must go through the probe.
func (a *applier) configure(settings option) (turned map[string]int64) {
	started := a.side.session.process()
	placeholders, built := maps.Clone(a.placeholders), a.plain
	var variables []string
	turned = map[string]int64{}
	for _, s := range settings {
		switch {
		case s.Way == store.ByIndex:
		case s.Way == store.ByKnob || started == nil:
			// The values have been checked.
			turned[s.Name], _ = knobValue(s)
		case s.Way == store.ByEnvironment:
			variables = append(variables, s.Name+"="+s.Value)
		case s.Way == store.ByPlaceholder:
			placeholders[s.Name] = s.Value
		case s.Way == store.ByBuild:
			built = a.guided
		}
	}
	if started != nil {
		started.configure(built, fill(a.template.Args, placeholders),
			append(fill(a.template.Env, placeholders), variables...))
	}
	return turned
}
