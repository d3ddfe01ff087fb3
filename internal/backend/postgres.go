package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing/fstest"
)

// Postgres starts one that trusts every user, with any more of the server's options. Its superuser is postgres. It
// loads pg_stat_statements if that is installed, so that the extension can be created.
func Postgres(options ...string) (*Server, error) {
	if postgresFolder() == "" {
		return nil, fmt.Errorf("PostgreSQL %w", ErrNotInstalled)
	}
	s, port, err := newServer()
	if err == nil {
		err = createCluster(s.dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	s.command = postgresTool("postgres", "-D", s.dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-N", "200")
	if hasStatistics() {
		s.command = append(s.command, "-c", "shared_preload_libraries=pg_stat_statements")
	}
	s.command = append(s.command, options...)
	s.stop = postgresTool("pg_ctl", "stop", "-D", s.dir, "-m", "fast")
	isReady := postgresTool("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "postgres")
	s.ready = func() bool { return run(isReady...) == nil }
	return s, s.Start()
}

// URL is a PostgreSQL's or a PgBouncer's.
func (s *Server) URL() string {
	return "postgres://postgres@" + s.Address + "/postgres?sslmode=disable"
}

// postgresFolder returns the folder of PostgreSQL's programs, or "" if they are not installed.
var postgresFolder = sync.OnceValue(func() string {
	server, err := exec.LookPath("postgres")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres"); err != nil && len(debian) > 0 {
		server, err = debian[len(debian)-1], nil
	}
	if err == nil {
		server, err = filepath.EvalSymlinks(server)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(server)
})

// postgresTool returns the command line for one of PostgreSQL's programs, which refuse to run as root.
func postgresTool(name string, arguments ...string) []string {
	var asUser []string
	if os.Geteuid() == 0 {
		asUser = []string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}
	}
	return slices.Concat(asUser, []string{filepath.Join(postgresFolder(), name)}, arguments)
}

func giveToPostgres(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return run("chown", "-R", "nobody", dir)
}

func hasStatistics() bool {
	return slices.ContainsFunc([]string{"../lib", "../lib/postgresql"}, func(folder string) bool {
		found, _ := filepath.Glob(filepath.Join(postgresFolder(), folder, "pg_stat_statements.*"))
		return found != nil
	})
}

// createCluster fills an empty folder with a new database cluster.
func createCluster(dir string) error {
	template, err := emptyCluster()
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, template); err != nil {
		return err
	}
	return giveToPostgres(dir)
}

// emptyCluster runs initdb, and keeps its files in memory. Copying them takes a fraction of the time of another run.
var emptyCluster = sync.OnceValues(func() (fs.FS, error) {
	dir, err := os.MkdirTemp("", "brunt-backend-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := giveToPostgres(dir); err != nil {
		return nil, err
	}
	if err := run(postgresTool("initdb", "--no-sync", "-U", "postgres", "-A", "trust", dir)...); err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		files[path] = &fstest.MapFile{Mode: entry.Type()}
		if !entry.IsDir() {
			files[path].Data, err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	})
	return files, err
})
