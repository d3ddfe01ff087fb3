//go:build linux

// Examples reproduces the tables in the READMEs of examples/hello, match and wallet, and in docs/gateway-benchmarks.md.
//
// Most rows are one step in tuning an example: brunt ab compares the service without and with a flag. The other tables
// come from longer runs, which are repeated in rounds. The service and brunt share two cores. Run it from the
// repository's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

var (
	bin      = flag.String("bin", "bin", "the folder with brunt and the examples")
	trials   = flag.Int("trials", 10, "of each side, in each step")
	rounds   = flag.Int("rounds", 3, "of the longer runs")
	profiles = flag.Int("profiles", 1_000_000, "in match's database; 20,000 at least")
	only     = flag.String("only", "", "measure only the rows whose titles have this text")

	// The service listens at address, and shares the cores with brunt.
	address, scratch string
	lastCore         int
)

var benchmarks = map[string]func() error{"hello": hello, "match": match, "wallet": wallet, "faults": faults}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() != 1 || benchmarks[flag.Arg(0)] == nil {
		log.Fatal("bench: name one of hello, match, wallet and faults")
	}
	if err := run(benchmarks[flag.Arg(0)]); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(measure func() error) (err error) {
	var firstCore int
	firstCore, lastCore, err = rig.Cores()
	if err != nil {
		return err
	}
	pinSelf := exec.Command("taskset", "-apc", fmt.Sprint(firstCore, ",", lastCore), strconv.Itoa(os.Getpid()))
	if _, err := rig.Measure(pinSelf); err != nil {
		return err
	}
	address, err = backend.FreeAddress()
	if err != nil {
		return err
	}
	// The system's temporary folder may be in memory, where a sync costs nothing.
	scratch, err = os.MkdirTemp(*bin, "cases-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return measure()
}

func program(name string) string { return filepath.Join(*bin, name) }
