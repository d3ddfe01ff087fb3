package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
)

// Knob is a setting of the user's, with the values to try.
type Knob struct {
	Name   string
	Values []string
}

// baseline is what is known of the service as it was given, from which its knobs follow.
type baseline struct {
	goal      store.Metric
	usage     collect.Usage
	isGo      bool
	gcPercent int64            // below zero for off
	maxMemory float64          // that the user allows; zero for no bound
	probed    map[string]int64 // the knobs that may be turned through the probe
	users     []knob
	findings  []diagnose.Finding
}

// sizeKinds is what a limit of a pool's, or one of the user's own, may be.
var sizeKinds = []rules.Knob{rules.SizeKnob, rules.IdleKnob}

// knobs lists them in the order to try: first what the diagnosis points to.
func (b baseline) knobs() []knob {
	all := slices.DeleteFunc(slices.Clone(b.users), func(k knob) bool { return len(k.options) == 0 })
	builtIn := b.poolKnobs()
	if b.isGo {
		builtIn = append(builtIn, b.collectorKnob(), b.procsKnob())
	}
	for _, k := range builtIn {
		// The user's values for a setting take the place of ours.
		k.options = slices.DeleteFunc(k.options, func(o option) bool {
			return slices.ContainsFunc(b.users, func(theirs knob) bool { return theirs.name == o[0].Name })
		})
		k.likely = b.rank(k) < len(b.findings) ||
			k.name == "GOGC" && (b.goal == store.MetricCPU || b.goal == store.MetricMemory)
		if len(k.options) > 2 && !k.likely {
			k.firstTry = len(k.options) / 2
		}
		if len(k.options) > 0 {
			all = append(all, k)
		}
	}
	slices.SortStableFunc(all, func(x, y knob) int { return cmp.Compare(b.rank(x), b.rank(y)) })
	return all
}

// rank is the place of the first finding that k may fix, or past the last.
func (b baseline) rank(k knob) int {
	if i := slices.IndexFunc(b.findings, k.mayFix); i >= 0 {
		return i
	}
	return len(b.findings)
}

func variable(name, value string) store.Setting {
	return store.Setting{Name: name, Value: value, Way: store.ByEnvironment}
}

func memoryLimit(bytes float64) store.Setting {
	return variable("GOMEMLIMIT", fmt.Sprintf("%.0fMiB", math.Max(math.Floor(bytes/(1<<20)), 1)))
}

// collectorKnob spends memory to save CPU, or the reverse if memory is the goal.
func (b baseline) collectorKnob() knob {
	const smallestHeap, withoutAsking = 4 << 20, 512 << 20
	k, u := knob{name: "GOGC", kinds: []rules.Knob{rules.CollectorKnob}}, b.usage
	percent := func(p int64) store.Setting { return variable("GOGC", strconv.FormatInt(p, 10)) }
	if b.goal == store.MetricMemory {
		from := b.gcPercent
		if from < 0 {
			from = 200
		}
		k.options = []option{{percent(max(from/2, 1))}, {percent(max(from/4, 1))}}
		return k
	}
	ceiling := cmp.Or(b.maxMemory, u.LimitBytes)
	if u.LimitBytes > 0 {
		ceiling = min(ceiling, u.LimitBytes)
	}
	// The limit leaves out what is not the Go runtime's, and is soft.
	limit, room := 0.85*ceiling, cmp.Or(ceiling, max(withoutAsking, 2.5*u.GoalBytes))
	var guard option
	if ceiling > 0 && limit > 1.5*u.LiveBytes {
		guard = option{memoryLimit(limit)}
	} else if u.GoLimitBytes > 0 && ceiling == 0 {
		guard = option{memoryLimit(room)}
	}
	if u.GoLimitBytes > 0 && guard != nil && cmp.Or(limit, room) > 1.1*u.GoLimitBytes {
		k.options = append(k.options, guard)
	}
	for p := max(2*b.gcPercent, 100); b.gcPercent >= 0 && p <= 16*max(b.gcPercent, 100); p *= 2 {
		goal := max(u.LiveBytes*(1+float64(p)/100), smallestHeap*float64(p)/100)
		if goal > room && (guard == nil || len(k.options) > 0) {
			break
		}
		k.options = append(k.options, append(option{percent(p)}, guard...))
	}
	if b.maxMemory > 0 && guard != nil && b.gcPercent >= 0 {
		k.options = append(k.options, append(option{variable("GOGC", "off")}, guard...))
	}
	return k
}

func (b baseline) procsKnob() knob {
	k := knob{name: "GOMAXPROCS", kinds: []rules.Knob{rules.ProcsKnob}}
	now := cmp.Or(b.usage.Procs, b.usage.Cores)
	counts := []float64{math.Ceil(b.usage.Cores), math.Ceil(now / 2), 2 * now}
	for i, count := range counts {
		if count >= 1 && count <= 1024 && count != now && !slices.Contains(counts[:i], count) {
			k.options = append(k.options, option{variable("GOMAXPROCS", fmt.Sprint(count))})
		}
	}
	return k
}

// poolKnobs stops at 64 connections, or four times a pool's size: its database
// has a limit, and other clients.
func (b baseline) poolKnobs() (knobs []knob) {
	const modest, longLived, largest = 64, 1800, 1 << 20
	for _, name := range slices.Sorted(maps.Keys(b.probed)) {
		pool, isPool := strings.CutSuffix(name, ".open")
		open := b.probed[name]
		if !isPool || open < 0 || open > largest { // a service may name a knob of its own so
			continue
		}
		set := func(limit string, value int64) store.Setting {
			return store.Setting{Name: pool + "." + limit, Value: strconv.FormatInt(value, 10), Way: store.ByKnob}
		}
		idle, hasIdle := b.probed[pool+".idle"]
		size := knob{name: name, kinds: sizeKinds, resource: model.PoolID(pool), addsLimit: open == 0}
		resize := func(to int64) {
			o := option{set("open", to)}
			if hasIdle && !size.addsLimit {
				o = append(o, set("idle", to))
			}
			size.options = append(size.options, o)
		}
		if maxIdle := cmp.Or(open, modest); hasIdle && idle < maxIdle {
			keepIdle := option{set("idle", maxIdle)}
			if size.addsLimit {
				// This is a knob of its own, so that it is not dropped with a limit that proves unsafe.
				knobs = append(knobs, knob{
					name: pool + ".idle", kinds: []rules.Knob{rules.IdleKnob}, resource: size.resource,
					options: []option{keepIdle},
				})
			} else {
				size.options = append(size.options, keepIdle)
			}
		}
		for to := cmp.Or(2*open, modest/4); to <= max(4*open, modest); to *= 2 {
			resize(to)
		}
		// A database that is the limit may do better with fewer.
		if open > 1 && slices.ContainsFunc(b.findings, callsForSmallerPool) {
			resize(open / 2)
		}
		knobs = append(knobs, size)
		if lifetime := b.probed[pool+".lifetime"]; lifetime > 0 && lifetime < longLived {
			knobs = append(knobs, knob{
				name: pool + ".lifetime", kinds: []rules.Knob{rules.IdleKnob}, resource: model.PoolID(pool),
				options: []option{{set("lifetime", longLived)}},
			})
		}
	}
	return knobs
}

func callsForSmallerPool(f diagnose.Finding) bool {
	return slices.Contains([]string{"slow-dependency", "slow-query", "db-lock-contention", "db-connection-limit"}, f.ID)
}

// knobValue reads a setting as the probe takes it.
func knobValue(s store.Setting) (int64, error) {
	number, shift := s.Value, 0
	if strings.EqualFold(number, "off") && (s.Name == "GOGC" || s.Name == "GOMEMLIMIT") {
		return map[string]int64{"GOGC": -1, "GOMEMLIMIT": math.MaxInt64}[s.Name], nil
	}
	for power, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if digits, found := strings.CutSuffix(number, unit); found {
			number, shift = digits, 10*(power+1)
		}
	}
	n, err := strconv.ParseInt(number, 10, 64-shift)
	if err != nil {
		return 0, fmt.Errorf("--knob %s: it takes whole numbers, and sizes such as 512MiB", s.Name)
	}
	return n << shift, nil
}
