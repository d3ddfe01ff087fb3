package experiment

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
)

var runtimeVariables = []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS"}

// discoverKnobs finds out what can be set in the service. It fails if that can't be tuned as asked, and sends no load.
func discoverKnobs(ctx context.Context, a *applier, settings Tuning) (base baseline, err error) {
	session, probe, goal := a.side.session, a.probe(), settings.Trials.Goal
	isManaged := session.service.IsManaged()
	base = baseline{
		goal:      goal,
		maxMemory: float64(settings.MaxMemory),
		isGo:      probe != nil || mayBeGo(session.process()),
		gcPercent: 100,
	}
	if percent, err := knobValue(variable("GOGC", a.baselineValue("GOGC"))); err == nil {
		base.gcPercent = percent
	}
	refusal, offered := probe.MayTurn(ctx), probe.Knobs(ctx)
	switch {
	case refusal == nil:
		base.probed = offered
	case !isManaged && settings.TryIndexes && len(settings.Knobs) == 0:
		// Only indexes can be tried.
		base.isGo = false
		return base, a.side.checkMeasurable(ctx, func(m store.Metric) bool { return m == goal })
	case !isManaged:
		return base, fmt.Errorf("the service can't be tuned while it runs: %w. Or let brunt start it, with --build PKG or -- COMMAND", refusal)
	case len(offered) > len(runtimeVariables):
		session.log.warn(store.Doubt, "the service's own knobs are not tried: %s", refusal)
	}
	if percent, known := offered["GOGC"]; known {
		if percent != base.gcPercent && isManaged {
			session.log.warn(store.Doubt, "the service sets GOGC to %d itself, so the variable may have no effect",
				percent)
		}
		base.gcPercent = percent
	}
	for _, named := range settings.Knobs {
		k, err := usersKnob(a, named, base.probed, isManaged)
		if err != nil {
			return base, InputError{err}
		}
		base.users = append(base.users, k)
	}
	if !base.isGo && len(base.knobs()) == 0 && !settings.TryIndexes {
		return base, InputError{errors.New("there is nothing to tune: the service is not a Go program. Name its settings with --knob")}
	}
	needs := func(m store.Metric) bool { return m == goal || m == store.MetricMemory && settings.MaxMemory > 0 }
	return base, a.side.checkMeasurable(ctx, needs)
}

// mayBeGo is false only for a process whose program is known not to be. started may be nil.
func mayBeGo(started *process) bool {
	if started == nil {
		return true
	}
	_, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", started.serverPID()))
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// usersKnob works out how a knob of the user's reaches the service. One whose only value is the present one has no
// options, and only keeps tune from trying its own.
func usersKnob(a *applier, named Knob, probed map[string]int64, isManaged bool) (knob, error) {
	k := knob{name: named.Name, kinds: sizeKinds, likely: true}
	if pool, limit, found := strings.Cut(k.name, "."); found && (limit == "open" || limit == "idle") {
		k.resource = model.PoolID(pool)
	}
	ofRuntime := slices.Contains(runtimeVariables, k.name)
	if k.name == "GOMAXPROCS" {
		k.kinds = []rules.Knob{rules.ProcsKnob}
	} else if ofRuntime {
		k.kinds = []rules.Knob{rules.CollectorKnob}
	}
	way, present := store.ByEnvironment, a.baselineValue(k.name)
	probedValue, isProbed := probed[k.name]
	first, inCommand := a.placeholders[k.name]
	switch {
	case inCommand:
		way, present = store.ByPlaceholder, first
	case isProbed && !ofRuntime:
		way, present = store.ByKnob, fmt.Sprint(probedValue)
	case isProbed && !isManaged:
		present = fmt.Sprint(probedValue)
	case !isManaged:
		return k, fmt.Errorf("--knob %s: a running service has only its probe's knobs, which are %s",
			k.name, strings.Join(slices.Sorted(maps.Keys(probed)), ", "))
	case strings.Contains(k.name, "."):
		return k, fmt.Errorf("--knob %s: that is no variable's name, and no probe that brunt may change offers it",
			k.name)
	}
	for _, value := range named.Values {
		setting := store.Setting{Name: k.name, Value: value, Way: way}
		if _, err := knobValue(setting); err != nil && (ofRuntime || way == store.ByKnob) {
			return k, err
		}
		if value != present {
			k.options = append(k.options, option{setting})
		}
	}
	return k, nil
}
