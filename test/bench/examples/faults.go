//go:build linux

package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/test/rig"
)

// These are the ports that faults.yaml and gateway.yaml in examples/match use.
const (
	matchPort          = "8080"
	postgresPort       = "5432"
	scorerPort         = "8081"
	gatewayPort        = "8000"
	scorerTLSPort      = "8443"
	postgresProxyPort  = "15432"
	scorerTLSProxyPort = "18443"
	scorerProxyPort    = "18081"
)

const (
	alone         = "alone"
	behindGateway = "behind the gateway"
)

// faults runs examples/match/faults.yaml against match, both alone and behind the gateway.
func faults() error { return withMatchBackends(compareUnderFaults) }

func compareUnderFaults(backends matchBackends) error {
	addresses, err := assignAddresses(backends)
	if err != nil {
		return err
	}
	if err := copyConfigs(addresses); err != nil {
		return err
	}
	stop, err := startTLSTerminator(addresses[scorerTLSPort], addresses[scorerProxyPort])
	if err != nil {
		return err
	}
	defer stop()
	postgresURL := strings.Replace(backends.postgres.URL(), addresses[postgresPort], addresses[postgresProxyPort], 1)
	serve := fmt.Sprintf("SSL_CERT_FILE=%s/front.pem %s --listen %s --postgres '%s' --redis redis://%s --scorer https://%s",
		scratch, program("match"), address, postgresURL, backends.redis.Address, addresses[scorerTLSProxyPort])
	serveWithGateway := fmt.Sprintf("%s & exec %s --config %s/gateway.yaml", serve, program("brunt-gateway"), scratch)

	setups := []string{alone, behindGateway}
	runs, err := rig.Interleave(*rounds, setups, func(setup string) (phases, error) {
		if setup == behindGateway {
			return runFaults(addresses[gatewayPort], serveWithGateway)
		}
		return runFaults(address, serve)
	})
	if err != nil {
		return err
	}
	printPhases(setups, runs)
	return nil
}

// assignAddresses maps each port of the example's files to the address that replaces it.
func assignAddresses(backends matchBackends) (map[string]string, error) {
	addresses := map[string]string{
		matchPort:    address,
		postgresPort: backends.postgres.Address,
		scorerPort:   backends.scorer,
	}
	for _, port := range []string{gatewayPort, scorerTLSPort, postgresProxyPort, scorerTLSProxyPort, scorerProxyPort} {
		free, err := backend.FreeAddress()
		if err != nil {
			return nil, err
		}
		addresses[port] = free
	}
	return addresses, nil
}

// copyConfigs copies the example's files to the scratch folder, with their addresses replaced.
func copyConfigs(addresses map[string]string) error {
	var replacements []string
	for port, assigned := range addresses {
		replacements = append(replacements, "127.0.0.1:"+port, assigned)
	}
	replacer := strings.NewReplacer(replacements...)
	for _, name := range []string{"faults.yaml", "gateway.yaml"} {
		text, err := os.ReadFile("examples/match/" + name)
		if err != nil {
			return err
		}
		replaced := replacer.Replace(string(text))
		if err := os.WriteFile(filepath.Join(scratch, name), []byte(replaced), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// runFaults has brunt start a shell command, and run the fault scenario against target.
func runFaults(target, shellCommand string) (phases, error) {
	const phaseCount = 7 // a baseline, and three faults that are each followed by a recovery
	line := fmt.Sprintf("run %s/faults.yaml -R 200 --warmup 10s -d 85s --to http://%s --no-observe --json --store %s -- sh -c",
		scratch, target, scratch)
	run, err := rig.Judged(exec.Command(program("brunt"), append(strings.Fields(line), shellCommand)...))
	if err != nil {
		return nil, err
	}
	if len(run.Phases) != phaseCount {
		return nil, fmt.Errorf("it ended early: %q", run.Warnings)
	}
	return run.Phases, nil
}

// startTLSTerminator starts an HTTPS reverse proxy for the scorer, and writes its certificate to front.pem.
func startTLSTerminator(listen, to string) (stop func() error, err error) {
	pem, err := rig.SelfSigned()
	pair, pairErr := tls.X509KeyPair(pem, pem)
	writeErr := os.WriteFile(filepath.Join(scratch, "front.pem"), pem, 0o600)
	if err := errors.Join(err, pairErr, writeErr); err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", listen, &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return nil, err
	}
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	relay.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
	relay.ErrorLog = log.New(io.Discard, "", 0)
	server := &http.Server{Handler: relay, ErrorLog: relay.ErrorLog}
	go server.Serve(listener)
	return server.Close, nil
}

type phases []store.Phase

func (all phases) String() (text string) {
	for _, p := range all {
		text += fmt.Sprintf("\n    %s: %.0f ok/s, %d errors, %.0f%% degraded",
			p.Title(), p.OKRate, p.Errors, 100*p.DegradedShare)
	}
	return text
}

func printPhases(setups []string, runs map[string][]phases) {
	fmt.Print("\n| Fault | Match | Successes a second | Errors | Degraded | p50 | p99 | Calls to what failed | Recovery |\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n")
	// Phase 0 is the baseline. Each odd phase has a fault, and the phase after it is the recovery.
	for _, phase := range []int{0, 1, 3, 5} {
		for _, setup := range setups {
			printPhaseRow(setup, runs[setup], phase)
		}
	}
}

func printPhaseRow(setup string, runs []phases, phase int) {
	medianAndRange := func(format string, phase int, metric func(store.Phase) float64) string {
		text := rig.Spread(format, *rounds, func(round int) float64 { return metric(runs[round][phase]) })
		return strings.ReplaceAll(text, "+Inf s", "never")
	}
	median := func(format string, metric func(store.Phase) float64) string {
		text, _, _ := strings.Cut(medianAndRange(format, phase, metric), " (")
		return text
	}
	fault := "none"
	var amplification, recovery string
	if phase > 0 {
		fault = runs[0][phase].Faults[0]
		faultyProxy := phase / 2
		amplification = median("%.1f×", func(p store.Phase) float64 {
			return *cmp.Or(p.Proxies[faultyProxy].Amplification, new(math.NaN()))
		})
		recovery = medianAndRange("%.1f s", phase+1, func(p store.Phase) float64 {
			return *cmp.Or(p.Recovery.Seconds, new(math.Inf(1)))
		})
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s | %s | %s |\n", fault, setup,
		median("%.0f", func(p store.Phase) float64 { return p.OKRate }),
		medianAndRange("%.0f%%", phase, func(p store.Phase) float64 { return 100 * p.ErrorShare() }),
		median("%.0f%%", func(p store.Phase) float64 { return 100 * p.DegradedShare }),
		median("%.0f ms", func(p store.Phase) float64 { return *p.Latency.P50 }),
		median("%.0f ms", func(p store.Phase) float64 { return *p.Latency.P99 }),
		amplification, recovery)
}
