//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/kit/probe"
	"github.com/brunt-dev/brunt/test/rig"
)

// proxyComparison is proxies that each have the server's core in turn. The generator and the upstream share the other.
type proxyComparison struct {
	setup
	proxies []proxy // the first is ours
	// load gives brunt's arguments.
	load func(r running) []string
}

// proxyRun is one proxy's turn.
type proxyRun struct {
	*store.Run
	perCPUSecond float64
}

func get(path string, more ...string) func(running) []string {
	return func(r running) []string { return append([]string{r.origin + path, "-c64"}, more...) }
}

func (b *bench) withPeers(peers ...proxy) []proxy {
	return append([]proxy{b.gateway("brunt-gateway", "", "")},
		slices.DeleteFunc(peers, func(p proxy) bool { return !installed(p.command("")[0]) })...)
}

func (b *bench) gatewayPlain() error {
	guarded, err := b.guarded()
	if err == nil {
		err = b.write("tokens.yaml", []byte("feeds: {users: tokens.csv}\nsteps: [{get: /small, headers: {Authorization: 'Bearer {{users.token}}'}}]"))
	}
	if err != nil {
		return err
	}
	filtered := b.filtered().gateway("brunt-gateway without io_uring", "", "")
	proxies := append(b.withPeers(nginx, haproxy, caddy), guarded, filtered)
	return b.efficiency(proxyComparison{proxies: proxies, load: func(r running) []string {
		if r.name == guarded.name {
			return []string{filepath.Join(b.dir, "tokens.yaml"), "--to", r.origin, "-c64"}
		}
		return get("/small")(r)
	}})
}

func (b *bench) gatewayTLS() error {
	return b.efficiency(proxyComparison{setup{tls: true}, b.withPeers(nginx, haproxy), get("/small")})
}

func (b *bench) gatewayHTTP2() error {
	return b.efficiency(proxyComparison{
		setup{tls: true}, b.withPeers(nginx, haproxy), get("/small", "--http2", "-c8", "--streams", "8"),
	})
}

func (b *bench) gatewayH2C() error {
	return b.efficiency(proxyComparison{
		setup{h2c: true}, b.withPeers(nginx, haproxy), get("/small", "--http2", "-c8", "--streams", "8"),
	})
}

// gatewayGRPC makes unary calls to grpc-go's health service.
func (b *bench) gatewayGRPC() error {
	if err := b.write("health.proto", []byte(healthProto)); err != nil {
		return err
	}
	return b.efficiency(proxyComparison{setup{grpc: true}, b.withPeers(nginx, haproxy), func(r running) []string {
		method := strings.Replace(r.origin, "http", "grpc", 1) + "/grpc.health.v1.Health/Check"
		return []string{
			method, "--proto", filepath.Join(b.dir, "health.proto"), "--body", `{"service":"matches"}`, "-c8",
			"--streams", "8",
		}
	}})
}

// healthProto spares the proxies a call of the reflection service.
const healthProto = `syntax = "proto3";
package grpc.health.v1;
message Question { string service = 1; }
message Answer { int32 status = 1; }
service Health { rpc Check(Question) returns (Answer); }
`

func (b *bench) gatewayLarge() error {
	roomy := nginxProxy("nginx", "", "proxy_buffering off; proxy_buffer_size 128k; proxy_buffers 4 128k;")
	splicing := haproxyProxy("HAProxy, splicing", "option splice-response")
	return b.efficiency(proxyComparison{proxies: b.withPeers(roomy, haproxy, splicing), load: get("/mebibyte")})
}

func (b *bench) gatewayRoutes() error {
	if err := b.write("routes.yaml", []byte("steps: [{get: '/service{{int 0 9999}}/small'}]")); err != nil {
		return err
	}
	return b.efficiency(proxyComparison{setup{routes: 10_000}, b.withPeers(nginx, haproxy), func(r running) []string {
		return []string{filepath.Join(b.dir, "routes.yaml"), "--to", r.origin, "-c64"}
	}})
}

func (b *bench) efficiency(c proxyComparison) error {
	return b.hold(c, func(all []running) error {
		showings, err := b.interleave(all, c.load)
		if err != nil {
			return err
		}
		for _, r := range all {
			if r.ours() {
				if err := r.checkLog(); err != nil {
					return err
				}
			}
		}
		fmt.Printf("| Proxy | Requests per CPU-second | Requests a second | brunt-gateway ÷ proxy, median of %d (range) |\n|---|--:|--:|--:|\n", b.rounds)
		bestPeer := make([]float64, b.rounds)
		for i, r := range all {
			var efficiency, rates, ratios []float64
			for round, s := range showings[i] {
				efficiency, rates = append(efficiency, s.perCPUSecond), append(rates, s.Rate.OK)
				ratios = append(ratios, showings[0][round].perCPUSecond/s.perCPUSecond)
				if !r.ours() {
					bestPeer[round] = max(bestPeer[round], s.perCPUSecond)
				}
			}
			fmt.Printf("| %s | %s | %s | %s |\n", r.name, stats.FormatNumber(stats.Median(efficiency)),
				stats.FormatNumber(stats.Median(rates)), choose(i > 0, rig.Ratios(ratios)))
		}
		for round, best := range bestPeer {
			bestPeer[round] = showings[0][round].perCPUSecond / best
		}
		fmt.Printf("| the best peer of each round | | | %s |\n", rig.Ratios(bestPeer))
		return nil
	})
}

// gatewayLatency offers all the same rate: half of what the slowest of them can do.
func (b *bench) gatewayLatency() error {
	return b.hold(proxyComparison{proxies: b.withPeers(nginx, haproxy)}, func(all []running) error {
		var peaks []float64
		for _, r := range all {
			s, err := b.show(r, get("/small"))
			if err != nil {
				return err
			}
			peaks = append(peaks, s.Rate.OK)
		}
		rate := int(slices.Min(peaks) / 2)
		showings, err := b.interleave(all, get("/small", "-R", fmt.Sprint(rate)))
		if err != nil {
			return err
		}
		fmt.Printf("| Proxy, at %d/s | p50 | p99 | Requests per CPU-second | brunt-gateway's p99 ÷ proxy's, median of %d (range) |\n|---|--:|--:|--:|--:|\n", rate, b.rounds)
		for i, r := range all {
			var p50, p99, efficiency, ratios []float64
			for round, s := range showings[i] {
				p50, p99, efficiency = append(p50, *s.Latency.P50), append(p99, *s.Latency.P99), append(efficiency, s.perCPUSecond)
				ratios = append(ratios, *showings[0][round].Latency.P99 / *s.Latency.P99)
			}
			fmt.Printf("| %s | %.2f ms | %.2f ms | %s | %s |\n", r.name, stats.Median(p50), stats.Median(p99),
				stats.FormatNumber(stats.Median(efficiency)), choose(i > 0, rig.Ratios(ratios)))
		}
		return nil
	})
}

// hold has the upstream and all the proxies running while use does.
func (b *bench) hold(c proxyComparison, use func([]running) error) error {
	withUpstream := func(use func(origin string) error) error { return b.withNginxOn(b.generatorCore, "", use) }
	if c.grpc {
		withUpstream = func(use func(origin string) error) error {
			return b.withServerOn(b.generatorCore, grpcServer, use)
		}
	}
	return withUpstream(func(origin string) error {
		var all []running
		c.upstream = strings.TrimPrefix(origin, "http://")
		for _, p := range c.proxies {
			r, err := b.startProxy(p, c.setup)
			if err != nil {
				return err
			}
			defer r.stop()
			all = append(all, r)
		}
		return use(all)
	})
}

func (b *bench) interleave(all []running, load func(running) []string) ([][]proxyRun, error) {
	showings := make([][]proxyRun, len(all))
	for round, i := range rig.Turns(b.rounds, len(all)) {
		s, err := b.show(all[i], load)
		if err != nil {
			return nil, err
		} else if round >= 0 {
			showings[i] = append(showings[i], s)
		}
	}
	return showings, nil
}

func (b *bench) show(r running, load func(running) []string) (proxyRun, error) {
	before, err := probe.ReadProcess(r.pid)
	if err != nil {
		return proxyRun{}, err
	}
	run, _, err := rig.RunBrunt(b.bruntCommand(append([]string{
		"run", "-t1", "-d", b.duration.String(), "--insecure", "--no-observe",
	}, load(r)...)...))
	if err != nil {
		return proxyRun{}, err
	} else if run.Requests.Failed > 0 {
		return proxyRun{}, fmt.Errorf("there were errors through %s: %v", r.name, run.ErrorDetails)
	}
	after, err := probe.ReadProcess(r.pid)
	if err != nil {
		return proxyRun{}, err
	}
	return proxyRun{run, float64(run.Requests.OK) / (after.CPUSeconds - before.CPUSeconds)}, nil
}
