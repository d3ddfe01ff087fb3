// Package postgres reads a PostgreSQL server's statistics, sessions and plans. It needs version 13 or later.
//
// The server may be behind a pooler that gives each transaction another session. So nothing is ever set on the
// session: each read is one transaction, which makes itself read-only and sets its own timeout.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
)

// Server implements database.SQLServer.
type Server struct {
	config *pgconn.Config
	conn   *pgconn.PgConn // nil until it connects

	facts database.Facts
	// statistics and hypopg are the quoted schemas of those extensions, or empty.
	statistics, hypopg string
	databaseID         string
	maxTextBytes       int
	limits             connectionLimits
	// keywords has those that a name must be quoted to be.
	keywords map[string]bool
}

// New takes a URL, or libpq's "host=... user=..." form. It does not connect.
func New(url string) (*Server, error) {
	config, err := pgconn.ParseConfig(strings.TrimSpace(url))
	if err != nil || strings.TrimSpace(url) == "" {
		// The library's message would repeat the text, which may hold a password.
		return nil, errors.New("write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with %-escapes for any @ / : ? or # in the password")
	}
	// A service's URL may have settings for its own driver, which the server would refuse.
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool {
		return name != "search_path" && name != "options"
	})
	config.RuntimeParams["application_name"] = "brunt"
	config.ConnectTimeout = database.ResponseTimeout
	return &Server{config: config}, nil
}

// Protocol implements database.Server.
func (s *Server) Protocol() string { return evidence.ProtocolPostgres }

// Address implements database.Server.
func (s *Server) Address() string {
	_, address := pgconn.NetworkAddress(s.config.Host, s.config.Port)
	return address
}

// Database implements database.Server.
func (s *Server) Database() string { return cmp.Or(s.config.Database, s.config.User) }

// AddSecrets implements database.Server.
func (s *Server) AddSecrets(secrets *redact.Secrets) { secrets.Add(s.config.Password) }

// Close implements database.Server.
func (s *Server) Close() {
	if s.conn != nil {
		closeConn(s.conn)
	}
}

func closeConn(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), database.ResponseTimeout)
	defer cancel()
	conn.Close(ctx)
}

// Connect implements database.Server.
func (s *Server) Connect(ctx context.Context) (database.Facts, error) {
	if s.conn != nil && s.isAlive(ctx) {
		return s.facts, nil
	}
	s.Close()
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	// The whole error also lists the attempts that came before the server's own refusal, such as one with TLS.
	if refusal, isRefused := errors.AsType[*pgconn.PgError](err); isRefused {
		return database.Facts{}, refusal
	}
	if err != nil {
		return database.Facts{}, err
	}
	s.conn = conn
	if err := s.learn(ctx); err != nil {
		s.Close()
		return database.Facts{}, err
	}
	return s.facts, nil
}

func (s *Server) isAlive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, database.ResponseTimeout)
	defer cancel()
	return s.conn.Ping(ctx) == nil
}

const describeServer = `SELECT pg_backend_pid(), current_setting('server_version'),
	(SELECT oid FROM pg_database WHERE datname = current_database()),
	(SELECT setting FROM pg_settings WHERE name = 'track_activity_query_size'),
	(SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'),
	(SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'hypopg'),
	(SELECT string_agg(word, ' ') FROM pg_get_keywords() WHERE catcode <> 'U')`

func (s *Server) learn(ctx context.Context) error {
	rows, err := s.query(ctx, describeServer)
	if err != nil {
		return err
	}
	r := rows[0]
	version, _, _ := strings.Cut(r.text(1), " ")
	s.facts = database.Facts{Version: version}
	s.databaseID, s.maxTextBytes = r.text(2), int(r.number(3))-1
	s.statistics, s.hypopg = r.text(4), r.text(5)
	s.keywords = map[string]bool{}
	for word := range strings.FieldsSeq(r.text(6)) {
		s.keywords[word] = true
	}
	// A pooler makes up the process id that it gives its client.
	if r.text(0) != fmt.Sprint(s.conn.PID()) {
		s.facts.Blindspots = append(s.facts.Blindspots, evidence.ThroughPooler)
	}
	// The extension may have been created without its library being loaded.
	if _, err := s.statementCounters(ctx, false); err != nil {
		s.statistics = ""
	}
	if s.statistics == "" {
		s.facts.Blindspots = append(s.facts.Blindspots, evidence.NoStatementStatistics)
	}
	if err := s.learnLimits(ctx); err != nil {
		return err
	}
	trials, err := s.query(ctx, listTrialIndexes)
	for _, trial := range trials {
		s.facts.Leftovers = append(s.facts.Leftovers, dropStatement(trial))
	}
	return err
}

// row is one of a result, as text. NULL reads as empty, or as zero.
type row [][]byte

func (r row) text(column int) string { return string(r[column]) }

func (r row) number(column int) float64 {
	value, _ := strconv.ParseFloat(r.text(column), 64)
	return value
}

// readOnly begins each transaction.
var readOnly = fmt.Sprintf("SET %[1]s TRANSACTION READ ONLY; SET %[1]s LOCAL statement_timeout = %[2]d; ",
	database.Mark, database.QueryTimeout.Milliseconds())

// marked makes a statement known as brunt's own.
func marked(statement string) string {
	return strings.Replace(statement, " ", " "+database.Mark+" ", 1)
}

// query runs one statement in a transaction of its own.
func (s *Server) query(ctx context.Context, statement string) ([]row, error) {
	return s.exec(ctx, readOnly+marked(statement))
}

// exec returns the rows of the last statement. It outlasts ctx, because a canceled read would cost the connection, and
// a server at its limit would give no other.
func (s *Server) exec(ctx context.Context, statements string) ([]row, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), database.ResponseTimeout)
	defer cancel()
	return rowsOf(s.conn.Exec(ctx, statements))
}

func rowsOf(reader *pgconn.MultiResultReader) ([]row, error) {
	results, err := reader.ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var rows []row
	for _, values := range results[len(results)-1].Rows {
		rows = append(rows, values)
	}
	return rows, nil
}

// literal writes a string as SQL, whatever the server's standard_conforming_strings.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

// Quote implements database.SQLServer.
func (s *Server) Quote(name string) string {
	isPlain := name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" && name[0] > '9'
	if isPlain && !s.keywords[name] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func normalize(text string) string {
	return brunthook.NormalizePostgres(text, database.MaxStatementBytes)
}
