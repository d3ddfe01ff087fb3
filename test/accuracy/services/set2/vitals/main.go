// Vitals summarises the recent pulse readings of a bed.
package main

import (
	"context"
	"database/sql"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	_ "github.com/jackc/pgx/v5/stdlib"
)

const schema = `
CREATE TABLE IF NOT EXISTS pulse_readings (bed int, minute int, bpm int NOT NULL, PRIMARY KEY (bed, minute));
INSERT INTO pulse_readings SELECT b, m, 58 + (b * 7 + m * 13) % 45
FROM generate_series(1, 60) b, generate_series(1, 120) m ON CONFLICT DO NOTHING;
ANALYZE pulse_readings`

type access struct {
	path string
	at   time.Time
}

// A trail remembers the latest accesses.
type trail struct {
	mu   sync.Mutex
	ring [2048]access
	next int
}

func (t *trail) record(c *gin.Context) {
	t.mu.Lock()
	t.ring[t.next] = access{c.Request.URL.Path, time.Now()}
	t.next = (t.next + 1) % len(t.ring)
	t.mu.Unlock()
	c.Next()
}

func readings(ctx context.Context, db *sql.DB, bed int) ([]int, error) {
	rows, err := db.QueryContext(ctx, `SELECT bpm FROM pulse_readings WHERE bed = $1 ORDER BY minute DESC LIMIT 15`, bed)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []int
	for rows.Next() {
		var bpm int
		if err := rows.Scan(&bpm); err != nil {
			return nil, err
		}
		all = append(all, bpm)
	}
	return all, rows.Err()
}

func pulse(db *sql.DB) gin.HandlerFunc {
	return func(c *gin.Context) {
		bed, _ := strconv.Atoi(c.Param("bed"))
		bpm, err := readings(c.Request.Context(), db, bed)
		switch {
		case err != nil:
			c.Status(http.StatusServiceUnavailable)
		case len(bpm) == 0:
			c.Status(http.StatusNotFound)
		default:
			slices.Sort(bpm)
			c.JSON(http.StatusOK, map[string]int{"low": bpm[0], "median": bpm[len(bpm)/2], "high": bpm[len(bpm)-1]})
		}
	}
}

func main() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(24)
	db.SetMaxIdleConns(24)
	if _, err := db.Exec(schema); err != nil {
		log.Fatal(err)
	}
	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.Use(gin.Recovery(), new(trail).record)
	r.GET("/beds/:bed/pulse", pulse(db))
	log.Fatal(r.Run(os.Args[1]))
}
