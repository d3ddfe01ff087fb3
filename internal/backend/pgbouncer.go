package backend

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

const pgBouncerConfig = `[databases]
* = host=%s port=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
max_client_conn = 1000
ignore_startup_parameters = extra_float_digits
`

// PgBouncer starts a pooler before a PostgreSQL, which gives each transaction any of so many connections.
func (s *Server) PgBouncer(connections int) (*Server, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		return nil, fmt.Errorf("PgBouncer %w", ErrNotInstalled)
	}
	pooler, port, err := newServer()
	if err != nil {
		return nil, err
	}
	serverHost, serverPort, _ := net.SplitHostPort(s.Address)
	config := filepath.Join(pooler.dir, "pgbouncer.ini")
	if err := os.WriteFile(config, fmt.Appendf(nil, pgBouncerConfig, serverHost, serverPort, port, connections),
		0o644); err != nil {
		return nil, errors.Join(err, os.RemoveAll(pooler.dir))
	}
	pooler.command = []string{program, config}
	if os.Geteuid() == 0 { // which PgBouncer refuses to run as
		pooler.command = append(pooler.command, "--user=nobody")
	}
	pooler.ready = func() bool {
		conn, err := net.Dial("tcp", pooler.Address)
		return err == nil && conn.Close() == nil
	}
	return pooler, pooler.Start()
}
