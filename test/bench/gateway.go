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

// proxyComparison describes proxies that are loaded in turn on the server's core. The generator and the upstream share
// the other core.
type proxyComparison struct {
	setup   proxySetup
	proxies []proxy // the first is brunt-gateway
	// load returns brunt's arguments for loading one proxy.
	load func(runningProxy) []string
}

// proxyRun is the result of one proxy in one round.
type proxyRun struct {
	*store.Run
	perCPUSecond float64
}

// get returns a load of GET requests for one path, on 64 connections unless more flags say otherwise.
func get(path string, more ...string) func(runningProxy) []string {
	return func(p runningProxy) []string { return append([]string{p.origin + path, "-c64"}, more...) }
}

// withPeers returns the default gateway, followed by those of the peers that are installed.
func (b *bench) withPeers(peers ...proxy) []proxy {
	proxies := []proxy{b.gateway("brunt-gateway", "", "")}
	for _, peer := range peers {
		program := peer.command("")[0]
		if installed(program) {
			proxies = append(proxies, peer)
		}
	}
	return proxies
}

const tokensScenario = "feeds: {users: tokens.csv}\nsteps: [{get: /small, headers: {Authorization: 'Bearer {{users.token}}'}}]"

func (b *bench) gatewayPlain() error {
	guarded, err := b.guardedGateway()
	if err != nil {
		return err
	}
	if err := b.write("tokens.yaml", []byte(tokensScenario)); err != nil {
		return err
	}
	filtered := b.filtered().gateway("brunt-gateway without io_uring", "", "")
	return b.efficiency(proxyComparison{
		proxies: append(b.withPeers(nginx, haproxy, caddy), guarded, filtered),
		load: func(p runningProxy) []string {
			if p.name == guarded.name {
				return []string{filepath.Join(b.dir, "tokens.yaml"), "--to", p.origin, "-c64"}
			}
			return get("/small")(p)
		},
	})
}

func (b *bench) gatewayTLS() error {
	return b.efficiency(proxyComparison{proxySetup{tls: true}, b.withPeers(nginx, haproxy), get("/small")})
}

func (b *bench) gatewayHTTP2() error {
	return b.efficiency(proxyComparison{
		proxySetup{tls: true}, b.withPeers(nginx, haproxy), get("/small", "--http2", "-c8", "--streams", "8"),
	})
}

func (b *bench) gatewayH2C() error {
	return b.efficiency(proxyComparison{
		proxySetup{h2c: true}, b.withPeers(nginx, haproxy), get("/small", "--http2", "-c8", "--streams", "8"),
	})
}

// gatewayGRPC makes unary calls to grpc-go's health service.
func (b *bench) gatewayGRPC() error {
	if err := b.write("health.proto", []byte(healthProto)); err != nil {
		return err
	}
	load := func(p runningProxy) []string {
		method := strings.Replace(p.origin, "http", "grpc", 1) + "/grpc.health.v1.Health/Check"
		return []string{
			method, "--proto", filepath.Join(b.dir, "health.proto"), "--body", `{"service":"matches"}`,
			"-c8", "--streams", "8",
		}
	}
	return b.efficiency(proxyComparison{proxySetup{grpc: true}, b.withPeers(nginx, haproxy), load})
}

// healthProto is given to brunt so that it need not call the reflection service through the proxies.
const healthProto = `syntax = "proto3";
package grpc.health.v1;
message Question { string service = 1; }
message Answer { int32 status = 1; }
service Health { rpc Check(Question) returns (Answer); }
`

func (b *bench) gatewayLarge() error {
	largeBuffers := nginxProxy("nginx", "", "proxy_buffering off; proxy_buffer_size 128k; proxy_buffers 4 128k;")
	splicing := haproxyProxy("HAProxy, splicing", "option splice-response")
	return b.efficiency(proxyComparison{proxies: b.withPeers(largeBuffers, haproxy, splicing), load: get("/mebibyte")})
}

func (b *bench) gatewayRoutes() error {
	if err := b.write("routes.yaml", []byte("steps: [{get: '/service{{int 0 9999}}/small'}]")); err != nil {
		return err
	}
	load := func(p runningProxy) []string {
		return []string{filepath.Join(b.dir, "routes.yaml"), "--to", p.origin, "-c64"}
	}
	return b.efficiency(proxyComparison{proxySetup{routes: 10_000}, b.withPeers(nginx, haproxy), load})
}

// efficiency saturates each proxy in turn, and prints how many requests it handles per second of its CPU time.
func (b *bench) efficiency(comparison proxyComparison) error {
	return b.withProxies(comparison, func(proxies []runningProxy) error {
		runs, err := b.interleave(proxies, comparison.load)
		if err != nil {
			return err
		}
		for _, p := range proxies {
			if !p.isBrunt() {
				continue
			}
			if err := p.checkLog(); err != nil {
				return err
			}
		}
		b.printEfficiency(proxies, runs)
		return nil
	})
}

func (b *bench) printEfficiency(proxies []runningProxy, runs [][]proxyRun) {
	fmt.Printf("| Proxy | Requests per CPU-second | Requests a second | brunt-gateway ÷ proxy, median of %d (range) |\n|---|--:|--:|--:|\n",
		b.rounds)
	gatewayRuns := runs[0]
	bestPeer := make([]float64, b.rounds)
	for i, p := range proxies {
		var efficiencies, rates, ratios []float64
		for round, run := range runs[i] {
			efficiencies = append(efficiencies, run.perCPUSecond)
			rates = append(rates, run.Rate.OK)
			ratios = append(ratios, gatewayRuns[round].perCPUSecond/run.perCPUSecond)
			if !p.isBrunt() {
				bestPeer[round] = max(bestPeer[round], run.perCPUSecond)
			}
		}
		fmt.Printf("| %s | %s | %s | %s |\n", p.name, stats.FormatNumber(stats.Median(efficiencies)),
			stats.FormatNumber(stats.Median(rates)), textIf(i > 0, rig.Ratios(ratios)))
	}
	if slices.Contains(bestPeer, 0) {
		return
	}
	var ratiosToBest []float64
	for round, best := range bestPeer {
		ratiosToBest = append(ratiosToBest, gatewayRuns[round].perCPUSecond/best)
	}
	fmt.Printf("| the best peer of each round | | | %s |\n", rig.Ratios(ratiosToBest))
}

// gatewayLatency offers every proxy the same rate, which is half of the slowest proxy's throughput.
func (b *bench) gatewayLatency() error {
	return b.withProxies(proxyComparison{proxies: b.withPeers(nginx, haproxy)}, func(proxies []runningProxy) error {
		var throughputs []float64
		for _, p := range proxies {
			run, err := b.measureProxy(p, get("/small"))
			if err != nil {
				return err
			}
			throughputs = append(throughputs, run.Rate.OK)
		}
		rate := int(slices.Min(throughputs) / 2)
		runs, err := b.interleave(proxies, get("/small", "-R", fmt.Sprint(rate)))
		if err != nil {
			return err
		}
		b.printLatency(proxies, runs, rate)
		return nil
	})
}

func (b *bench) printLatency(proxies []runningProxy, runs [][]proxyRun, rate int) {
	fmt.Printf("| Proxy, at %d/s | p50 | p99 | Requests per CPU-second | brunt-gateway's p99 ÷ proxy's, median of %d (range) |\n|---|--:|--:|--:|--:|\n",
		rate, b.rounds)
	gatewayRuns := runs[0]
	for i, p := range proxies {
		var p50, p99, efficiencies, ratios []float64
		for round, run := range runs[i] {
			p50 = append(p50, *run.Latency.P50)
			p99 = append(p99, *run.Latency.P99)
			efficiencies = append(efficiencies, run.perCPUSecond)
			ratios = append(ratios, *gatewayRuns[round].Latency.P99 / *run.Latency.P99)
		}
		fmt.Printf("| %s | %.2f ms | %.2f ms | %s | %s |\n", p.name, stats.Median(p50), stats.Median(p99),
			stats.FormatNumber(stats.Median(efficiencies)), textIf(i > 0, rig.Ratios(ratios)))
	}
}

// withProxies starts the upstream and all the proxies, calls use, and then stops them.
func (b *bench) withProxies(comparison proxyComparison, use func([]runningProxy) error) error {
	startAndUse := func(upstreamOrigin string) error {
		setup := comparison.setup
		setup.upstream = strings.TrimPrefix(upstreamOrigin, "http://")
		var started []runningProxy
		for _, p := range comparison.proxies {
			running, err := b.startProxy(p, setup)
			if err != nil {
				return err
			}
			defer running.stop()
			started = append(started, running)
		}
		return use(started)
	}
	if comparison.setup.grpc {
		return b.withServerOn(b.generatorCore, grpcServer, startAndUse)
	}
	return b.withNginxOn(b.generatorCore, "", startAndUse)
}

// interleave loads each proxy once per round, after a warm-up round. The result is indexed by proxy and then by round.
func (b *bench) interleave(proxies []runningProxy, load func(runningProxy) []string) ([][]proxyRun, error) {
	runs := make([][]proxyRun, len(proxies))
	for round, i := range rig.Turns(b.rounds, len(proxies)) {
		run, err := b.measureProxy(proxies[i], load)
		if err != nil {
			return nil, err
		}
		if round >= 0 {
			runs[i] = append(runs[i], run)
		}
	}
	return runs, nil
}

func (b *bench) measureProxy(p runningProxy, load func(runningProxy) []string) (proxyRun, error) {
	before, err := probe.ReadProcess(p.pid)
	if err != nil {
		return proxyRun{}, err
	}
	arguments := append([]string{"run", "-t1", "-d", b.duration.String(), "--insecure", "--no-observe"}, load(p)...)
	run, _, err := rig.RunBrunt(b.bruntCommand(arguments...))
	if err != nil {
		return proxyRun{}, err
	}
	if run.Requests.Failed > 0 {
		return proxyRun{}, fmt.Errorf("there were errors through %s: %v", p.name, run.ErrorDetails)
	}
	after, err := probe.ReadProcess(p.pid)
	if err != nil {
		return proxyRun{}, err
	}
	return proxyRun{run, float64(run.Requests.OK) / (after.CPUSeconds - before.CPUSeconds)}, nil
}
