//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
)

const memoryLimit = 64 << 20

// capped runs brunt and the gateway in a cgroup of 64 MiB, and fails if the kernel kills either.
func (b *bench) capped() error {
	if _, err := runWithMemoryLimit("true"); err != nil {
		fmt.Println("Left out:", err)
		return nil
	}
	fmt.Print("| In 64 MiB | |\n|---|---|\n")
	if err := b.withServer(jsonServer, b.cappedCommands); err != nil {
		return err
	}
	return b.withServer(collapsingServer, b.cappedGateway)
}

func runWithMemoryLimit(command ...string) (output string, err error) {
	return target.Run(context.Background(),
		target.Command{Args: command, Limits: target.Limits{MemoryBytes: memoryLimit}}, 5*time.Minute)
}

func (b *bench) cappedCommands(address string) error {
	const connections = 10_000
	barrier := httptest.NewServer(barrierHandler(connections, new(atomic.Int64)))
	defer barrier.Close()
	url := "http://" + address + "/work"
	body := generatedFile{name: "body", count: 2 * memoryLimit >> 10, piece: constant(strings.Repeat("a", 1<<10))}
	if err := body.write(b.dir); err != nil {
		return err
	}
	brunt := func(arguments string) (string, error) {
		return runWithMemoryLimit(append([]string{"env", "BRUNT_STORE=" + b.dir + "/runs", b.brunt},
			strings.Fields(arguments)...)...)
	}
	cases := []struct{ title, arguments string }{
		{"`run`, with a diagnosis", "run -d5s " + url},
		{"`report`", "report -o " + filepath.Join(b.dir, "report.html")},
		{"`diagnose`", "diagnose latest"},
		{"`find`", "find --hold 2s " + url},
		{"`ab`", fmt.Sprintf("ab --trials 8 --max-rate 200 --a %s --b %[1]s?b", url)},
		{"`import`", "import -- curl " + url},
		{
			"10,000 connections",
			fmt.Sprintf("run --no-observe --timeout 1m -c%d -n%[1]d %s/gather", connections, barrier.URL),
		},
	}
	for _, c := range cases {
		if output, err := brunt(c.arguments); err != nil {
			return fmt.Errorf("brunt %s: %w\n%s", c.arguments, err, output)
		}
		fmt.Printf("| %s | fits |\n", c.title)
	}
	_, err := brunt("run -n1 --body @" + filepath.Join(b.dir, body.name) + " " + url)
	if err == nil || !strings.Contains(err.Error(), "memory limit") {
		return errors.Join(errors.New("the cap does not hold: a body of twice its size was not killed"), err)
	}
	fmt.Println("| A body of 128 MiB | killed |")
	return nil
}

func (b *bench) cappedGateway(upstream string) error {
	listen, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	command := b.bruntCommand("run", "--no-observe", "-R3000", "-d30s", "-c9000",
		"--memory", fmt.Sprint(memoryLimit>>20, "Mi"), "http://"+listen+"/work")
	command.Args = append(command.Args, "--", b.brunt+"-gateway", "--listen", listen, "--to", "http://"+upstream)
	// The exit status is ignored because the run says why it stopped if the gateway dies.
	printed, _ := command.Output()
	var run store.Run
	if err := json.Unmarshal(printed, &run); err != nil {
		return err
	}
	servedAndShed := run.Status["200"] > 0 && run.Status["503"] > 0
	if run.Stopped != "" || !servedAndShed {
		return fmt.Errorf("the gateway should have served and shed to the end; it answered %v, and the run was stopped by %q",
			run.Status, run.Stopped)
	}
	fmt.Printf("| The gateway, offered 3,000 a second for 30 s | served %d and shed %d |\n",
		run.Status["200"], run.Status["503"])
	return nil
}
