// Bookings says whether a room is free for a stay.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	_ "github.com/jackc/pgx/v5/stdlib"
)

const schema = `
DROP TABLE IF EXISTS bookings_nights;
CREATE TABLE bookings_nights (room int, night int, PRIMARY KEY (room, night));
INSERT INTO bookings_nights
SELECT r, n FROM generate_series(1, 80) r, generate_series(1, 120) n WHERE (r + n) % 7 = 0;
ANALYZE bookings_nights`

const takenQuery = `
SELECT (SELECT count(*) FROM bookings_nights WHERE room = $1 AND night >= $2 AND night < $3)
FROM pg_sleep(0.008)`

type stay struct {
	Room   int  `json:"room"`
	From   int  `json:"from"`
	Nights int  `json:"nights"`
	Free   bool `json:"free"`
}

type calendar struct{ db *sql.DB }

func openCalendar(dsn string) (*calendar, error) {
	db, err := sql.Open("pgx", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(5)
	db.SetMaxIdleConns(5)
	db.SetConnMaxLifetime(30 * time.Minute)
	_, err = db.Exec(schema)
	return &calendar{db: db}, err
}

func (c *calendar) free(ctx context.Context, s stay) (bool, error) {
	var taken int
	err := c.db.QueryRowContext(ctx, takenQuery, s.Room, s.From, s.From+s.Nights).Scan(&taken) // want
	return taken == 0, err
}

func availability(c *calendar) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var s stay
		s.Room, _ = strconv.Atoi(chi.URLParam(r, "room"))
		s.From, _ = strconv.Atoi(r.FormValue("from"))
		s.Nights, _ = strconv.Atoi(r.FormValue("nights"))
		if min(s.Room, s.From, s.Nights) < 1 {
			http.Error(w, "bad stay", http.StatusBadRequest)
			return
		}
		var err error
		if s.Free, err = c.free(r.Context(), s); err != nil {
			http.Error(w, "calendar unavailable", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(s)
	}
}

func main() {
	c, err := openCalendar(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.Timeout(5*time.Second))
	r.Get("/rooms/{room}/availability", availability(c))
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
