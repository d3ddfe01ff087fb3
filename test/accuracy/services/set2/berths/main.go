// Berths lists where a ship of a given draught can moor.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const schema = `
CREATE TABLE IF NOT EXISTS harbour_berths (id int PRIMARY KEY, port int NOT NULL, depth int NOT NULL);
CREATE INDEX IF NOT EXISTS harbour_berths_port ON harbour_berths (port);
INSERT INTO harbour_berths SELECT n, n % 40, 6 + n % 11 FROM generate_series(1, 480) n ON CONFLICT DO NOTHING`

const deepEnough = `
WITH tide AS MATERIALIZED (SELECT pg_sleep(0.009))
SELECT id, depth FROM harbour_berths, tide WHERE port = $1 AND depth > $2 ORDER BY depth`

type berth struct {
	ID    int `json:"id"`
	Depth int `json:"depth"`
}

type harbour struct{ db *pgxpool.Pool }

func (h harbour) suitable(ctx context.Context, port, draught int) ([]berth, error) {
	rows, err := h.db.Query(ctx, deepEnough, port, draught) // want
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[berth])
}

func (h harbour) list(w http.ResponseWriter, r *http.Request) {
	port, errPort := strconv.Atoi(r.FormValue("port"))
	draught, errDraught := strconv.Atoi(r.FormValue("draught"))
	if errPort != nil || errDraught != nil {
		http.Error(w, "port and draught are required", http.StatusBadRequest)
		return
	}
	found, err := h.suitable(r.Context(), port, draught)
	if err != nil {
		http.Error(w, "berths unavailable", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(found)
}

func within(limit time.Duration, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		next(w, r.WithContext(ctx))
	}
}

func main() {
	ctx := context.Background()
	cfg, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	cfg.MaxConns, cfg.MaxConnIdleTime = 5, 10*time.Minute
	db, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := db.Exec(ctx, schema); err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /berths", within(4*time.Second, harbour{db}.list))
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
