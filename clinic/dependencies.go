package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brunt-dev/brunt/internal/target"
)

// dependencies is a real PostgreSQL, a real Redis and an HTTP upstream, on free
// loopback ports. They start when a service first needs them.
type dependencies struct {
	scratch     string
	running     []*target.Service
	environment []string
}

func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// start returns the environment that tells a service where they are.
func (d *dependencies) start() ([]string, error) {
	if d.environment != nil {
		return d.environment, nil
	}
	plain, secure, redis, postgres := freeAddress(), freeAddress(), freeAddress(), freeAddress()
	upstream := filepath.Join(d.scratch, "upstream")
	build := exec.Command("go", "build", "-o", upstream, "./upstream")
	build.Dir = servicesDir
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	if err := errors.Join(
		d.serve(plain, upstream, plain, secure),
		// Timeouts of blocking commands are checked hz times a second.
		d.serve(redis, "redis-server", "--bind", "127.0.0.1", "--port", port(redis), "--save", "", "--hz", "500", "--dir", d.scratch),
		d.servePostgres(postgres),
	); err != nil {
		return nil, err
	}
	d.environment = []string{
		"UPSTREAM_URL=http://" + plain, "UPSTREAM_TLS_URL=https://" + secure, "REDIS_ADDR=" + redis,
		"DATABASE_URL=postgres://postgres@" + postgres + "/postgres?sslmode=disable", "TMPDIR=" + d.scratch,
	}
	return d.environment, nil
}

func (d *dependencies) servePostgres(address string) error {
	server, err := exec.LookPath("postgres")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres"); err != nil && len(debian) > 0 {
		server, err = debian[len(debian)-1], nil
	}
	if err == nil {
		server, err = filepath.EvalSymlinks(server)
	}
	if err != nil {
		return fmt.Errorf("these services need PostgreSQL: %w", err)
	}
	data := filepath.Join(d.scratch, "postgres")
	var asUser []string
	if os.Geteuid() == 0 { // which PostgreSQL refuses to run as
		asUser = []string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"}
		if err := errors.Join(os.Chmod(d.scratch, 0o711), os.Mkdir(data, 0o700), exec.Command("chown", "postgres", data).Run()); err != nil {
			return err
		}
	}
	create := append(asUser, filepath.Join(filepath.Dir(server), "initdb"), "--no-sync", "-U", "postgres", "-A", "trust", data)
	if output, err := exec.Command(create[0], create[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return d.serve(address, append(asUser, server, "-D", data, "-h", "127.0.0.1", "-p", port(address), "-k", "", "-N", "200")...)
}

func (d *dependencies) serve(address string, command ...string) error {
	service, err := target.Start(target.Command{Args: command, Unpinned: true})
	if err != nil {
		return err
	}
	d.running = append(d.running, service)
	if err := service.Await(context.Background(), time.Minute, func(context.Context) bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}); err != nil {
		return fmt.Errorf("%s: %w\n%s", command[0], err, service.Output())
	}
	return nil
}

func (d *dependencies) stop() {
	for _, service := range d.running {
		service.Stop()
	}
}
