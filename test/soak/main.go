//go:build linux

// Soak checks the load generator, the gateway and the hub for leaks, by keeping them under load and network faults.
//
// It reads each process's memory, goroutines and descriptors every second. The faults repeat in a fixed cycle and make
// those values swing, so the test compares each period's floor: the level that a value returns to between faults. It
// fails if a floor keeps rising, or if a server does not release its goroutines and descriptors after the load.
// docs/benchmarks.md has the method and the results.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

var (
	bin           = flag.String("bin", "bin", "the folder with brunt and brunt-gateway")
	duration      = flag.Duration("for", 30*time.Minute, "how long; 5m at least")
	hubAddress    = flag.String("hub", "", "be the hub, at this address")
	hubTLSAddress = flag.String("hub-tls", "", "with -hub, its address for TLS")
	scratch       string
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *hubAddress != "" {
		log.Fatal(serveHub(*hubAddress, *hubTLSAddress))
	}
	if *duration < periods*cycle {
		log.Fatalf("soak: -for is %s at least", periods*cycle)
	}
	if err := run(); err != nil {
		log.Fatal("soak: ", err)
	}
}

func run() (err error) {
	*bin, err = filepath.Abs(*bin)
	if err != nil {
		return err
	}
	scratch, err = os.MkdirTemp("", "brunt-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var watched monitor
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error { return soakGateway(ctx, &watched) })
	group.Go(func() error { return soakHub(ctx, &watched) })
	err = group.Wait()
	return errors.Join(err, watched.checkForLeaks(os.Stdout))
}

// command returns a command that is stopped when ctx ends or this process exits.
func command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, program, arguments...)
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return c
}

func freeAddresses(into ...*string) (err error) {
	for _, address := range into {
		*address, err = backend.FreeAddress()
		if err != nil {
			return err
		}
	}
	return nil
}

// runLoad runs a scenario for the whole soak, and monitors both the load generator and the server.
func runLoad(ctx context.Context, watched *monitor, server process, scenario, rate string) error {
	file := filepath.Join(scratch, server.name+"-load.yaml")
	writeErr := os.WriteFile(file, []byte(scenario), 0o600)
	var exporter string
	if err := errors.Join(writeErr, freeAddresses(&exporter)); err != nil {
		return err
	}
	before, err := server.read()
	if err != nil {
		return err
	}
	generator := command(ctx, filepath.Join(*bin, "brunt"), "run", file,
		"-R", rate, "-d", duration.String(), "-t1", "--timeout=5s",
		"--insecure", "--no-observe", "--json", "--store", scratch+"/runs", "--prometheus", exporter)
	var stdout bytes.Buffer
	generator.Stdout = &stdout
	if err := generator.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- generator.Wait() }()

	watchCtx, stop := context.WithTimeout(ctx, *duration)
	defer stop()
	generatorProcess := process{
		name:    "brunt, loading the " + server.name,
		pid:     generator.Process.Pid,
		runtime: readFromPrometheus(exporter),
	}
	if err := watched.watch(watchCtx, server, generatorProcess); err != nil {
		return err
	}
	exitErr := <-exited
	var result store.Run
	if err := errors.Join(exitErr, json.Unmarshal(stdout.Bytes(), &result)); err != nil {
		return fmt.Errorf("the load on the %s: %w", server.name, err)
	}
	if err := reportLoad(server.name, &result); err != nil {
		return err
	}
	return server.awaitIdle(ctx, before)
}

// reportLoad prints a summary of the run, and fails if too few requests succeeded for it to have tested the server.
func reportLoad(serverName string, run *store.Run) error {
	requests := run.Requests
	fmt.Printf("The %s: %s requests, of which %s succeeded; %s connections. Errors: %v.\n", serverName,
		stats.FormatNumber(float64(requests.Scheduled)), stats.FormatNumber(float64(requests.OK)),
		stats.FormatNumber(float64(run.Connections.Opened)), run.Errors)
	if requests.OK < requests.Scheduled/2 {
		return fmt.Errorf("most requests to the %s failed, so it was hardly tried", serverName)
	}
	return nil
}
