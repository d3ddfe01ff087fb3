package rules

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Need is some evidence that a rule can't do without.
type Need struct {
	// Name is for the manual, and Remedy tells a user how to get it.
	Name, Remedy string
	met          func(*model.Model) bool
	// fromProfiles says that any service with net/http/pprof has it.
	fromProfiles bool
}

var (
	needsLoad = &Need{
		Name: "brunt's load", Remedy: "load and a cool-down: brunt run",
		met: func(m *model.Model) bool { return !m.Loaded.Passive },
	}
	needsCPUProfile = &Need{
		Name: "CPU profile", Remedy: "a CPU profile", fromProfiles: true,
		met: func(m *model.Model) bool { return m.Loaded.CPU != nil },
	}
	needsCollectorCPU = &Need{
		Name: "CPU profile", Remedy: "a CPU profile", fromProfiles: true,
		met: func(m *model.Model) bool {
			memory := m.Loaded.Memory
			knowsCollectorCost := memory != nil && (memory.CollectorCores > 0 || memory.CyclesPerSecond == 0)
			return m.Loaded.CPU != nil || knowsCollectorCost
		},
	}
	needsWaits = &Need{
		Name: "trace", Remedy: "an execution trace", fromProfiles: true,
		met: func(m *model.Model) bool { return m.Loaded.Activity != nil },
	}
	needsWaitsOrPools = &Need{
		Name: "trace", Remedy: "an execution trace", fromProfiles: true,
		met: func(m *model.Model) bool { return m.Loaded.Activity != nil || len(m.Loaded.Pools) > 0 },
	}
	needsReadableTrace = &Need{
		Name: "trace", Remedy: "an execution trace that this brunt can read",
		met: func(m *model.Model) bool { return m.Loaded.Activity == nil || m.Loaded.Activity.Traced },
	}
	needsHeapProfiles = &Need{
		Name: "heap profiles", Remedy: "a heap profile from before, and one from after", fromProfiles: true,
		met: func(m *model.Model) bool { return m.Loaded.Allocated != nil },
	}
	needsLiveHeap = &Need{
		Name: "heap profiles", Remedy: "a heap profile", fromProfiles: true,
		met: func(m *model.Model) bool { return m.Loaded.Live != nil || hasProfiles(m) },
	}
	needsGoroutineCounts = &Need{
		Name: "goroutine profiles", Remedy: "a goroutine profile", fromProfiles: true,
		met: func(m *model.Model) bool {
			return hasProfiles(m) || m.Loaded.Retained != nil && m.Loaded.Retained.Goroutines != nil
		},
	}
	needsCollector = &Need{
		Name: "collector's statistics", Remedy: "the collector's statistics, from a live process",
		met: func(m *model.Model) bool { return m.Loaded.Memory != nil },
	}
	needsProcess = &Need{
		Name: "kernel's counters", Remedy: "the kernel's counters: --pid N, --build PKG or kit/probe",
		met: func(m *model.Model) bool { return m.Loaded.Process != nil },
	}
	needsKernel = &Need{
		Name: "kernel's counters", Remedy: "the kernel's counters: --pid N or kit/probe",
		met: func(m *model.Model) bool { return m.Loaded.Process == nil || !m.Loaded.Process.FromMetrics },
	}
	needsHooks = &Need{
		Name: "hooks", Remedy: "the hooks of --build PKG",
		met: func(m *model.Model) bool {
			return m.Loaded.Activity == nil || m.Loaded.Activity.Hooked || len(m.Loaded.Calls) == 0
		},
	}
	needsSQLServer = &Need{
		Name: "`--postgres` or `--mysql`", Remedy: "the database's own statistics: --postgres URL or --mysql DSN",
		met: func(m *model.Model) bool {
			return seesInside(m, evidence.ProtocolPostgres) && seesInside(m, evidence.ProtocolMySQL)
		},
	}
	needsRedisServer = &Need{
		Name: "`--redis`", Remedy: "Redis's own statistics: --redis URL",
		met: func(m *model.Model) bool { return seesInside(m, evidence.ProtocolRedis) },
	}
	needsOverload = &Need{
		Name: "an overload", Remedy: "to know that the service is too slow now: --strained",
		met: func(m *model.Model) bool { return !m.Loaded.Passive || m.Overloaded },
	}

	// needsInOrder decides which remedy is named for a check that lacks several things.
	needsInOrder = []*Need{
		needsLoad, needsCPUProfile, needsCollectorCPU, needsWaits, needsWaitsOrPools, needsReadableTrace,
		needsHeapProfiles, needsLiveHeap, needsGoroutineCounts, needsCollector, needsProcess, needsKernel, needsHooks,
		needsSQLServer, needsRedisServer, needsOverload,
	}
)

// seesInside is also true of a kind of server that the service is not seen to call.
func seesInside(m *model.Model, protocol string) bool {
	isCalled := slices.ContainsFunc(m.Loaded.Calls, func(call *model.Call) bool { return call.Protocol == protocol })
	return !isCalled || slices.ContainsFunc(m.Servers, func(s *model.Server) bool { return s.Protocol == protocol })
}

func hasProfiles(m *model.Model) bool {
	return m.Loaded.CPU != nil || m.Loaded.Activity != nil || m.Loaded.Live != nil
}

// Gap is checks that could not run, and what would let them.
type Gap struct {
	Checks []string `json:"checks"` // finding ids
	Needs  string   `json:"needs"`
}

// Unchecked lists the rules that lacked evidence. It leaves out what was found all the same, by lesser signs.
func Unchecked(m *model.Model, found []Finding) []Gap {
	listed := map[string]bool{}
	for _, f := range found {
		listed[f.ID] = true
	}
	var gaps []Gap
	for _, need := range needsInOrder {
		if need.met(m) {
			continue
		}
		remedy := need.Remedy
		if need.fromProfiles && !hasProfiles(m) {
			remedy = "a Go service's profiles: --build PKG, or net/http/pprof in the service and --pprof"
		}
		for _, rule := range All {
			if listed[rule.ID] || !slices.Contains(rule.Needs, need) {
				continue
			}
			listed[rule.ID] = true
			i := slices.IndexFunc(gaps, func(gap Gap) bool { return gap.Needs == remedy })
			if i < 0 {
				i, gaps = len(gaps), append(gaps, Gap{Needs: remedy})
			}
			gaps[i].Checks = append(gaps[i].Checks, rule.ID)
		}
	}
	return gaps
}
