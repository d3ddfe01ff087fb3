//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// pinned makes a command that runs on one core, and ends if we do.
func pinned(core int, arguments ...string) *exec.Cmd {
	command := exec.Command("taskset", append([]string{"-c", strconv.Itoa(core)}, arguments...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return command
}

// startListening returns once the server takes connections.
func startListening(server *exec.Cmd, address string) (stop func(), err error) {
	var said bytes.Buffer
	if server.Stderr = &said; server.Start() != nil {
		return nil, errors.New("it could not be started")
	}
	stop = func() {
		server.Process.Signal(syscall.SIGTERM)
		server.Wait()
	}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return stop, conn.Close()
		}
	}
	stop()
	return nil, fmt.Errorf("it did not listen:\n%s", &said)
}

// usage is what a finished process printed and cost, from its start to its exit.
type usage struct {
	stdout    []byte
	cpu, wall time.Duration
}

func measure(command *exec.Cmd) (usage, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	state := command.ProcessState
	return usage{stdout: stdout.Bytes(), cpu: state.UserTime() + state.SystemTime(), wall: time.Since(began)}, nil
}

// bruntCommand runs brunt as a user would: it records everything and stores the run.
func (b *bench) bruntCommand(arguments ...string) *exec.Cmd {
	return pinned(b.generatorCore, slices.Concat([]string{b.brunt}, arguments, []string{"--json", "--store", b.dir + "/runs"})...)
}

func runBrunt(command *exec.Cmd) (*store.Run, usage, error) {
	used, err := measure(command)
	if err != nil {
		return nil, used, err
	}
	run := new(store.Run)
	return run, used, json.Unmarshal(used.stdout, run)
}

// spread prints the median of ratios, and their range.
func spread(ratios []float64) string {
	return fmt.Sprintf("%.2f× (%.2f to %.2f)", stats.Median(ratios), slices.Min(ratios), slices.Max(ratios))
}
