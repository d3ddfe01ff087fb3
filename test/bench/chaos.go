//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

func (b *bench) chaosProxy(name, scheme string) proxy {
	command := func(config string) []string {
		flags, _ := os.ReadFile(config)
		return append([]string{b.brunt, "chaos"}, strings.Fields(string(flags))...)
	}
	return proxy{name, command, func(s setup) string { return "--listen " + s.listen + " --to " + scheme + s.upstream }}
}

var toxiproxy = proxy{"toxiproxy", func(config string) []string {
	return []string{"toxiproxy-server", "-config", config, "-host", "127.0.0.1", "-port", "0"}
}, func(s setup) string {
	return fmt.Sprintf(`[{"name": "api", "listen": %q, "upstream": %q, "enabled": true}]`, s.listen, s.upstream)
}}

// chaos has no fault set.
func (b *bench) chaos() error {
	proxies := []proxy{b.chaosProxy("brunt chaos", ""), b.chaosProxy("brunt chaos, reading HTTP", "http://")}
	if installed("toxiproxy-server") {
		proxies = append(proxies, toxiproxy)
	}
	return b.withNginxOn(b.generatorCore, "", func(origin string) error {
		var all []running
		for _, p := range proxies {
			r, err := b.startProxy(p, setup{upstream: strings.TrimPrefix(origin, "http://")})
			if err != nil {
				return err
			}
			defer r.stop()
			all = append(all, r)
		}
		direct := running{proxy: proxy{name: "none"}, origin: origin, pid: all[0].pid}
		paced, err := b.interleave(append(all, direct), get("/small", "-R", "2000"))
		if err != nil {
			return err
		}
		small, err := b.interleave(all, get("/small"))
		if err != nil {
			return err
		}
		large, err := b.interleave(all, get("/mebibyte", "-c8"))
		if err != nil {
			return err
		}
		fmt.Println("| Proxy | Added to p50 at 2,000/s | Added to p99 | Small requests a second | brunt chaos ÷ it | MiB a second | brunt chaos ÷ it |\n|---|--:|--:|--:|--:|--:|--:|")
		for i, r := range all {
			added := func(figure func(proxyRun) float64) string {
				return rig.Spread("%.0f µs", b.rounds, func(round int) float64 {
					return 1e3 * (figure(paced[i][round]) - figure(paced[len(all)][round]))
				})
			}
			throughput := func(showings [][]proxyRun) string {
				var rates, ratios []float64
				for round, s := range showings[i] {
					rates, ratios = append(rates, s.Rate.OK), append(ratios, showings[0][round].Rate.OK/s.Rate.OK)
				}
				return stats.FormatNumber(stats.Median(rates)) + " | " + choose(i > 0, rig.Ratios(ratios))
			}
			fmt.Printf("| %s | %s | %s | %s | %s |\n", r.name,
				added(func(s proxyRun) float64 { return *s.Latency.P50 }), added(func(s proxyRun) float64 {
					return *s.Latency.P99
				}), throughput(small), throughput(large))
		}
		return nil
	})
}
