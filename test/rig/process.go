//go:build linux

// Package rig has the helpers that the benchmarks and the soak test share.
//
// They reduce the noise of a shared machine in two ways. Processes are pinned to cores, so that a load generator does
// not compete with its server. The variants of a comparison are measured in interleaved rounds, so that a change in the
// machine's speed affects all of them alike.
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

// Pinned returns a command that runs on one core, and gets SIGTERM if this process exits.
func Pinned(core int, arguments ...string) *exec.Cmd {
	command := exec.Command("taskset", append([]string{"-c", strconv.Itoa(core)}, arguments...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return command
}

// StartListening starts the server, and waits for up to 20 seconds until it accepts connections at address.
func StartListening(server *exec.Cmd, address string) (stop func(), err error) {
	var stderr bytes.Buffer
	server.Stderr = &stderr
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
	return nil, fmt.Errorf("it did not listen:\n%s", &stderr)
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

// RunBrunt runs a command that prints a run as JSON, and decodes that run. A non-zero exit status is an error.
func RunBrunt(command *exec.Cmd) (*store.Run, Usage, error) {
	used, err := Measure(command)
	if err != nil {
		return nil, used, err
	}
	run := new(store.Run)
	return run, used, json.Unmarshal(used.Stdout, run)
}

// Judged is like RunBrunt, except that a missed SLO (exit 1) and an inconclusive result (exit 4) are not errors.
func Judged(command *exec.Cmd) (*store.Run, error) {
	used, err := Measure(command)
	code := command.ProcessState.ExitCode()
	hasVerdict := code == 1 || code == 4
	if err != nil && !hasVerdict {
		return nil, err
	}
	run := new(store.Run)
	return run, json.Unmarshal(used.Stdout, run)
}

// Resident returns a process's RSS in bytes, or NaN if the process has exited.
func Resident(pid int) float64 {
	process, err := probe.ReadProcess(pid)
	if err != nil {
		return math.NaN()
	}
	return process.RSSBytes
}

// Cores returns the first and the last core that this process may use. Those are seldom hyperthreads of one core.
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
