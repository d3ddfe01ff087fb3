package doctor

import (
	"fmt"
	"os"
	"runtime"

	"github.com/brunt-dev/brunt/kit/probe"
)

// ReadHost reads this machine's settings, given this process's limit on open files.
func ReadHost(descriptorLimit int) Host {
	h := Host{Cores: runtime.NumCPU(), DescriptorLimit: descriptorLimit}
	var firstPort, lastPort int
	for name, into := range map[string][]any{
		"core/somaxconn":           {&h.ListenBacklog},
		"ipv4/tcp_max_syn_backlog": {&h.SYNBacklog},
		"ipv4/tcp_tw_reuse":        {&h.ReusesTimeWait},
		"ipv4/ip_local_port_range": {&firstPort, &lastPort},
	} {
		text, _ := os.ReadFile("/proc/sys/net/" + name)
		fmt.Sscan(string(text), into...)
	}
	if lastPort > 0 {
		h.Ports = lastPort - firstPort + 1
	}
	if self, err := probe.ReadProcess(os.Getpid()); err == nil {
		h.QuotaCores = self.QuotaCores
	}
	return h
}
