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

// faults plays examples/match/faults.yaml, with free ports in place of its own.
func faults() error {
	return withMatchBackends(func(b matchBackends) (err error) {
		at := map[string]string{"8080": address, "5432": b.postgres.Address, "8081": b.scorer}
		for _, port := range []string{"8000", "8443", "15432", "18443", "18081"} {
			at[port], err = backend.FreeAddress()
			if err != nil {
				return err
			}
		}
		var moves []string
		for port, free := range at {
			moves = append(moves, "127.0.0.1:"+port, free)
		}
		for _, name := range []string{"faults.yaml", "gateway.yaml"} {
			text, err := os.ReadFile("examples/match/" + name)
			if err := errors.Join(err, os.WriteFile(filepath.Join(scratch, name),
				[]byte(strings.NewReplacer(moves...).Replace(string(text))), 0o600)); err != nil {
				return err
			}
		}
		stop, err := serveFront(at["8443"], at["18081"])
		if err != nil {
			return err
		}
		defer stop()
		serve := fmt.Sprintf("SSL_CERT_FILE=%s/front.pem %s --listen %s --postgres '%s' --redis redis://%s --scorer https://%s", scratch, program("match"), address,
			strings.Replace(b.postgres.URL(), at["5432"], at["15432"], 1), b.redis.Address, at["18443"])
		setups := []string{"alone", "behind the gateway"}
		runs, err := rig.Interleave(*rounds, setups, func(setup string) (phases, error) {
			to, command := address, serve
			if setup != setups[0] {
				to = at["8000"]
				command = fmt.Sprintf("%s & exec %s --config %s/gateway.yaml",
					serve, program("brunt-gateway"), scratch)
			}
			line := fmt.Sprintf("run %s/faults.yaml -R 200 --warmup 10s -d 85s --to http://%s --no-observe --json --store %s -- sh -c", scratch, to, scratch)
			run, err := rig.Judged(exec.Command(program("brunt"), append(strings.Fields(line), command)...))
			if err == nil && len(run.Phases) != 7 {
				err = fmt.Errorf("it ended early: %q", run.Warnings)
			} else if err == nil {
				return run.Phases, nil
			}
			return nil, err
		})
		if err == nil {
			printPhases(setups, runs)
		}
		return err
	})
}

// serveFront ends TLS for the scorer.
func serveFront(listen, to string) (stop func() error, err error) {
	both, err := rig.SelfSigned()
	pair, pairErr := tls.X509KeyPair(both, both)
	if err := errors.Join(err, pairErr, os.WriteFile(filepath.Join(scratch, "front.pem"), both, 0o600)); err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", listen, &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return nil, err
	}
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	relay.Transport, relay.ErrorLog = &http.Transport{MaxIdleConnsPerHost: 1000}, log.New(io.Discard, "", 0)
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
	fmt.Print("\n| Fault | Match | Good replies a second | Errors | Degraded | p50 | p99 | Calls to what failed | Recovery |\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, i := range []int{0, 1, 3, 5} {
		for _, setup := range setups {
			ranged := func(format string, phase int, figure func(store.Phase) float64) string {
				return strings.ReplaceAll(rig.Spread(format, *rounds, func(round int) float64 {
					return figure(runs[setup][round][phase])
				}), "+Inf s", "never")
			}
			cell := func(format string, phase int, figure func(store.Phase) float64) string {
				median, _, _ := strings.Cut(ranged(format, phase, figure), " (")
				return median
			}
			fault, calls, recovery := "none", "", ""
			if i > 0 {
				fault = runs[setup][0][i].Faults[0]
				calls = cell("%.1f×", i, func(p store.Phase) float64 {
					return *cmp.Or(p.Proxies[i/2].Amplification, new(math.NaN()))
				})
				recovery = ranged("%.1f s", i+1, func(p store.Phase) float64 {
					return *cmp.Or(p.Recovery.Seconds, new(math.Inf(1)))
				})
			}
			fmt.Printf("| %s | %s | %s | %s | %s | %s | %s | %s | %s |\n", fault, setup,
				cell("%.0f", i, func(p store.Phase) float64 { return p.OKRate }),
				ranged("%.0f%%", i, func(p store.Phase) float64 { return 100 * p.ErrorShare() }),
				cell("%.0f%%", i, func(p store.Phase) float64 { return 100 * p.DegradedShare }),
				cell("%.0f ms", i, func(p store.Phase) float64 { return *p.Latency.P50 }),
				cell("%.0f ms", i, func(p store.Phase) float64 { return *p.Latency.P99 }), calls, recovery)
		}
	}
}
