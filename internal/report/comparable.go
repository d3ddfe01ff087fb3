package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// loadFacts must be alike for two runs to be comparable. What a run didn't record is missing.
func loadFacts(run *store.Run) map[string]string {
	facts := map[string]string{"command": run.Command, "target": run.Target.String(), "SLO": "none"}
	if run.SLO != nil {
		facts["SLO"] = run.SLO.Objective
	}
	if x := run.Experiment(); x != nil {
		facts["SLO"] = x.Objective
	}
	if run.Loaded() {
		facts["request"] = fmt.Sprintf("%d headers and %d bytes of body", len(run.Target.Headers), run.Target.BodyBytes)
		facts["protocol"] = "HTTP/1.1"
		if run.Target.HTTP2 {
			facts["protocol"] = "HTTP/2"
		}
		facts["scenario"], facts["unit"] = run.Target.Digest, run.RateUnit()
		facts["load"] = count(uint64(run.Connections.Cap)) + " connections"
		if x := run.Experiment(); x != nil && x.Goal == store.MetricCapacity {
			facts["load"] = "trials on up to " + facts["load"]
		} else if run.Capacity != nil {
			facts["load"] = "a search on up to " + facts["load"]
		} else if run.Rate.Asked != nil {
			facts["load"] = stats.FormatNumber(*run.Rate.Asked) + " " + run.RateUnit() + " on up to " + facts["load"]
		}
	}
	if len(run.BreakingPoints) > 0 {
		facts["command"] = "find --by faults"
	}
	if run.Workers != nil {
		facts["fleet"] = count(uint64(len(run.Workers))) + " workers"
	}
	if p := run.Provenance; p != nil {
		facts["machine"] = describeHardware(p.Hardware)
		facts["timeout"], facts["warm-up"] = span(p.Settings.TimeoutSeconds), span(p.Settings.WarmupSeconds)
		facts["observing"] = "off"
		if p.Settings.Observed {
			facts["observing"] = "on"
		}
	}
	return facts
}

func describeHardware(h store.Hardware) string {
	text := strings.TrimSpace(fmt.Sprintf("%s %s, %d cores", h.CPU, h.System, h.Cores))
	if h.MemoryBytes > 0 {
		text += fmt.Sprintf(", %.0f GiB", float64(h.MemoryBytes)/(1<<30))
	}
	return text
}

// serviceFacts may differ on purpose.
func serviceFacts(run *store.Run) map[string]string {
	facts := map[string]string{}
	if p := run.Provenance; p != nil {
		facts["commit"] = shortCommit(run)
		if run.Launch != nil {
			var settings []string
			for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
				settings = append(settings, name+"="+p.Environment[name])
			}
			facts["environment"] = strings.Join(settings, " ")
		}
	}
	if l := run.Launch; l != nil {
		facts["built package"] = l.Built
		if l.Built == "" {
			facts["command line"] = strings.Join(l.Command, " ")
		} else {
			facts["argument list"] = strings.Join(l.Command, " ")
		}
		facts["CPU limit"], facts["memory limit"] = "", ""
		if l.CPUs > 0 {
			facts["CPU limit"] = stats.FormatNumber(l.CPUs)
		}
		if l.MemoryBytes > 0 {
			facts["memory limit"] = stats.FormatBytes(float64(l.MemoryBytes))
		}
	}
	return facts
}

// shortCommit has a plus sign if there were changes on top of it.
func shortCommit(run *store.Run) string {
	p := run.Provenance
	if p == nil {
		return ""
	}
	short := p.Commit[:min(len(p.Commit), 7)]
	if p.Dirty {
		return short + "+"
	}
	return short
}

func differences(a, b *store.Run, factsOf func(*store.Run) map[string]string) []string {
	found, ofA, ofB := []string{}, factsOf(a), factsOf(b)
	for _, name := range slices.Sorted(maps.Keys(ofA)) {
		if other, known := ofB[name]; known && other != ofA[name] {
			found = append(found,
				fmt.Sprintf("the %s differs: %s, then %s", name, cmp.Or(ofA[name], "none"), cmp.Or(other, "none")))
		}
	}
	return found
}

func incompatibilities(a, b *store.Run) []string {
	found := differences(a, b, loadFacts)
	if math.Max(a.Seconds, b.Seconds) > 2*math.Min(a.Seconds, b.Seconds) && a.Command == b.Command {
		found = append(found, fmt.Sprintf("their lengths differ: %s, then %s", span(a.Seconds), span(b.Seconds)))
	}
	if (a.Workers == nil) != (b.Workers == nil) {
		found = append(found, "only one of them was sent by workers")
	}
	for _, run := range []*store.Run{a, b} {
		switch {
		case run.Stopped != "":
			found = append(found, fmt.Sprintf("%s ended early (%s)", run.ID, run.Stopped))
		case run.LimitedBy == load.ByGenerator || run.Capacity != nil && run.LimitedBy == load.ByConnections:
			found = append(found, run.ID+" measured brunt's own limit, not the service's")
		case run.Outcome() == store.OutcomeInconclusive:
			found = append(found, run.ID+" was inconclusive")
		case ofOneTrial(run) && capacityFigure.of(run) == nil:
			found = append(found, run.ID+" is an experiment that gave no capacity; its own report has its results")
		case run.Capacity != nil && run.Capacity.FailsAt == nil:
			found = append(found, run.ID+" reached the ceiling of its search, so its capacity is only a lower bound")
		}
	}
	return found
}
