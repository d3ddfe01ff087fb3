//go:build linux

// Package rig is what the benchmarks share: pinned processes, and interleaved rounds.
package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Pinned makes a command that runs on one core, and ends if we do.
func Pinned(core int, arguments ...string) *exec.Cmd {
	command := exec.Command("taskset", append([]string{"-c", strconv.Itoa(core)}, arguments...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return command
}

// StartListening returns once the server takes connections.
func StartListening(server *exec.Cmd, address string) (stop func(), err error) {
	var said bytes.Buffer
	server.Stderr = &said
	if server.Start() != nil {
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

// Usage is what a finished process printed and cost, from its start to its exit.
type Usage struct {
	Stdout    []byte
	CPU, Wall time.Duration
}

// Measure runs a command to its end.
func Measure(command *exec.Cmd) (Usage, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return Usage{Stdout: stdout.Bytes()}, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	state := command.ProcessState
	return Usage{Stdout: stdout.Bytes(), CPU: state.UserTime() + state.SystemTime(), Wall: time.Since(began)}, nil
}

// RunBrunt is Measure for a command that prints a run as JSON.
func RunBrunt(command *exec.Cmd) (*store.Run, Usage, error) {
	used, err := Measure(command)
	if err != nil {
		return nil, used, err
	}
	run := new(store.Run)
	return run, used, json.Unmarshal(used.Stdout, run)
}

// Judged is RunBrunt for a run that may miss its SLO, or be inconclusive.
func Judged(command *exec.Cmd) (*store.Run, error) {
	used, err := Measure(command)
	if code := command.ProcessState.ExitCode(); err != nil && code != 1 && code != 4 {
		return nil, err
	}
	run := new(store.Run)
	return run, json.Unmarshal(used.Stdout, run)
}

// Resident is a process's RSS in bytes, or NaN if it is gone.
func Resident(pid int) float64 {
	p, err := probe.ReadProcess(pid)
	if err != nil {
		return math.NaN()
	}
	return p.RSSBytes
}

// Cores is the first and the last that we may use, which are seldom two threads of one core.
func Cores() (generator, server int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, 0, err
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	if len(cores) < 2 {
		return 0, 0, fmt.Errorf("two cores are needed, and there is %d", len(cores))
	}
	return cores[0], cores[len(cores)-1], nil
}
