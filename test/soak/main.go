//go:build linux

// Soak keeps the generator, the gateway and the hub under load and faults, and says whether what they hold stays level.
// docs/benchmarks.md has the method and the figures.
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
	bin      = flag.String("bin", "bin", "the folder with brunt and brunt-gateway")
	length   = flag.Duration("for", 30*time.Minute, "how long; 5m at least")
	hubAt    = flag.String("hub", "", "be the hub, at this address")
	hubTLSAt = flag.String("hub-tls", "", "with -hub, its address for TLS")
	scratch  string
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *hubAt != "" {
		log.Fatal(serveHub(*hubAt, *hubTLSAt))
	}
	if *length < periods*cycle {
		log.Fatalf("soak: -for is %s at least", periods*cycle)
	} else if err := run(); err != nil {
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
	return errors.Join(err, watched.judge(os.Stdout))
}

// command ends if ctx does, or if we do.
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

// load plays a scenario for the soak's length, with its generator and the server both watched.
func load(ctx context.Context, watched *monitor, server process, scenario, rate string) error {
	file := filepath.Join(scratch, server.name+"-load.yaml")
	var exporter string
	if err := errors.Join(os.WriteFile(file, []byte(scenario), 0o600), freeAddresses(&exporter)); err != nil {
		return err
	}
	before, err := server.read()
	if err != nil {
		return err
	}
	generator := command(ctx, filepath.Join(*bin, "brunt"), "run", file, "-R", rate, "-d", length.String(), "-t1", "--timeout=5s",
		"--insecure", "--no-observe", "--json", "--store", scratch+"/runs", "--prometheus", exporter)
	var printed bytes.Buffer
	generator.Stdout = &printed
	if err := generator.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- generator.Wait() }()
	watching, stop := context.WithTimeout(ctx, *length)
	defer stop()
	if err := watched.watch(watching, server, process{
		"brunt, loading the " + server.name, generator.Process.Pid, exported(exporter),
	}); err != nil {
		return err
	}
	var result store.Run
	if err := errors.Join(<-ended, json.Unmarshal(printed.Bytes(), &result)); err != nil {
		return fmt.Errorf("the load on the %s: %w", server.name, err)
	}
	r := result.Requests
	fmt.Printf("The %s: %s requests, of which %s succeeded; %s connections. Errors: %v.\n", server.name,
		stats.FormatNumber(float64(r.Scheduled)), stats.FormatNumber(float64(r.OK)), stats.FormatNumber(float64(result.Connections.Opened)), result.Errors)
	if r.OK < r.Scheduled/2 {
		return fmt.Errorf("most requests to the %s failed, so it was hardly tried", server.name)
	}
	return server.comesToRest(ctx, before)
}
