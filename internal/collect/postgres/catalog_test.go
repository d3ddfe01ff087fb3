package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestRowsThatASeedScriptInsertsAreCountedOnce(t *testing.T) {
	url := backend.For(t)(backend.Postgres()).URL()
	seed, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer seed.Close(t.Context())
	for _, statement := range []string{
		"CREATE TABLE orders (id int) WITH (autovacuum_enabled = false)",
		"INSERT INTO orders SELECT generate_series(1, 5000)",
		"ANALYZE orders",
		"SELECT pg_stat_force_next_flush()",
		"SELECT 1",
	} {
		if _, err := seed.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}

	server, err := New(url)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, err := server.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	table, err := server.Table(t.Context(), "", "orders")
	if err != nil || table == nil || table.Rows != 5000 {
		t.Errorf("%+v, %v", table, err)
	}
}
