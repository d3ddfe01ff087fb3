package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/target"
)

// dependencies is a real PostgreSQL, a real Redis and an HTTP upstream, on free
// loopback ports. They start when a service first needs them.
type dependencies struct {
	scratch     string
	stops       []func()
	environment []string
}

func freeAddress() string {
	address, err := backend.FreeAddress()
	if err != nil {
		panic(err)
	}
	return address
}

// start returns the environment that tells a service where they are.
func (d *dependencies) start() ([]string, error) {
	if d.environment != nil {
		return d.environment, nil
	}
	plain, secure := freeAddress(), freeAddress()
	upstream := filepath.Join(d.scratch, "upstream")
	build := exec.Command("go", "build", "-o", upstream, "./upstream")
	build.Dir = servicesDir
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	// Timeouts of blocking commands are checked hz times a second.
	redis, err := backend.Redis("--hz", "500")
	if err != nil {
		return nil, err
	}
	d.stops = append(d.stops, redis.Close)
	postgres, err := backend.Postgres()
	if err != nil {
		return nil, err
	}
	d.stops = append(d.stops, postgres.Close)
	d.environment = []string{
		"UPSTREAM_URL=http://" + plain, "UPSTREAM_TLS_URL=https://" + secure, "REDIS_ADDR=" + redis.Address,
		"DATABASE_URL=" + postgres.URL(), "TMPDIR=" + d.scratch,
	}
	return d.environment, d.serve(plain, upstream, plain, secure)
}

func (d *dependencies) serve(address string, command ...string) error {
	service, err := target.Start(target.Command{Args: command, Unpinned: true})
	if err != nil {
		return err
	}
	d.stops = append(d.stops, service.Stop)
	isListening := func(context.Context) bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
	if err := service.Await(context.Background(), time.Minute, isListening); err != nil {
		return fmt.Errorf("%s: %w\n%s", command[0], err, service.Output())
	}
	return nil
}

func (d *dependencies) stop() {
	for _, stop := range d.stops {
		stop()
	}
}
