package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/target"
)

// rig is one application's binaries, and a PostgreSQL with its seeded data. It is set up when first needed.
type rig struct {
	app      *app
	scratch  string
	postgres *backend.Server
	// mariadb is nil unless app.observesDatabases is set. hasDigests says whether it runs with performance_schema.
	mariadb    *backend.Server
	hasDigests bool
}

// buildFlags keeps this machine's paths out of recorded cases.
const buildFlags = "GOFLAGS=-trimpath -buildvcs=false"

func (r *rig) binary(name string) string { return filepath.Join(r.scratch, r.app.name, name) }

func (r *rig) databaseURL(name string) string {
	return strings.Replace(r.postgres.URL(), "/postgres?", "/"+name+"?", 1)
}

func (r *rig) setUp() (err error) {
	if r.postgres != nil {
		return nil
	}
	build := exec.Command("go", "build", "-o", r.binary("")+"/", "./cmd/server", "./cmd/upstream")
	build.Dir = r.app.dir
	build.Env = append(os.Environ(), buildFlags)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	r.postgres, err = backend.Postgres()
	if err != nil {
		return err
	}
	if err := r.execute("postgres", "CREATE DATABASE seeded"); err != nil {
		return err
	}
	return r.prepare("-seed", "DATABASE_URL="+r.databaseURL("seeded"))
}

// prepare runs the application in a mode that writes its data and exits.
func (r *rig) prepare(mode string, settings ...string) error {
	command := exec.Command(r.binary("server"), mode)
	command.Env = append(os.Environ(), settings...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", mode, err, output)
	}
	return nil
}

func (r *rig) close() {
	if r.postgres != nil {
		r.postgres.Close()
	}
	if r.mariadb != nil {
		r.mariadb.Close()
	}
}

func (r *rig) execute(database string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, r.databaseURL(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// load runs a command of brunt's on a case, with a fresh database, Redis and upstream, and decodes its result.
func (r *rig) load(c testCase, result any, command string, flags ...string) error {
	if err := r.setUp(); err != nil {
		return err
	}
	err := r.execute("postgres", "DROP DATABASE IF EXISTS live WITH (FORCE)",
		"CREATE DATABASE live TEMPLATE seeded", "CHECKPOINT")
	if err != nil {
		return err
	}
	redis, err := backend.Redis()
	if err != nil {
		return err
	}
	defer redis.Close()
	faults := "FAULTS=" + strings.Join(c.Faults, ",")
	upstreamAddress, upstream, err := r.startUpstream(faults)
	if err != nil {
		return err
	}
	defer upstream.Stop()
	address, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	settings := []string{
		faults, "ADDR=" + address, "DATABASE_URL=" + r.databaseURL("live"),
		"REDIS_ADDR=" + redis.Address, "UPSTREAM_URL=http://" + upstreamAddress,
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		settings = append(settings, name+"="+c.Env[name])
	}
	arguments := []string{command, filepath.Join(r.app.dir, "scenario.yaml"), "--to", "http://" + address}
	if r.app.observesDatabases {
		if err := r.prepareServers(c, settings); err != nil {
			return err
		}
		settings = append(settings, "MYSQL_DSN="+r.mariadb.DSN("live"))
		arguments = append(arguments, "--postgres", r.databaseURL("live"),
			"--mysql", r.mariadb.DSN("live"), "--redis", redis.Address)
	}
	for _, setting := range settings {
		arguments = append(arguments, "--env", setting)
	}
	return runBrunt(result, append(arguments, flags...)...)
}

func (r *rig) startUpstream(faults string) (address string, service *target.Service, err error) {
	address, err = backend.FreeAddress()
	if err != nil {
		return "", nil, err
	}
	command := target.Command{
		Args:     []string{r.binary("upstream")},
		Env:      []string{faults, "ADDR=" + address},
		Unpinned: true,
	}
	service, err = target.Start(command)
	if err != nil {
		return "", nil, err
	}
	err = service.Await(context.Background(), time.Minute, func(context.Context) bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		service.Stop()
		return "", nil, fmt.Errorf("the upstream: %w\n%s", err, service.Output())
	}
	return address, service, nil
}

// runBrunt ignores the exit status if there is a result, since a missed SLO is no failure here.
func runBrunt(result any, arguments ...string) error {
	command := exec.Command(*brunt, slices.Insert(arguments, 1, "--json")...)
	command.Env = append(os.Environ(), buildFlags)
	var progress strings.Builder
	command.Stderr = &progress
	output, exitErr := command.Output()
	if json.Unmarshal(output, result) != nil {
		return fmt.Errorf("brunt %s gave no result: %v\n%s", arguments[0], exitErr, &progress)
	}
	return nil
}
