package doctor

import (
	"runtime"
	"strings"
	"testing"
)

func TestExamine(t *testing.T) {
	roomy := Host{
		Cores: 4, DescriptorLimit: 65536, ListenBacklog: 4096, SYNBacklog: 4096, Ports: 28232, ReusesTimeWait: 2,
	}
	with := func(change func(*Host)) Host { h := roomy; change(&h); return h }
	usual, churning := Plan{Connections: 1000, Rate: 5000}, Plan{Connections: 100, Rate: 5000, NoKeepAlive: true}
	for _, c := range []struct {
		host     Host
		plan     Plan
		problems string
	}{
		{roomy, usual, ""},
		{Host{Cores: 4}, churning, ""},
		{with(func(h *Host) { h.DescriptorLimit = 1024 }), usual, "descriptors"},
		{with(func(h *Host) { h.ListenBacklog, h.SYNBacklog = 128, 128 }), usual, "listen backlog, SYN backlog"},
		{roomy, Plan{Connections: 30_000}, "ports"},
		{roomy, churning, "TIME_WAIT"},
		{with(func(h *Host) { h.ReusesTimeWait = 1 }), churning, ""},
		{with(func(h *Host) { h.QuotaCores = 0.5 }), usual, "CPU"},
		{roomy, Plan{Connections: 100, Rate: 1e6}, "CPU"},
	} {
		var problems []string
		for _, check := range Examine(c.host, c.plan) {
			if (check.Verdict == Problem) != (check.Fix != "") {
				t.Errorf("a fix goes with a problem: %+v", check)
			}
			if check.Verdict == Problem {
				problems = append(problems, check.Name)
			}
		}
		if got := strings.Join(problems, ", "); got != c.problems {
			t.Errorf("%+v for %+v: %q, want %q", c.host, c.plan, got, c.problems)
		}
	}
}

func TestReadHost(t *testing.T) {
	if h := ReadHost(1); h.Cores < 1 || runtime.GOOS == "linux" && (h.Ports < 1 || h.ListenBacklog < 1) {
		t.Errorf("%+v", h)
	}
}
