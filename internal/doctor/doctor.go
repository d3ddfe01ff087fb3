// Package doctor checks a host's settings against a planned load. It changes nothing.
package doctor

import (
	"fmt"
	"math"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Plan is the load that the host should be ready for, as generator or as server.
type Plan struct {
	Connections int     `json:"connections"`
	Rate        float64 `json:"rate"`
	// NoKeepAlive means that each request makes a new connection.
	NoKeepAlive bool `json:"no_keepalive"`
}

// Host is a machine's settings. A number that could not be read is zero.
type Host struct {
	Cores           int
	QuotaCores      float64
	DescriptorLimit int
	ListenBacklog   int // net.core.somaxconn
	SYNBacklog      int
	Ports           int // in the local range
	ReusesTimeWait  int // net.ipv4.tcp_tw_reuse: 1 everywhere, 2 on loopback
}

// Check is one setting's verdict.
type Check struct {
	Name    string `json:"name"`
	Verdict string `json:"verdict"` // "ok", "problem" or "unknown"
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// The verdicts.
const (
	OK      = "ok"
	Problem = "problem"
	Unknown = "unknown"
)

const (
	spareDescriptors = 64
	timeWaitSeconds  = 60
	// easyRate is what one of brunt's cores sends with half of its time to spare.
	easyRate = 40_000
)

// Examine runs every check.
func Examine(h Host, p Plan) []Check {
	n := func(x int) string { return stats.FormatNumber(float64(x)) }
	atLeast := func(name, what string, have, need int, consequence, fix string) Check {
		switch {
		case have == 0:
			return Check{name, Unknown, what + " can't be read on this system", ""}
		case have >= need:
			return Check{name, OK, fmt.Sprintf("%s is %s, and %s will do", what, n(have), n(need)), ""}
		}
		return Check{
			name, Problem, fmt.Sprintf("%s is %s, and the plan needs %s: %s", what, n(have), n(need), consequence),
			fix,
		}
	}
	descriptors := p.Connections + spareDescriptors
	// Connections opened at once queue before accept; a server drains them as they come.
	burst := min(p.Connections, 4096)
	return []Check{
		atLeast("descriptors", "the limit on open files", h.DescriptorLimit, descriptors, "connections will fail",
			fmt.Sprintf("ulimit -n %d (as root, if that is above `ulimit -Hn`; for a systemd service, LimitNOFILE=%[1]d)", descriptors)),
		atLeast("listen backlog", "net.core.somaxconn", h.ListenBacklog, burst, "a burst of connections will be dropped, and tried again a second later",
			fmt.Sprintf("sysctl -w net.core.somaxconn=%d, then restart the server", burst)),
		atLeast("SYN backlog", "net.ipv4.tcp_max_syn_backlog", h.SYNBacklog, burst, "a burst of connections from other machines may be dropped",
			fmt.Sprintf("sysctl -w net.ipv4.tcp_max_syn_backlog=%d", burst)),
		atLeast("ports", "the number of local ports", h.Ports, p.Connections,
			"connections to one address will fail", portsFix(p.Connections)),
		checkTimeWait(h, p),
		checkCPU(h, p),
	}
}

func portsFix(connections int) string {
	const widest = 65535 - 10240
	if connections > widest {
		return "no range is wide enough: give the target several addresses, or send from several machines"
	}
	return "sysctl -w net.ipv4.ip_local_port_range='10240 65535'"
}

func checkTimeWait(h Host, p Plan) Check {
	const name = "TIME_WAIT"
	held := p.Rate * timeWaitSeconds
	switch {
	case !p.NoKeepAlive:
		return Check{name, OK, "connections are kept alive, so few ports are left waiting", ""}
	case h.Ports == 0:
		return Check{name, Unknown, "the port range can't be read on this system", ""}
	case held <= float64(h.Ports):
		return Check{
			name, OK,
			fmt.Sprintf("about %s ports will be waiting, of %s",
				stats.FormatNumber(held), stats.FormatNumber(float64(h.Ports))),
			"",
		}
	case p.Rate > float64(h.Ports):
		return Check{
			name, Problem, "even reused after a second, the local ports are fewer than one second's connections",
			"keep connections alive, or give the target several addresses",
		}
	case h.ReusesTimeWait == 1:
		return Check{name, OK, "waiting ports are reused (net.ipv4.tcp_tw_reuse is 1)", ""}
	}
	detail := fmt.Sprintf("a closed connection holds its port for a minute, so ports run out above %s connections a second", stats.FormatNumber(math.Floor(float64(h.Ports)/timeWaitSeconds)))
	if h.ReusesTimeWait == 2 {
		detail += ", except on loopback"
	}
	return Check{name, Problem, detail, "sysctl -w net.ipv4.tcp_tw_reuse=1, or keep connections alive"}
}

func checkCPU(h Host, p Plan) Check {
	const name = "CPU"
	cores, of := float64(h.Cores), fmt.Sprintf("cores: %d, with no quota", h.Cores)
	limited := h.QuotaCores > 0 && h.QuotaCores < cores
	if limited {
		cores = h.QuotaCores
		of = fmt.Sprintf("the CPU quota is %s of %d cores", stats.FormatNumber(h.QuotaCores), h.Cores)
	}
	switch need := p.Rate / easyRate; {
	case need > cores:
		return Check{
			name, Problem,
			fmt.Sprintf("%s, and sending this rate wants about %s", of, stats.FormatNumber(math.Ceil(need))),
			"use a larger machine, or raise the container's CPU limit",
		}
	case limited && cores < 1:
		return Check{
			name, Problem,
			of + ": a process that uses it up is frozen for the rest of each period, and that shows as latency",
			"raise the container's CPU limit to at least one core",
		}
	}
	return Check{name, OK, of, ""}
}
