package collect

import "github.com/brunt-dev/brunt/internal/evidence"

// machine returns nil unless the kernel's figures tell how busy the service's cores were.
func (r *Recording) machine() *evidence.Machine {
	from, to, seconds := r.From.Process, r.To.Process, r.To.Seconds-r.From.Seconds
	if from == nil || to == nil || to.MachineCores == 0 || seconds <= 0 {
		return nil
	}
	busy := max(to.MachineBusySeconds-from.MachineBusySeconds, 0) / seconds
	machine := &evidence.Machine{Cores: to.MachineCores, Busy: min(busy, to.MachineCores)}
	if len(r.Neighbors) != 2 || r.Neighbors[1].UnixSeconds <= r.Neighbors[0].UnixSeconds {
		return machine
	}
	before, after := r.Neighbors[0], r.Neighbors[1]
	cores := func(before, after float64) float64 {
		return max(after-before, 0) / (r.Neighbors[1].UnixSeconds - r.Neighbors[0].UnixSeconds)
	}
	machine.Generator = cores(before.Generator, after.Generator)
	machine.Servers = map[string]float64{}
	for protocol, used := range after.Servers {
		machine.Servers[protocol] = cores(before.Servers[protocol], used)
	}
	return machine
}
