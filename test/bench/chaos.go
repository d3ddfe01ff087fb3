//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// chaosProxy describes brunt chaos as a proxy. It has no config file, so its flags are kept in one.
func (b *bench) chaosProxy(name, scheme string) proxy {
	return proxy{
		name: name,
		command: func(config string) []string {
			flags, _ := os.ReadFile(config)
			return append([]string{b.brunt, "chaos"}, strings.Fields(string(flags))...)
		},
		config: func(s proxySetup) string { return "--listen " + s.listen + " --to " + scheme + s.upstream },
	}
}

var toxiproxy = proxy{
	name: "toxiproxy",
	command: func(config string) []string {
		return []string{"toxiproxy-server", "-config", config, "-host", "127.0.0.1", "-port", "0"}
	},
	config: func(s proxySetup) string {
		return fmt.Sprintf(`[{"name": "api", "listen": %q, "upstream": %q, "enabled": true}]`, s.listen, s.upstream)
	},
}

// chaos measures the latency and the throughput of fault-injection proxies while no fault is set.
func (b *bench) chaos() error {
	proxies := []proxy{b.chaosProxy("brunt chaos", ""), b.chaosProxy("brunt chaos, reading HTTP", "http://")}
	if installed("toxiproxy-server") {
		proxies = append(proxies, toxiproxy)
	}
	return b.withNginxOn(b.generatorCore, "", func(origin string) error {
		var started []runningProxy
		for _, p := range proxies {
			running, err := b.startProxy(p, proxySetup{upstream: strings.TrimPrefix(origin, "http://")})
			if err != nil {
				return err
			}
			defer running.stop()
			started = append(started, running)
		}
		return b.compareChaosProxies(started, origin)
	})
}

func (b *bench) compareChaosProxies(proxies []runningProxy, upstreamOrigin string) error {
	// The baseline has no process of its own. It borrows a pid, and its CPU time is not reported.
	direct := runningProxy{proxy: proxy{name: "none"}, origin: upstreamOrigin, pid: proxies[0].pid}
	paced, err := b.interleave(append(proxies, direct), get("/small", "-R", "2000"))
	if err != nil {
		return err
	}
	small, err := b.interleave(proxies, get("/small"))
	if err != nil {
		return err
	}
	large, err := b.interleave(proxies, get("/mebibyte", "-c8"))
	if err != nil {
		return err
	}
	baseline := paced[len(proxies)]
	fmt.Println("| Proxy | Added to p50 at 2,000/s | Added to p99 | Small requests a second | brunt chaos ÷ it | MiB a second | brunt chaos ÷ it |\n|---|--:|--:|--:|--:|--:|--:|")
	for i, p := range proxies {
		addedP50 := rig.Spread("%.0f µs", b.rounds, func(round int) float64 {
			return 1e3 * (*paced[i][round].Latency.P50 - *baseline[round].Latency.P50)
		})
		addedP99 := rig.Spread("%.0f µs", b.rounds, func(round int) float64 {
			return 1e3 * (*paced[i][round].Latency.P99 - *baseline[round].Latency.P99)
		})
		fmt.Printf("| %s | %s | %s | %s | %s |\n",
			p.name, addedP50, addedP99, throughputCells(small, i), throughputCells(large, i))
	}
	return nil
}

// throughputCells formats two table cells: proxy i's median rate, and the first proxy's ratio to it.
func throughputCells(runs [][]proxyRun, i int) string {
	var rates, ratios []float64
	for round, run := range runs[i] {
		rates = append(rates, run.Rate.OK)
		ratios = append(ratios, runs[0][round].Rate.OK/run.Rate.OK)
	}
	return stats.FormatNumber(stats.Median(rates)) + " | " + textIf(i > 0, rig.Ratios(ratios))
}
