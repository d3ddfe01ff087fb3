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
	serve := fmt.Sprintf("%s --listen %s --data %s --preset=first-draft", program("wallet"), address, shell.Quote(data))
	steps := cumulativeSteps(serve,
		"--locks=sharded", "--commit=group", "--store=badger", "--encoding=append", "--pool", "--governor")
	// Each trial's ledger is audited before it is removed.
	reset := fmt.Sprintf("if [ -d %[2]s ]; then %[1]s audit --data %[2]s && rm -r %[2]s; fi",
		program("wallet"), shell.Quote(data))
	err := compare(steps, walletScenario, "--to", "http://"+address, "--before-trial", "sh -c "+shell.Quote(reset))
	if err != nil {
		return err
	}
	_, err = rig.Measure(exec.Command("sh", "-c", reset))
	return err
}

// throughput is the result of a run that is long enough to include the store's background work.
type throughput struct{ rate, p99, bytesEach, amplification float64 }

const (
	ceiling          = "ceiling"
	walletFirstDraft = "--preset=first-draft"
)

// againstCeiling compares the wallet's setups with the rate that `wallet ceiling` reports.
func againstCeiling(data string) error {
	setups := []string{walletFirstDraft, "--store=bbolt", "--store=badger", ceiling}
	results, err := rig.Interleave(*rounds, setups, func(setup string) (throughput, error) {
		if setup == ceiling {
			return measureCeiling()
		}
		defer os.RemoveAll(data)
		return loadWallet(exec.Command(program("wallet"), "--listen", address, "--data", data, setup))
	})
	if err != nil {
		return err
	}
	fmt.Print("| Setup | Transfers a second | Of the ceiling | Over the first draft | p99, ms | To disk for each, kB | Write amplification |\n|---|---|---|---|--:|--:|--:|\n")
	for _, setup := range setups {
		printWalletRow(setup, results)
	}
	return nil
}

func measureCeiling() (result throughput, err error) {
	output, err := exec.Command(program("wallet"), ceiling).Output()
	if err != nil {
		return result, err
	}
	_, err = fmt.Sscan(string(output), &result.rate)
	return result, err
}

func printWalletRow(setup string, results map[string][]throughput) {
	runs := results[setup]
	cell := func(format string, metric func(round int) float64) string { return rig.Spread(format, *rounds, metric) }
	fmt.Printf("| %s | %s |", setup, cell("%.0f", func(round int) float64 { return runs[round].rate }))
	if setup == ceiling {
		fmt.Println(" | | | | |")
		return
	}
	fmt.Printf(" %s | %s | %s | %s | %s |\n",
		cell("%.0f%%", func(round int) float64 { return 100 * runs[round].rate / results[ceiling][round].rate }),
		cell("%.1f×", func(round int) float64 { return runs[round].rate / results[walletFirstDraft][round].rate }),
		cell("%.0f", func(round int) float64 { return runs[round].p99 }),
		cell("%.1f", func(round int) float64 { return runs[round].bytesEach / 1000 }),
		cell("%.1f×", func(round int) float64 { return runs[round].amplification }))
}

// loadWallet starts the service and measures it under load. It fails if a transfer fails or value is not conserved.
func loadWallet(service *exec.Cmd) (throughput, error) {
	stop, err := rig.StartListening(service, address)
	if err != nil {
		return throughput{}, err
	}
	defer stop()
	run, err := brunt("run", walletScenario, "--to", "http://"+address, "-c500", "--warmup=3s", "-d17s", "--no-observe")
	if err != nil {
		return throughput{}, err
	}
	if run.Requests.Failed > 0 {
		return throughput{}, fmt.Errorf("errors: %v", run.Errors)
	}
	state, err := readWalletState()
	if err != nil {
		return throughput{}, err
	}
	if !state.Conserved {
		return throughput{}, errors.New("value was not conserved")
	}
	process, err := procfs.NewProc(service.Process.Pid)
	if err != nil {
		return throughput{}, err
	}
	disk, err := process.IO()
	return throughput{
		rate:          run.Rate.OK,
		p99:           *run.Latency.P99,
		bytesEach:     float64(disk.WriteBytes) / (state.Entries - state.Height),
		amplification: float64(disk.WriteBytes) / state.Written,
	}, err
}

// walletState combines fields of the responses to /v1/audit and /v1/status.
type walletState struct {
	Conserved                bool
	Written, Entries, Height float64
}

func readWalletState() (state walletState, err error) {
	for _, page := range []string{"audit", "status"} {
		response, err := http.Get("http://" + address + "/v1/" + page)
		if err != nil {
			return state, err
		}
		decodeErr := json.NewDecoder(response.Body).Decode(&state)
		if err := errors.Join(decodeErr, response.Body.Close()); err != nil {
			return state, err
		}
	}
	return state, nil
}
