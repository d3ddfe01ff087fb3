// Package schema creates the tables and fills them with sample data.
package schema

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"accuracy.example/freight/internal/faults"
)

// Role is the PostgreSQL role that serves requests. It is also that role's password.
const Role = "freight_app"

var shipping = []string{
	`CREATE TABLE depots (id int PRIMARY KEY, code text NOT NULL UNIQUE, name text NOT NULL)`,
	`INSERT INTO depots SELECT n, 'D' || n, 'Depot ' || n FROM generate_series(1, 120) n`,
	`CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL UNIQUE)`,
	`INSERT INTO customers SELECT n, 'shipper' || n || '@example.com' FROM generate_series(1, 5000) n`,
	`CREATE TABLE parcels (id bigserial PRIMARY KEY, customer_id int NOT NULL, label bigint NOT NULL,
		reference text NOT NULL, address text NOT NULL, grams int NOT NULL, status text NOT NULL)`,
	`INSERT INTO parcels (customer_id, label, reference, address, grams, status)
		SELECT n % 5000 + 1, n, 'ORDER-' || n, n % 200 || ' Harbour Road', 100 + n % 9000,
		(ARRAY['booked', 'sorted', 'loaded', 'delivered'])[n % 4 + 1] FROM generate_series(1, 60000) n`,
	`CREATE INDEX parcels_reference ON parcels (reference)`,
	`CREATE TABLE scans (id bigserial PRIMARY KEY, parcel_id bigint NOT NULL, depot_id int NOT NULL,
		kind text NOT NULL, scanned_at timestamptz NOT NULL DEFAULT now())`,
	`INSERT INTO scans (parcel_id, depot_id, kind)
		SELECT n % 60000 + 1, n % 119 + 1, 'sorted' FROM generate_series(1, 200000) n`,
	`CREATE INDEX scans_parcel ON scans (parcel_id)`,
	`CREATE TABLE rounds (id int PRIMARY KEY, parcel_ids bigint[] NOT NULL)`,
	`INSERT INTO rounds SELECT n, ARRAY(SELECT generate_series(n * 140 - 139, n * 140))
		FROM generate_series(1, 400) n`,
	`CREATE SEQUENCE label_numbers START 1000000`,
	`CREATE TABLE label_ranges (product text PRIMARY KEY, last_label bigint NOT NULL)`,
	`INSERT INTO label_ranges VALUES ('standard', 500000000)`,
	`VACUUM ANALYZE`,
}

var billing = []string{
	`CREATE TABLE invoices (id int PRIMARY KEY, number varchar(16) NOT NULL, customer_id int NOT NULL,
		cents int NOT NULL, paid_cents int NOT NULL, UNIQUE KEY (number), KEY (customer_id))`,
	`INSERT INTO invoices SELECT seq, 1000000 + seq, (seq - 1) DIV 18 + 1, 500 + seq % 9000, 0 FROM seq_1_to_90000`,
	`CREATE TABLE payments (id int AUTO_INCREMENT PRIMARY KEY, invoice_id int NOT NULL,
		cents int NOT NULL, KEY (invoice_id))`,
	`ANALYZE TABLE invoices, payments`,
}

const fillRedis = `
for n = 1, 100000 do redis.call('SET', 'notified:' .. n, '1') end
for depot = 1, 120 do
	for to = 1, 120 do redis.call('HSET', 'tariff', depot .. ':' .. to, 350 + math.abs(depot - to) * 5) end
	for n = 1, 150 do redis.call('SET', 'locker:' .. depot .. ':' .. n, n % 12) end
	for n = 1, 10 do
		redis.call('SET', 'position:' .. depot .. ':' .. n, '51.5,0.1')
		redis.call('SADD', 'on-duty:' .. depot, 'position:' .. depot .. ':' .. n)
	end
end
return 1`

// Seed creates and fills the PostgreSQL tables.
func Seed(ctx context.Context, url string) error {
	return runPostgres(ctx, url, shipping)
}

// Prepare fills MariaDB and Redis, sets up the PostgreSQL role, and applies the switches' schema changes.
func Prepare(ctx context.Context, url string, db *sql.DB, cache *redis.Client, on faults.Set) error {
	limit := 100
	if on[faults.RoleLimit] {
		limit = 8
	}
	changes := []string{
		`DO $$ BEGIN CREATE ROLE ` + Role + `; EXCEPTION WHEN duplicate_object THEN NULL; END $$`,
		fmt.Sprintf(`ALTER ROLE %s LOGIN PASSWORD '%[1]s' CONNECTION LIMIT %d`, Role, limit),
		`GRANT ALL ON ALL TABLES IN SCHEMA public TO ` + Role,
		`GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO ` + Role,
	}
	if on[faults.ScansUnindexed] {
		changes = append(changes, `DROP INDEX scans_parcel`, `ANALYZE scans`)
	}
	if err := runPostgres(ctx, url, changes); err != nil {
		return err
	}
	for _, statement := range billing {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return cache.Eval(ctx, fillRedis, nil).Err()
}

func runPostgres(ctx context.Context, url string, statements []string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
