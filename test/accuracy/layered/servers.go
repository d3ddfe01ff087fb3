package main

import (
	"database/sql"
	"fmt"
	"slices"

	_ "github.com/go-sql-driver/mysql"

	"github.com/brunt-dev/brunt/internal/backend"
)

// prepareServers gives a case its extensions and a new MariaDB database. The application then fills that and Redis, and
// makes the changes to its schema that its switches call for.
func (r *rig) prepareServers(c testCase, settings []string) error {
	for _, extension := range []string{"pg_stat_statements", "hypopg"} {
		if slices.Contains(c.Without, extension) {
			continue
		}
		if err := r.execute("live", "CREATE EXTENSION "+extension); err != nil {
			return err
		}
	}
	if err := r.resetMariaDB(!slices.Contains(c.Without, "performance_schema")); err != nil {
		return err
	}
	return r.prepare("-prepare", append(slices.Clone(settings), "MYSQL_DSN="+r.mariadb.DSN("live"))...)
}

func (r *rig) resetMariaDB(withDigests bool) (err error) {
	if r.mariadb != nil && r.hasDigests != withDigests {
		r.mariadb.Close()
		r.mariadb = nil
	}
	if r.mariadb == nil {
		r.hasDigests = withDigests
		r.mariadb, err = backend.MariaDB(fmt.Sprint("--performance-schema=", withDigests), "--innodb-log-file-size=96M")
	}
	if err != nil {
		return err
	}
	db, err := sql.Open("mysql", r.mariadb.DSN("")+"?multiStatements=true")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec("DROP DATABASE IF EXISTS live; CREATE DATABASE live")
	return err
}
