package model

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

// otherProcessCores is the machine's busy cores that are not the service's, brunt's or a dependency's.
func (m *Model) otherProcessCores() float64 {
	rest := m.Loaded.Machine.Busy - m.Loaded.UsedCores() - m.Loaded.Machine.Generator
	for _, d := range m.dependencyCPU() {
		rest -= d.Busy
	}
	return max(rest, 0)
}

// dependencyCPU divides the cores of each server on this machine among the calls to it. What no known process used goes
// to the other local dependencies.
func (m *Model) dependencyCPU() []*Demand {
	machine := m.Loaded.Machine
	if machine.Servers == nil || m.dependencyDemands != nil {
		return m.dependencyDemands
	}
	unknown := machine.Busy - m.Loaded.UsedCores() - machine.Generator
	isSeen := map[string]bool{} // by protocol
	for _, s := range m.Servers {
		if s.HostCores > 0 && machine.Servers[s.Protocol] > 0 && s.Busy() > 0 {
			isSeen[s.Protocol] = true
			unknown -= s.Cores
			m.dependencyDemands = append(m.dependencyDemands, m.coreDemands(s, s.Cores)...)
		}
	}
	var servers []string
	byServer := map[string][]*Demand{}
	for _, d := range m.callDemands(m.Loaded.Calls) {
		if !d.Call.isLocal() || isSeen[d.Call.Protocol] {
			continue
		}
		server := ""
		if _, known := machine.Servers[d.Call.Protocol]; known {
			server = d.Call.Protocol
		}
		if byServer[server] == nil {
			servers = append(servers, server)
		}
		byServer[server] = append(byServer[server], d)
	}
	for _, server := range servers {
		unknown -= machine.Servers[server]
	}
	for _, server := range servers {
		cores := machine.Servers[server]
		if server == "" {
			cores = max(unknown, 0)
		}
		m.divideCores(cores, byServer[server], server != "")
		m.dependencyDemands = append(m.dependencyDemands, byServer[server]...)
	}
	return m.dependencyDemands
}

// divideCores turns the demands' times into their parts of a server's cores. Most of a quick call's time is the way
// there and back, and a commit's is a wait for the disk. So each call gets what a quick one costs, and the rest goes to
// those that take much longer than the median. A server can't work on a call for longer than the call takes. If the
// cores are not known to be the server's, they may be a stranger's, and only new connections get the rest.
func (m *Model) divideCores(cores float64, demands []*Demand, known bool) {
	quick, slow := make([]float64, len(demands)), make([]float64, len(demands))
	var allQuick, allSlow float64
	medians := map[Dependency]float64{}
	for i, d := range demands {
		call := d.Call
		if _, seen := medians[call.Dependency]; !seen {
			medians[call.Dependency] = m.MedianEach(call.Dependency, func(*Call) bool { return true })
		}
		switch {
		case d.Connects:
			slow[i] = d.Expected
		case known && !golang.EndsTransaction(call.Stack):
			usual := min(thresholds.SlowCallRatio*medians[call.Dependency], thresholds.LongComputeSeconds)
			slow[i] = max(d.Expected-usual*call.RoundTrips, 0)
			fallthrough
		default:
			quick[i] = min(d.Expected, thresholds.QuickCallCPU*call.RoundTrips)
		}
		allQuick += quick[i]
		allSlow += slow[i]
	}
	forSlow := min(max(cores-allQuick, 0), allSlow)
	forQuick := cores - forSlow
	if !known {
		forQuick = min(forQuick, allQuick)
	}
	for i, d := range demands {
		d.Busy = min(forQuick*Ratio(quick[i], allQuick)+forSlow*Ratio(slow[i], allSlow), d.Busy)
		d.Expected, d.ServerCPU = d.Busy*m.shortfall(d.Call), true
	}
}
