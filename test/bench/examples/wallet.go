//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/test/rig"
)

const walletScenario = "examples/wallet/wallet.yaml"

func wallet() error {
	data := filepath.Join(scratch, "data")
	if strings.Contains("ceiling", *only) {
		if err := againstCeiling(data); err != nil {
			return err
		}
	}
	steps := ladder(fmt.Sprintf("%s --listen %s --data %s --preset=first-draft",
		program("wallet"), address, shell.Quote(data)),
		"--locks=sharded", "--commit=group", "--store=badger", "--encoding=append", "--pool", "--governor")
	// Each trial's ledger is audited before it is removed.
	reset := fmt.Sprintf("if [ -d %[2]s ]; then %[1]s audit --data %[2]s && rm -r %[2]s; fi",
		program("wallet"), shell.Quote(data))
	if err := compare(steps, walletScenario, "--to", "http://"+address,
		"--before-trial", "sh -c "+shell.Quote(reset)); err != nil {
		return err
	}
	_, err := rig.Measure(exec.Command("sh", "-c", reset))
	return err
}

// throughput is of a run that is long enough for the store to do its housekeeping.
type throughput struct{ rate, p99, bytesEach, amplification float64 }

func againstCeiling(data string) error {
	const ceiling, firstDraft = "ceiling", "--preset=first-draft"
	names := []string{firstDraft, "--store=bbolt", "--store=badger", ceiling}
	scores, err := rig.Interleave(*rounds, names, func(name string) (t throughput, err error) {
		if name != ceiling {
			defer os.RemoveAll(data)
			return loadWallet(exec.Command(program("wallet"), "--listen", address, "--data", data, name))
		}
		output, err := exec.Command(program("wallet"), ceiling).Output()
		if err == nil {
			_, err = fmt.Sscan(string(output), &t.rate)
		}
		return t, err
	})
	if err != nil {
		return err
	}
	fmt.Print("| Setup | Transfers a second | Of the ceiling | Over the first draft | p99, ms | To disk for each, kB | Write amplification |\n|---|---|---|---|--:|--:|--:|\n")
	for _, name := range names {
		mine := scores[name]
		cell := func(format string, figure func(round int) float64) string {
			return rig.Spread(format, *rounds, figure)
		}
		fmt.Printf("| %s | %s |", name, cell("%.0f", func(i int) float64 { return mine[i].rate }))
		if name == ceiling {
			fmt.Println(" | | | | |")
			continue
		}
		fmt.Printf(" %s | %s | %s | %s | %s |\n",
			cell("%.0f%%", func(i int) float64 { return 100 * mine[i].rate / scores[ceiling][i].rate }),
			cell("%.1f×", func(i int) float64 { return mine[i].rate / scores[firstDraft][i].rate }),
			cell("%.0f", func(i int) float64 { return mine[i].p99 }),
			cell("%.1f", func(i int) float64 { return mine[i].bytesEach / 1000 }),
			cell("%.1f×", func(i int) float64 { return mine[i].amplification }))
	}
	return nil
}

// loadWallet fails if any transfer does, or if value was not conserved.
func loadWallet(service *exec.Cmd) (t throughput, err error) {
	stop, err := rig.StartListening(service, address)
	if err != nil {
		return t, err
	}
	defer stop()
	run, err := brunt("run", walletScenario, "--to", "http://"+address, "-c500", "--warmup=3s", "-d17s", "--no-observe")
	if err != nil {
		return t, err
	} else if run.Requests.Failed > 0 {
		return t, fmt.Errorf("errors: %v", run.Errors)
	}
	var state struct {
		Conserved                bool
		Written, Entries, Height float64
	}
	for _, page := range []string{"audit", "status"} {
		reply, err := http.Get("http://" + address + "/v1/" + page)
		if err != nil {
			return t, err
		}
		if err := errors.Join(json.NewDecoder(reply.Body).Decode(&state), reply.Body.Close()); err != nil {
			return t, err
		}
	}
	if !state.Conserved {
		return t, errors.New("value was not conserved")
	}
	process, err := procfs.NewProc(service.Process.Pid)
	if err != nil {
		return t, err
	}
	io, err := process.IO()
	return throughput{
		run.Rate.OK, *run.Latency.P99, float64(io.WriteBytes) / (state.Entries - state.Height),
		float64(io.WriteBytes) / state.Written,
	}, err
}
