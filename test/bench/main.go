//go:build linux

// Bench compares brunt and brunt-gateway with their peers, and prints Markdown tables.
//
// Each benchmark is a method of bench, and is listed by name in benchmarks. The load generator is pinned to one core
// and the server to another. A comparison runs every tool once per round, and computes ratios within a round so that
// drift in the machine's speed cancels out. The test servers are this same program, started with -serve. Peers that
// are not installed are left out. docs/benchmarks.md has the method and the results.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/test/rig"
)

// bench holds the settings that all benchmarks share.
type bench struct {
	brunt                     string   // the path of the binary
	wrapper                   []string // a command that starts brunt or the gateway, if any
	dir                       string   // a temporary folder
	generatorCore, serverCore int
	record, beside            string // the flags of the same names
	rounds                    int
	duration                  time.Duration // how long one tool runs in one round
}

type benchmark struct {
	name string
	run  func(*bench) error
}

var benchmarks = []benchmark{
	{"plain", func(b *bench) error { return b.compare(plain) }},
	{"tls", func(b *bench) error { return b.compare(secure) }},
	{"large", func(b *bench) error { return b.compare(large) }},
	{"many", func(b *bench) error { return b.compare(many) }},
	{"h2c", func(b *bench) error { return b.compare(overHTTP2("http2", 8, 32)) }},
	{"h2", func(b *bench) error { return b.compare(overHTTP2("ssl http2", 64, 1)) }},
	{"grpc", (*bench).grpc},
	{"scenario", func(b *bench) error { return b.compare(journey) }},
	{"sockets", (*bench).sockets},
	{"replay", (*bench).replay},
	{"memory", (*bench).memory},
	{"inputs", (*bench).inputs},
	{"imports", (*bench).imports},
	{"capped", (*bench).capped},
	{"pacer", (*bench).pacer},
	{"capacity", (*bench).capacity},
	{"cpu-capacity", (*bench).cpuCapacity},
	{"repeats", (*bench).repeats},
	{"doubling", (*bench).doubling},
	{"crowd", (*bench).crowd},
	{"others", (*bench).others},
	{"verdicts", (*bench).verdicts},
	{"tuning", (*bench).tuning},
	{"gateway", (*bench).gatewayPlain},
	{"gateway-tls", (*bench).gatewayTLS},
	{"gateway-h2", (*bench).gatewayHTTP2},
	{"gateway-h2c", (*bench).gatewayH2C},
	{"gateway-grpc", (*bench).gatewayGRPC},
	{"gateway-large", (*bench).gatewayLarge},
	{"gateway-routes", (*bench).gatewayRoutes},
	{"gateway-latency", (*bench).gatewayLatency},
	{"gateway-memory", (*bench).gatewayMemory},
	{"builds", (*bench).builds},
	{"chaos", (*bench).chaos},
	{"plans", (*bench).plans},
	{"database-cost", (*bench).databaseCost},
	// The rest come last because they pin this process to one core.
	{"fleet", (*bench).fleet},
	{"gateway-healthy", (*bench).gatewayHealthy},
	{"gateway-overload", (*bench).gatewayOverload},
	{"gateway-steep", (*bench).gatewaySteep},
	{"overhead", (*bench).overhead},
	{"hooks", (*bench).hooks},
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.brunt, "brunt", "bin/brunt", "the binary to measure, with brunt-gateway beside it")
	flag.IntVar(&b.rounds, "rounds", 25, "paired rounds in a comparison")
	flag.DurationVar(&b.duration, "duration", 2*time.Second, "length of one tool's turn in a round, in whole seconds")
	serve := flag.String("serve", "", "be the server of this name (used by the benchmarks)")
	listen := flag.String("listen", "", "with -serve, the address")
	call := flag.String("call", "", "be a gRPC client of this address")
	flag.StringVar(&b.record, "record", "", "a file for the trials of equal sides in verdicts")
	flag.StringVar(&b.beside, "beside", "", "the folder of another build, for builds")
	filtered := flag.Bool("filtered", false, "run the arguments under a seccomp filter (used by the benchmarks)")
	flag.Parse()
	var err error
	switch {
	case *filtered:
		log.Fatal(execFiltered(flag.Args()))
	case *listen != "":
		log.Fatal(serveTunable(*serve, *listen))
	case *serve != "":
		log.Fatal(serveKnown(*serve))
	case *call != "":
		err = callGRPC(*call, b.duration)
	default:
		err = b.run(flag.Args())
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// run runs the named benchmarks, or all of them if names is empty.
func (b *bench) run(names []string) (err error) {
	nameOf := func(known benchmark) string { return known.name }
	if err := rig.CheckNames(names, benchmarks, nameOf); err != nil {
		return err
	}
	b.generatorCore, b.serverCore, err = rig.Cores()
	if err != nil {
		return err
	}
	b.brunt, err = filepath.Abs(b.brunt)
	if err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp("", "brunt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	key, err := rig.SelfSigned()
	if err != nil {
		return err
	}
	if err := b.write("key.pem", key); err != nil {
		return err
	}
	for _, known := range benchmarks {
		if len(names) > 0 && !slices.Contains(names, known.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", known.name)
		if err := known.run(b); err != nil {
			return fmt.Errorf("%s: %w", known.name, err)
		}
	}
	return nil
}

// bruntCommand runs brunt as a user would: it records everything and stores the run.
func (b *bench) bruntCommand(arguments ...string) *exec.Cmd {
	return rig.Pinned(b.generatorCore,
		slices.Concat(b.wrapper, []string{b.brunt}, arguments, []string{"--json", "--store", b.dir + "/runs"})...)
}

// pinSelf moves this process, and whatever it starts unpinned, to the generator's core.
func (b *bench) pinSelf() error {
	return exec.Command("taskset", "-a", "-p", "-c", strconv.Itoa(b.generatorCore), strconv.Itoa(os.Getpid())).Run()
}

// installed reports whether a program is on the PATH, and prints a note if it is not.
func installed(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		fmt.Printf("Left out, because it is not on the PATH: %s\n\n", program)
	}
	return err == nil
}
