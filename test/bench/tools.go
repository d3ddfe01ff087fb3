//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/test/rig"
)

// toolRun holds the parameters that every tool gets in a round.
type toolRun struct {
	url         string
	connections string
	seconds     string
	rate        float64 // for the open model
}

// score is one tool's successful requests in one round, and the resources that it used.
type score struct {
	ok float64
	rig.Usage
}

func (s score) perCPUSecond() float64 { return s.ok / s.CPU.Seconds() }

type tool struct {
	name    string
	program string // empty for our own
	run     func(*bench, toolRun) (score, error)
}

var (
	bruntClosed   = tool{name: "brunt", run: func(b *bench, t toolRun) (score, error) { return b.runBrunt(t) }}
	bruntFiltered = tool{name: "brunt without io_uring", run: func(b *bench, t toolRun) (score, error) {
		return b.filtered().runBrunt(t)
	}}
	bruntOpen = tool{name: "brunt, open model", run: func(b *bench, t toolRun) (score, error) {
		return b.runBrunt(t, "-R", strconv.Itoa(int(t.rate)))
	}}
	wrk = tool{"wrk", "wrk", func(b *bench, t toolRun) (score, error) {
		return b.runPeer(`(\d+) requests in`, "wrk", "-t1", "-c"+t.connections,
			"-d"+t.seconds+"s", "--timeout", "10s", "--latency", t.url)
	}}
	h2load = tool{"h2load", "h2load", func(b *bench, t toolRun) (score, error) {
		return b.runPeer(`(\d+) 2xx`, "h2load", "--h1", "-t1", "-c"+t.connections, "-D"+t.seconds, t.url)
	}}
	vegeta = tool{"vegeta", "vegeta", (*bench).runVegeta}
)

func (b *bench) runBrunt(t toolRun, more ...string) (score, error) {
	arguments := append([]string{"run", "-t1", "-c" + t.connections, "-d" + t.seconds, "--insecure", t.url}, more...)
	run, used, err := rig.RunBrunt(b.bruntCommand(arguments...))
	if err != nil {
		return score{}, err
	}
	if run.Requests.Failed > 0 {
		return score{}, fmt.Errorf("brunt had errors: %v", run.ErrorDetails)
	}
	return score{float64(run.Requests.OK), used}, nil
}

// peerFailures matches what wrk and h2load print if a request failed. A peer's failures would flatter brunt.
var peerFailures = regexp.MustCompile(`Non-2xx|Socket errors| [1-9]\d* (failed|errored|timeout)`)

// runPeer runs another load generator. The first group of countPattern must match its count of successful requests.
func (b *bench) runPeer(countPattern string, arguments ...string) (score, error) {
	used, err := rig.Measure(rig.Pinned(b.generatorCore, arguments...))
	if err != nil {
		return score{}, err
	}
	match := regexp.MustCompile(countPattern).FindSubmatch(used.Stdout)
	if match == nil || peerFailures.Match(used.Stdout) {
		return score{}, fmt.Errorf("%s did not succeed:\n%s", arguments[0], used.Stdout)
	}
	ok, err := strconv.ParseFloat(string(match[1]), 64)
	return score{ok, used}, err
}

// runVegeta charges vegeta for its attack only, not for its report.
func (b *bench) runVegeta(t toolRun) (score, error) {
	results := filepath.Join(b.dir, "vegeta.bin")
	attack := rig.Pinned(b.generatorCore, "vegeta", "attack", "-rate=0",
		"-workers="+t.connections, "-max-workers="+t.connections,
		"-duration="+t.seconds+"s", "-max-body=0", "-http2=false", "-insecure", "-output="+results)
	attack.Stdin = strings.NewReader("GET " + t.url + "\n")
	used, err := rig.Measure(attack)
	if err != nil {
		return score{}, err
	}
	printed, err := exec.Command("vegeta", "report", "-type=json", results).Output()
	if err != nil {
		return score{}, err
	}
	var report struct {
		Statuses map[string]float64 `json:"status_codes"`
	}
	err = json.Unmarshal(printed, &report)
	if err == nil && len(report.Statuses) > 1 {
		err = fmt.Errorf("vegeta had failures: %v", report.Statuses)
	}
	return score{report.Statuses["200"], used}, err
}
