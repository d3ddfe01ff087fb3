package database_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/postgres"
	"github.com/brunt-dev/brunt/internal/evidence"
)

func seededPostgres(t *testing.T, extensions ...string) (*backend.Server, *sql.DB) {
	server := backend.For(t)(backend.Postgres())
	db := open(t, "pgx", server.URL())
	for _, extension := range extensions {
		if text(t, db, "SELECT count(*) FROM pg_available_extensions WHERE name = '"+extension+"'") == "0" {
			t.Skip(extension, " is not installed")
		}
		execute(t, db, "CREATE EXTENSION "+extension)
	}
	execute(t, db,
		"CREATE TABLE users (id int PRIMARY KEY, email varchar(80), name text, tags text[])",
		`CREATE TABLE "order" (id int PRIMARY KEY, user_id int, seller_id int, shop_id int, paid bool, at timestamptz, note text)`,
		`CREATE INDEX ON "order" (shop_id)`,
		"INSERT INTO users SELECT i, 'u' || i, 'n' || i, ARRAY['t' || i] FROM generate_series(1, 20000) i",
		`INSERT INTO "order" SELECT i, i % 5000, i % 4001, i % 5, i % 2 = 0, now() - i * interval '1 s', md5(i::text) FROM generate_series(1, 40000) i`,
		"VACUUM ANALYZE",
	)
	return server, db
}

var (
	byUser = adviceCase{`SELECT * FROM "order" WHERE user_id = $1 AND note <> '` + privateValue + `'`, []any{7}, `"order" (user_id)`}

	postgresCases = []adviceCase{
		byUser,
		{`SELECT * FROM "order" WHERE user_id = $1 ORDER BY at DESC LIMIT $2`, []any{7, 20}, `"order" (user_id, at DESC)`},
		{`SELECT * FROM "order" WHERE shop_id = $1 ORDER BY at DESC LIMIT 20`, []any{1}, `"order" (shop_id, at DESC)`},
		{`SELECT * FROM "order" ORDER BY at LIMIT 10`, nil, `"order" (at)`},
		{`SELECT id FROM users WHERE lower(email) = lower($1)`, []any{privateValue}, "users (lower(email))"},
		{`SELECT id FROM users WHERE email = $1`, []any{privateValue}, "users (email)"},
		{`SELECT o.id FROM users u JOIN "order" o ON o.user_id = u.id WHERE u.id = $1`, []any{7}, `"order" (user_id)`},
		{`SELECT o.id FROM users u JOIN "order" o ON o.user_id = u.id WHERE u.email = $1`, []any{"u7"}, `"order" (user_id); users (email)`},
		{`SELECT id FROM "order" WHERE user_id = $1 OR seller_id = $1`, []any{7}, `"order" (user_id); "order" (seller_id)`},
		{`UPDATE "order" SET note = $1 WHERE seller_id = -1`, []any{privateValue}, `"order" (seller_id)`},
		{`SELECT id FROM users WHERE tags @> $1`, []any{[]string{"t7"}}, "users USING gin (tags)"},
		{`SELECT * FROM "order" ORDER BY shop_id DESC NULLS LAST LIMIT 10`, nil, `"order" (shop_id DESC NULLS LAST)`},
		// No index would help these.
		{`SELECT * FROM "order" ORDER BY shop_id DESC LIMIT 20 OFFSET $1`, []any{30000}, ""},
		{`SELECT count(*) FROM "order" WHERE paid = $1`, []any{true}, ""},
		{`SELECT sum(length(note)) FROM "order" WHERE shop_id = $1`, []any{1}, ""},
		{`SELECT id FROM "order" WHERE note LIKE $1`, []any{"%" + privateValue + "%"}, ""},
		{`SELECT * FROM "order" ORDER BY id LIMIT 20 OFFSET $1`, []any{30000}, ""},
		{`SELECT o.id FROM "order" o JOIN users u ON u.id = o.user_id WHERE replace(o.note, '-', '') = $1`, []any{"7"}, ""},
		{`SELECT id FROM "order" WHERE id::text = $1`, []any{"7"}, ""},
		{`SELECT user_id, count(*) FROM "order" GROUP BY user_id ORDER BY count(*) DESC LIMIT 5`, nil, ""},
	}
)

func TestPostgresAdvice(t *testing.T) {
	t.Parallel()
	for name, extensions := range map[string][]string{
		"with both extensions": {"pg_stat_statements", "hypopg"},
		"with neither":         nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, db := seededPostgres(t, extensions...)
			source := postgresSource(t, server.URL())
			for _, c := range postgresCases {
				c.check(t, db, source)
			}
			seen := byUser.check(t, db, source)
			statement := seen.Statements[0]
			if extensions == nil {
				checkBlindspots(t, seen, evidence.NoHypotheticalIndexes, evidence.NoStatementStatistics)
				return
			}
			checkBlindspots(t, seen)
			if rows := statement.Rows / statement.Calls; rows < 7.99 || rows > 8.01 ||
				statement.Plan.Indexes[0].CostRatio == 0 {
				t.Errorf("it has %s", asJSON(statement))
			}
		})
	}
}

func TestSchemasAndPartitions(t *testing.T) {
	t.Parallel()
	server, db := seededPostgres(t, "pg_stat_statements", "hypopg")
	const long = "analytics_page_view_events_by_month_y2026"
	execute(t, db,
		"CREATE ROLE monitor LOGIN IN ROLE pg_monitor",
		"CREATE SCHEMA app", "CREATE TABLE app.users AS SELECT * FROM users", "CREATE INDEX ON public.users (email)",
		"CREATE TABLE events (half int, owner int PRIMARY KEY)", "CREATE TABLE app.events (half int, owner int) PARTITION BY LIST (half)",
		"CREATE TABLE "+long+"_a PARTITION OF app.events FOR VALUES IN (0)", "CREATE TABLE "+long+"_b PARTITION OF app.events FOR VALUES IN (1)",
		"INSERT INTO app.events SELECT i % 2, i FROM generate_series(1, 40000) i", "VACUUM ANALYZE",
	)
	onOwnPath := open(t, "pgx", server.URL()+"&search_path=app")
	for _, role := range []string{"postgres", "monitor"} {
		source := postgresSource(t, strings.Replace(server.URL(), "postgres@", role+"@", 1))
		// The table's counters, which show whose it is, may be published a second late.
		stop := repeat(t, 1, func() error {
			_, err := onOwnPath.Exec("SELECT id FROM users WHERE email = $1", "u7")
			return err
		})
		watchUntil(t, source, "an index in the service's schema", func(d *evidence.Database) bool {
			plan := planOf(d)
			return len(plan.Indexes) == 1 && plan.Indexes[0].On == "app.users (email)" && plan.Indexes[0].Name == "app_users_email_idx"
		})
		stop()

		stop = repeat(t, 1, func() error {
			_, err := onOwnPath.Exec("SELECT half FROM events WHERE owner = $1", 7)
			return err
		})
		seen := watchUntil(t, source, "an index for each partition", func(d *evidence.Database) bool { return len(planOf(d).Indexes) == 2 })
		stop()
		a, b := planOf(seen).Indexes[0], planOf(seen).Indexes[1]
		if a.On != long+"_a (owner)" || b.On != long+"_b (owner)" || a.Name == b.Name || a.OnParent != "app.events (owner)" {
			t.Errorf("as %s: %+v and %+v", role, a, b)
		}
	}
}

func planOf(d *evidence.Database) *evidence.Plan {
	if len(d.Statements) == 0 || d.Statements[0].Plan == nil {
		return new(evidence.Plan)
	}
	return d.Statements[0].Plan
}

func checkBlindspots(t *testing.T, seen *evidence.Database, want ...evidence.Blindspot) {
	t.Helper()
	if !slices.Equal(seen.Blindspots, want) {
		t.Errorf("its blind spots are %q, want %q", seen.Blindspots, want)
	}
}

func TestPostgresWithLess(t *testing.T) {
	t.Parallel()
	server, db := seededPostgres(t, "pg_stat_statements", "hypopg")
	execute(t, db, "CREATE ROLE monitor LOGIN IN ROLE pg_monitor", "CREATE ROLE nobody LOGIN")
	as := func(role string) *database.Source {
		return postgresSource(t, strings.Replace(server.URL(), "postgres@", role+"@", 1))
	}
	t.Run("only pg_monitor", func(t *testing.T) {
		checkBlindspots(t, byUser.check(t, db, as("monitor")), evidence.NoPlans)
	})
	t.Run("no privilege", func(t *testing.T) {
		seen := watchUntil(t, as("nobody"), "a sample", func(d *evidence.Database) bool { return d.Samples > 0 })
		checkBlindspots(t, seen, evidence.HiddenSessions)
	})
	t.Run("through PgBouncer", func(t *testing.T) {
		pooler := backend.For(t)(server.PgBouncer(1))
		checkBlindspots(t, byUser.check(t, db, postgresSource(t, pooler.URL())), evidence.ThroughPooler)
		// The pooler's one session goes to the next client as brunt found it.
		next := open(t, "pgx", pooler.URL()+"&default_query_exec_mode=simple_protocol")
		const state = `SELECT concat_ws(' ', current_setting('transaction_read_only'), current_setting('statement_timeout'),
			current_setting('plan_cache_mode'), (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM hypopg()))`
		if got := text(t, next, state); got != "off 0 auto 0 0" {
			t.Errorf("its state is %s", got)
		}
	})
	t.Run("a second statement is never run", func(t *testing.T) {
		execute(t, db, "CREATE SEQUENCE runs")
		server, _ := postgres.New(server.URL())
		defer server.Close()
		if _, err := server.Connect(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, raw := range []string{"SELECT 1; COMMIT; SELECT nextval('runs')", "SELECT nextval('runs')", "DELETE FROM users"} {
			server.Explain(t.Context(), database.Text{Raw: raw}, nil)
		}
		if got := text(t, db, "SELECT concat(is_called, (SELECT count(*) FROM users)) FROM runs"); got != "f20000" {
			t.Errorf("something was written: %s", got)
		}
	})
}

func TestPostgresLocksLimitsAndTrials(t *testing.T) {
	t.Parallel()
	server, db := seededPostgres(t)
	newSource := func() *database.Source { return postgresSource(t, server.URL()) }
	checkLockHolder(t, db, newSource(), "SELECT pg_sleep(0.02)")

	index := evidence.Index{Schema: "public", Table: "users", Name: "email_idx", On: "users (lower(email))"}
	checkTrial(t, newSource, index, func() string {
		return text(t, db, "SELECT string_agg(indexdef, '; ' ORDER BY indexname) FROM pg_indexes WHERE schemaname = 'public'")
	})

	execute(t, db, "CREATE ROLE app LOGIN CONNECTION LIMIT 3")
	app := open(t, "pgx", strings.Replace(server.URL(), "postgres@", "app@", 1))
	for range 3 {
		conn, err := app.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	seen := watchUntil(t, newSource(), "a sample", func(d *evidence.Database) bool { return d.Samples > 0 })
	if want := (evidence.Connections{Peak: 3, Limit: 3, Setting: "the role's CONNECTION LIMIT"}); seen.Connections != want {
		t.Errorf("its connections are %+v", seen.Connections)
	}
}
