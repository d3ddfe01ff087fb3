package database_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/mysql"
	"github.com/brunt-dev/brunt/internal/evidence"
)

func seededMariaDB(t *testing.T, options ...string) (dsn string, db *sql.DB) {
	server := backend.For(t)(backend.MariaDB(options...))
	execute(t, open(t, "mysql", server.DSN("")), "CREATE DATABASE shop")
	db = open(t, "mysql", server.DSN("shop"))
	execute(t, db,
		"CREATE TABLE users (id int PRIMARY KEY, email varchar(80), name text)",
		`CREATE TABLE orders (id int PRIMARY KEY, user_id int, seller_id int, shop_id int, paid bool, at datetime, note text,
			FOREIGN KEY (shop_id) REFERENCES users (id))`,
		"INSERT INTO users SELECT seq, concat('u', seq), concat('n', seq) FROM seq_1_to_20000",
		"INSERT INTO orders SELECT seq, seq % 5000, seq % 4001, 1 + seq % 5, seq % 2, now() - INTERVAL seq SECOND, md5(seq) FROM seq_1_to_30000",
		"ANALYZE TABLE users, orders",
	)
	return server.DSN("shop"), db
}

var mysqlCases = []adviceCase{
	{"SELECT * FROM orders WHERE user_id = ? AND note <> '" + privateValue + "'", []any{7}, "orders (user_id)"},
	{"SELECT * FROM orders WHERE user_id = ? ORDER BY at DESC LIMIT ?", []any{7, 20}, "orders (user_id, at DESC)"},
	{"SELECT * FROM orders WHERE shop_id = 1 ORDER BY at DESC LIMIT 20", nil, "orders (shop_id, at DESC)"},
	{"SELECT id FROM users WHERE name = '" + privateValue + "'", nil, "users (name(64))"},
	{"SELECT o.id FROM users u JOIN orders o ON o.user_id = u.id WHERE u.id = 7", nil, "orders (user_id)"},
	{"UPDATE orders SET note = ? WHERE seller_id = ?", []any{privateValue, -1}, "orders (seller_id)"},
	// No index would help these.
	{"SELECT count(*) FROM orders WHERE paid = ?", []any{true}, ""},
	{"SELECT id FROM users WHERE lower(email) = ?", []any{privateValue}, ""},
	{"SELECT id FROM orders WHERE note LIKE ?", []any{"%" + privateValue + "%"}, ""},
	{"SELECT * FROM orders ORDER BY id LIMIT 20 OFFSET 25000", nil, ""},
	{"SELECT * FROM orders WHERE shop_id = 1 ORDER BY id LIMIT 20 OFFSET 5000", nil, ""},
}

func TestMySQLAdvice(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"--performance-schema=ON", "--performance-schema=OFF"} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			dsn, db := seededMariaDB(t, option)
			source := mysqlSource(t, dsn)
			for _, c := range mysqlCases {
				c.check(t, db, source)
			}
			seen := mysqlCases[2].check(t, db, source)
			if strings.HasSuffix(option, "OFF") {
				checkBlindspots(t, seen, evidence.NoStatementStatistics)
				return
			}
			checkBlindspots(t, seen)
			watchUntil(t, source, "a call's rows", func(d *evidence.Database) bool {
				go db.Exec(mysqlCases[2].statement)
				return len(d.Statements) > 0 && d.Statements[0].Calls > 0 &&
					d.Statements[0].Rows > 19.9*d.Statements[0].Calls
			})
		})
	}
}

func TestTextComparedWithANumberBypassesItsIndex(t *testing.T) {
	t.Parallel()
	dsn, db := seededMariaDB(t)
	execute(t, db, "CREATE TABLE cards (number varchar(16), UNIQUE KEY (number), holder int) SELECT seq number, seq holder FROM seq_1_to_20000")
	execute(t, db, "ANALYZE TABLE cards")
	// The driver prepares this, so the server does not show the value.
	defer repeat(t, 1, func() error {
		_, err := db.Exec("SELECT holder FROM cards WHERE number = ?", 77)
		return err
	})()
	seen := watchUntil(t, mysqlSource(t, dsn), "a scan", func(d *evidence.Database) bool { return planOf(d).Scans != nil })
	if plan := planOf(seen); len(plan.Scans) != 1 || plan.Scans[0].Bypassed != "number" || !plan.Scans[0].Selective ||
		plan.Indexes != nil {
		t.Errorf("%+v", plan)
	}
}

func TestAPreparedStatementThatSortsManyRowsOfAnIndexGetsAdvice(t *testing.T) {
	t.Parallel()
	dsn, db := seededMariaDB(t, "--performance-schema=ON")
	hiddenValue := adviceCase{"SELECT * FROM orders WHERE shop_id = ? ORDER BY at DESC LIMIT 20", []any{1}, "orders (shop_id, at DESC)"}
	hiddenValue.check(t, db, mysqlSource(t, dsn))
}

func TestAnEscapedQuoteDoesNotMakeASecondStatement(t *testing.T) {
	t.Parallel()
	dsn, db := seededMariaDB(t, "--performance-schema=ON")
	defer repeat(t, 1, func() error {
		_, err := db.Exec(`SELECT count(*) FROM users WHERE name = 'O\'Brien' AND id > 0`)
		return err
	})()
	seen := watchUntil(t, mysqlSource(t, dsn), "a counted statement", func(d *evidence.Database) bool {
		return d.Samples > 5 && len(d.Statements) > 0 && d.Statements[0].Calls > 0
	})
	if len(seen.Statements) != 1 || strings.Contains(asJSON(seen), "Brien") {
		t.Error(asJSON(seen))
	}
}

func TestMySQLLocksAndTrials(t *testing.T) {
	t.Parallel()
	dsn, db := seededMariaDB(t)
	newSource := func() *database.Source { return mysqlSource(t, dsn) }
	checkLockHolder(t, db, newSource(), "SELECT SLEEP(0.05)")

	// InnoDB drops the foreign key's own index when it gets this one.
	index := evidence.Index{Schema: "shop", Table: "orders", Name: "shop_at_idx", On: "orders (shop_id, at)"}
	checkTrial(t, newSource, index, func() string {
		return text(t, db, `SELECT GROUP_CONCAT(index_name, ' ', column_name ORDER BY index_name, seq_in_index)
			FROM information_schema.statistics WHERE table_name = 'orders'`)
	})
}

func TestTheFormsOfADSN(t *testing.T) {
	for _, dsn := range []string{
		"app:p/w@x@tcp(db:3307)/shop?parseTime=true", "mysql://app:p%2Fw@db:3307/shop", "mysql://app:pw@tcp(db:3307)/shop", " MariaDB://app@db:3307/shop\r\n",
	} {
		server, err := mysql.New(dsn)
		if err != nil || server.Address() != "db:3307" || server.Database() != "shop" {
			t.Errorf("%q: %v", dsn, err)
		}
	}
	if _, err := mysql.New("app:" + privateValue + "@db:3306"); err == nil || strings.Contains(err.Error(), privateValue) {
		t.Errorf("got %v", err)
	}
}

func TestAUserWhoCouldNotDropAnIndexCreatesNone(t *testing.T) {
	t.Parallel()
	dsn, db := seededMariaDB(t)
	// The server starts without its grant tables, and this loads them.
	db.SetMaxOpenConns(1)
	execute(t, db, "FLUSH PRIVILEGES", "CREATE USER indexer@'127.0.0.1'", "GRANT SELECT, INDEX ON shop.* TO indexer@'127.0.0.1'")
	writer := mysqlSource(t, strings.Replace(dsn, "root", "indexer", 1)).Writer()
	index := evidence.Index{Schema: "shop", Table: "orders", On: "orders (user_id)"}
	if err := writer.Create(t.Context(), database.TrialPrefix+"a", index); !errors.Is(err, database.ErrDenied) {
		t.Errorf("the error is %v", err)
	}
	if _, err := db.Exec("DROP INDEX " + database.TrialPrefix + "a ON orders"); err == nil {
		t.Error("the index was created")
	}
}
