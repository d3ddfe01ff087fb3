package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/stats"
)

// noCause says what was seen in place of a finding. It is empty if there is a finding, or nothing to explain.
func noCause(m *model.Model, d Diagnosis) string {
	sawSomething := m.Loaded.Process != nil || m.Loaded.Activity != nil
	needsExplanation := m.Overloaded || d.Budget == nil && sawSomething
	if len(d.Findings) > 0 || !needsExplanation {
		return ""
	}
	return whatWasSeen(m, d)
}

func notesOn(m *model.Model, d Diagnosis) []string {
	var notes []string
	if d.NoCause != "" {
		notes = append(notes, d.NoCause)
	}
	if share := model.Ratio(m.TransientCores(), m.Loaded.Profile.Total); share >= thresholds.CPUCostShare {
		notes = append(notes, stats.FormatShare(share)+
			" of the service's CPU went to routes that ran only under overload, "+
			"such as the logins of new users. The shares leave that out.")
	}
	if m.Loaded.Inferred {
		notes = append(notes, "The server is not one that brunt knows, so request paths were inferred from which goroutines use its sockets.")
	}
	if streams := math.Round(m.Loaded.StreamCount); m.Loaded.StreamCount >= 1 {
		notes = append(notes, stats.FormatNumber(streams)+
			" requests look like long polls or streams, or are stuck; the time budget leaves them out.")
	}
	return notes
}

func warningsOn(m *model.Model) []string {
	p := m.Loaded.Process
	// With the machine's figures, a database that shares its cores is part of the diagnosis.
	unexplained := m.Machine == nil && m.Overloaded && m.Crowded() && !m.OutOfCPU()
	if p == nil || !m.Starved() && !unexplained {
		return nil
	}
	return []string{fmt.Sprintf("other processes on its machine take the CPU: the service got %.2f cores, "+
		"and on average %.1f of its threads were waiting for one", p.Cores, p.RunQueue)}
}

// whatWasSeen stands in for a finding when there is none.
func whatWasSeen(m *model.Model, d Diagnosis) string {
	profile := m.Loaded.Profile
	busy := m.Loaded.Utilization() == 0 || m.Loaded.Utilization() >= thresholds.ProcessorsBusy
	switch {
	case m.Machine != nil && m.Machine.Full && len(m.Loaded.Calls) > 0:
		return fmt.Sprintf("The CPU is full, and no one line dominates: %s.%s It needs more cores, or less work in many places.",
			rules.DescribeMachine(m), describeCalls(m))
	case slices.ContainsFunc(m.Bottlenecks, (*model.Resource).IsCPU) && profile.Total > 0 && m.Loaded.CPU != nil &&
		busy:
		overhead := profile.Sum(func(s *model.Sample) bool { return s.Activity.Kind == model.Overhead })
		return fmt.Sprintf("The service is out of CPU, and no one place in its code dominates: %s goes to the HTTP server, "+
			"the runtime and the kernel.%s It needs more cores or more replicas.",
			stats.FormatShare(overhead/profile.Total), describeCalls(m))
	case d.Budget == nil && m.Loaded.Activity != nil:
		return "Too few requests were seen in the service for a time budget."
	case d.Budget == nil && m.Loaded.Process != nil:
		return describeProcess(m)
	case d.Budget == nil:
		return "No cause was found in what could be seen."
	}
	top := d.Budget.Rows[0]
	return fmt.Sprintf("No known cause matched. The largest part of a request's time, %s, is %s.%s",
		stats.FormatShare(top.Share), top.Place(), describeCalls(m))
}

// describeCalls is a sentence on how many calls a request makes, or "".
func describeCalls(m *model.Model) string {
	var perRequest model.Ranking[string]
	lines := map[string]map[Site]bool{}
	for _, call := range m.Loaded.Calls {
		if call.Background || m.Rateless {
			continue
		}
		perRequest.Add(call.Name(), m.PerRequest(call))
		if lines[call.Name()] == nil {
			lines[call.Name()] = map[Site]bool{}
		}
		lines[call.Name()][m.Site(m.CallPlace(call.Path))] = true
	}
	var parts []string
	for _, entry := range perRequest.Sorted() {
		if entry.Amount >= thresholds.NegligibleShare {
			parts = append(parts,
				fmt.Sprintf("%.1f calls to %s from %d lines", entry.Amount, entry.Key, len(lines[entry.Key])))
		}
	}
	if parts == nil {
		return ""
	}
	return " The mean request makes " + strings.Join(parts, ", and ") + "."
}

// describeProcess is all that can be said of a service with no profiles.
func describeProcess(m *model.Model) string {
	p, cores := m.Loaded.Process, m.Loaded.Cores()
	use := fmt.Sprintf("Its process used %.2f cores", p.Cores)
	if cores > 0 {
		use = fmt.Sprintf("Its process used %.2f of %s cores", p.Cores, stats.FormatNumber(cores))
	}
	if p.RSSBytes > 0 {
		use += " and " + stats.FormatBytes(p.RSSBytes) + " of memory"
	}
	if memory := m.Loaded.Memory; memory != nil && memory.CyclesPerSecond >= 1 {
		use += fmt.Sprintf(", allocating %s and collecting %s times a second",
			stats.FormatBytes(memory.BytesPerSecond), stats.FormatNumber(memory.CyclesPerSecond))
	}
	const full = thresholds.ProcessorsFull
	switch {
	case !m.Overloaded && !m.OutOfCPU(), m.Starved():
		return use + "."
	case cores == 0 && p.Cores >= full:
		return use + ". If it has no more cores than that, it is out of CPU."
	case cores == 0:
		return use + ". If it is slow, and its CPU is not limited to that, it waits for something."
	case p.Cores+p.RunQueue >= full*cores && p.RunQueue > p.Cores/2:
		return use + ", and often waited for a core: it is out of CPU, and other processes compete for it."
	case p.Cores >= full*cores:
		return use + ": it is out of CPU."
	case math.Abs(p.Cores-1) <= 1-full:
		return use + ". One full core suggests one thread, or one lock, that everything goes through."
	}
	// A service is also overloaded when it only fails, and these figures can't tell the two apart.
	return use + ", so it is not short of CPU. If it is slow, it waits for something, such as a dependency, the disk or a limit of its own."
}
