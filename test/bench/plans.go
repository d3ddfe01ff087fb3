//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/target"
	"github.com/brunt-dev/brunt/test/rig"
)

// planCheck compares what brunt plan projects from half a core with the capacities that find measures on one core and
// on two replicas.
type planCheck struct {
	*bench
	postgres *backend.Server
	service  string
}

func (b *bench) plans() error {
	postgres, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Close()
	const schema = "CREATE EXTENSION pg_stat_statements; CREATE TABLE totals AS SELECT 0 AS total"
	if err := executeIn(postgres, schema); err != nil {
		return err
	}
	c := planCheck{bench: b, postgres: postgres, service: filepath.Join(b.dir, "planned")}
	if _, err := rig.Measure(exec.Command("go", "-C", "test/bench/planned", "build", "-o", c.service)); err != nil {
		return err
	}
	fmt.Print("| Limit | Half a core | One core: projected, found | Two replicas: projected, found | Ten times is reachable |\n|---|--:|--:|--:|---|\n")
	for _, path := range []string{"cpu", "pool", "row"} {
		if err := c.check(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func executeIn(postgres *backend.Server, statements string) error {
	conn, err := pgx.Connect(context.Background(), postgres.URL())
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	_, err = conn.Exec(context.Background(), statements)
	return err
}

func (c planCheck) command(arguments ...string) (*store.Run, error) {
	options := []string{"--json", "--store", c.dir + "/runs"}
	return rig.Judged(exec.Command(c.brunt, slices.Insert(arguments, 1, options...)...))
}

func (c planCheck) find(target string, arguments ...string) (*store.Run, error) {
	return c.command(append([]string{"find", target, "--slo", "p99<250ms", "--hold", "5s"}, arguments...)...)
}

func (c planCheck) check(path string) error {
	address, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	url := "http://" + address + "/" + path
	database := c.postgres.URL()
	measured, err := c.find(url, "--cpus", "500m", "--postgres", database,
		"--build", "./test/bench/planned", "--", address, database)
	if err != nil {
		return err
	}
	forOneCore, err := c.command("plan", measured.ID, "--cpus", "1")
	if err != nil {
		return err
	}
	forTwo, err := c.command("plan", measured.ID, "--replicas", "2", "--rate", "10x")
	if err != nil {
		return err
	}
	oneCore, err := c.find(url, "--cpus", "1", "--no-observe", "--", c.service, address, database)
	if err != nil {
		return err
	}
	two, err := c.findForTwoReplicas(path)
	if err != nil {
		return err
	}
	compare := func(projected, found *store.Run) string {
		estimate, actual := projected.Plan.Capacity.Estimate, found.Capacity.Rate
		return fmt.Sprintf("%.0f, %.0f (%+.0f%%)", estimate, actual, 100*(estimate/actual-1))
	}
	fmt.Printf("| %s | %.0f | %s | %s | %t |\n",
		path, measured.Capacity.Rate, compare(forOneCore, oneCore), compare(forTwo, two), forTwo.Plan.Reachable)
	return nil
}

// findForTwoReplicas sends each request to either of two processes, at random.
func (c planCheck) findForTwoReplicas(path string) (*store.Run, error) {
	scenario := "flows:\n"
	for i := range 2 {
		address, err := backend.FreeAddress()
		if err != nil {
			return nil, err
		}
		replica, err := target.Start(target.Command{
			Args:   []string{c.service, address, c.postgres.URL()},
			Limits: target.Limits{CPUs: 0.5},
		})
		if err != nil {
			return nil, err
		}
		defer replica.Stop()
		url := "http://" + address + "/" + path
		answers := func(context.Context) bool {
			_, err := rig.Fetch(url)
			return err == nil
		}
		if err := replica.Await(context.Background(), time.Minute, answers); err != nil {
			return nil, err
		}
		scenario += fmt.Sprintf("  - {name: replica%d, steps: [{get: %q}]}\n", i, url)
	}
	if err := c.write("replicas.yaml", []byte(scenario)); err != nil {
		return nil, err
	}
	return c.find(filepath.Join(c.dir, "replicas.yaml"), "--no-observe")
}
