package backend

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"
)

// MariaDB starts one that lets any user in without a password, with any more of the server's options. It has no
// databases of a user's own.
func MariaDB(more ...string) (*Server, error) {
	server, err := exec.LookPath("mariadbd")
	if err != nil {
		server, err = exec.LookPath("/usr/sbin/mariadbd")
	}
	if err != nil {
		return nil, fmt.Errorf("MariaDB %w", ErrNotInstalled)
	}
	s, port, err := newServer()
	if err != nil {
		return nil, err
	}
	// A server that starts deletes the temporary tables in its tmpdir, also those of another server.
	options := []string{"--no-defaults", "--datadir=" + s.dir, "--tmpdir=" + s.dir, "--innodb-log-file-size=8M"}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	err = run(slices.Concat([]string{"mariadb-install-db"}, options, []string{"--skip-test-db"})...)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	listening := []string{"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + s.dir + "/socket"}
	s.command = slices.Concat([]string{server}, options, listening, []string{"--skip-grant-tables"}, more)
	s.ready = func() bool {
		conn, err := net.Dial("tcp", s.Address)
		if err != nil {
			return false
		}
		defer conn.Close()
		conn.SetDeadline(time.Now().Add(time.Second))
		_, err = conn.Read(make([]byte, 1)) // the first byte of its greeting
		return err == nil
	}
	return s, s.Start()
}

// DSN is a MariaDB's, for a database that may be empty.
func (s *Server) DSN(database string) string { return "root@tcp(" + s.Address + ")/" + database }
