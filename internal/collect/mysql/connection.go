// Package mysql reads the statistics, sessions and plans of a MySQL 8 or MariaDB server.
//
// Digests count only statements that are sent as text, and MariaDB keeps none by default. So prepared statements are
// read from their own table, and the process list covers what neither has.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
)

// Server implements database.SQLServer.
type Server struct {
	config *driver.Config
	conn   *connection // nil until it connects

	facts        database.Facts
	isMariaDB    bool
	hasDigests   bool
	seesAll      bool // the user has the PROCESS privilege
	sessionID    string
	serverLimit  float64
	perUserLimit float64
}

var errForm = errors.New("write it as USER:PASSWORD@tcp(HOST:3306)/DATABASE, or as mysql://USER:PASSWORD@HOST:3306/DATABASE")

// New takes a DSN of go-sql-driver/mysql, or a mysql:// URL. It does not connect.
func New(dsn string) (*Server, error) {
	config, err := parse(strings.TrimSpace(dsn))
	if err != nil {
		// The library's message may repeat a part of the password.
		return nil, errForm
	}
	// A service's DSN may have settings that would change how brunt's own statements are run.
	config.MultiStatements = false
	config.ParseTime = false
	config.AllowAllFiles = false
	config.Params = nil
	config.Timeout, config.ReadTimeout, config.WriteTimeout = database.ResponseTimeout, 0, 0
	config.Logger = &driver.NopLogger{}
	return &Server{config: config}, nil
}

func parse(dsn string) (*driver.Config, error) {
	scheme, rest, isURL := strings.Cut(dsn, "://")
	isURL = isURL && (strings.EqualFold(scheme, "mysql") || strings.EqualFold(scheme, "mariadb"))
	switch {
	case dsn == "":
		return nil, errForm
	case !isURL:
		return driver.ParseDSN(dsn)
	case strings.Contains(rest, "tcp("):
		return driver.ParseDSN(rest)
	}
	u, err := url.Parse(dsn)
	if err != nil {
		return nil, err
	}
	config, err := driver.ParseDSN(fmt.Sprintf("tcp(%s)%s?%s", u.Host, cmp.Or(u.EscapedPath(), "/"), u.RawQuery))
	if err != nil {
		return nil, err
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	return config, nil
}

// Protocol implements database.Server.
func (s *Server) Protocol() string { return evidence.ProtocolMySQL }

// Address implements database.Server.
func (s *Server) Address() string { return s.config.Addr }

// Database implements database.Server.
func (s *Server) Database() string { return s.config.DBName }

// AddSecrets implements database.Server.
func (s *Server) AddSecrets(secrets *redact.Secrets) { secrets.Add(s.config.Passwd) }

// Close implements database.Server.
func (s *Server) Close() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// Connect implements database.Server.
func (s *Server) Connect(ctx context.Context) (facts database.Facts, err error) {
	if s.conn != nil {
		if _, err := s.query(ctx, "DO 0"); err == nil {
			return s.facts, nil
		}
		s.Close()
	}
	s.conn, err = connect(ctx, s.config)
	if err == nil {
		err = s.learn(ctx)
	}
	if err != nil {
		s.Close()
	}
	return s.facts, err
}

func (s *Server) learn(ctx context.Context) error {
	rows, err := s.query(ctx, `SELECT VERSION() version, CONNECTION_ID() id, @@max_connections server,
		@@global.max_user_connections per_user, @@performance_schema digests`)
	if err != nil {
		return err
	}
	r := rows[0]
	version, _, _ := strings.Cut(r["version"], "-")
	s.facts, s.isMariaDB = database.Facts{Version: version}, strings.Contains(r["version"], "MariaDB")
	s.sessionID, s.serverLimit, s.perUserLimit = r["id"], r.number("server"), r.number("per_user")

	timeout := fmt.Sprint("max_execution_time = ", database.QueryTimeout.Milliseconds())
	if s.isMariaDB {
		timeout = fmt.Sprint("max_statement_time = ", database.QueryTimeout.Seconds())
	}
	for _, setting := range []string{"TRANSACTION READ ONLY", timeout, "lock_wait_timeout = 1"} {
		if _, err := s.query(ctx, "SET SESSION "+setting); err != nil {
			return err
		}
	}
	s.hasDigests = r["digests"] == "1"
	if _, err := s.statementCounters(ctx); err != nil {
		s.hasDigests = false
	}
	if !s.hasDigests {
		s.facts.Blindspots = append(s.facts.Blindspots, evidence.NoStatementStatistics)
	}
	_, err = s.query(ctx, "SELECT 1 FROM information_schema.innodb_trx LIMIT 1")
	s.seesAll = err == nil
	s.facts.Leftovers, err = s.leftovers(ctx)
	return err
}

// query outlasts ctx, because a canceled read would cost the connection, and a server at its limit would give no other.
func (s *Server) query(ctx context.Context, statement string) ([]row, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), database.ResponseTimeout)
	defer cancel()
	return s.conn.query(ctx, statement)
}

// connection is a single one, so that the settings of its session last.
type connection struct {
	db   *sql.DB
	conn *sql.Conn
}

func connect(ctx context.Context, config *driver.Config) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, database.ResponseTimeout)
	defer cancel()
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	conn, err := db.Conn(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	return &connection{db: db, conn: conn}, nil
}

func (c *connection) close() {
	c.conn.Close()
	c.db.Close()
}

// row is one of a result, by its columns' names in lower case. NULL reads as empty, or as zero.
type row map[string]string

func (r row) number(column string) float64 {
	value, _ := strconv.ParseFloat(r[column], 64)
	return value
}

func (c *connection) query(ctx context.Context, statement string) ([]row, error) {
	result, err := c.conn.QueryContext(ctx, database.Mark+" "+statement)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	names, err := result.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	var rows []row
	for result.Next() {
		if err := result.Scan(values...); err != nil {
			return nil, err
		}
		r := row{}
		for i, name := range names {
			r[strings.ToLower(name)] = values[i].(*sql.NullString).String
		}
		rows = append(rows, r)
	}
	return rows, result.Err()
}

// literal writes a string in a form that no SQL mode reads differently.
func literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }

// Quote implements database.SQLServer.
func (s *Server) Quote(name string) string { return quote(name) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func normalize(text string) string { return brunthook.NormalizeMySQL(text, database.MaxStatementBytes) }

// textOf takes a statement, and the database that it ran in.
func (s *Server) textOf(raw, schema string) database.Text {
	return database.Text{Raw: raw, Normalized: normalize(raw), Elsewhere: schema != "" && schema != s.config.DBName}
}
