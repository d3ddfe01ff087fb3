// Playlists lists the tracks of a playlist in order.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const schema = `
DROP TABLE IF EXISTS playlists_tracks, playlists_items;
CREATE TABLE playlists_tracks (id int PRIMARY KEY, title text, seconds int);
CREATE TABLE playlists_items (list int, place int, track int, PRIMARY KEY (list, place));
INSERT INTO playlists_tracks SELECT i, 'Track ' || i, 120 + i % 200 FROM generate_series(0, 4999) i;
INSERT INTO playlists_items
SELECT l, p, (l * 131 + p * 17) % 5000 FROM generate_series(1, 100) l, generate_series(1, 20) p;
ANALYZE playlists_tracks, playlists_items`

type Track struct {
	ID      int    `json:"id"`
	Title   string `json:"title"`
	Seconds int    `json:"seconds"`
}

type Playlist struct {
	Tracks  []Track `json:"tracks"`
	Seconds int     `json:"seconds"`
}

type Repo struct{ pool *pgxpool.Pool }

func (r Repo) TrackIDs(ctx context.Context, list int) ([]int, error) {
	rows, err := r.pool.Query(ctx, `SELECT track FROM playlists_items WHERE list = $1 ORDER BY place`, list)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[int])
}

func (r Repo) Track(ctx context.Context, id int) (Track, error) {
	const query = `SELECT title, seconds FROM playlists_tracks WHERE id = $1`
	t := Track{ID: id}
	err := r.pool.QueryRow(ctx, query, id).Scan(&t.Title, &t.Seconds) // want
	return t, err
}

type Library struct{ repo Repo }

func (l Library) Playlist(ctx context.Context, list int) (Playlist, error) {
	var p Playlist
	ids, err := l.repo.TrackIDs(ctx, list)
	if err != nil {
		return p, err
	}
	for _, id := range ids {
		t, err := l.repo.Track(ctx, id) // want
		if err != nil {
			return p, err
		}
		p.Tracks = append(p.Tracks, t)
		p.Seconds += t.Seconds
	}
	return p, nil
}

func (l Library) show(c *gin.Context) {
	id, err := strconv.Atoi(c.Param("id"))
	if err != nil {
		c.Status(http.StatusBadRequest)
		return
	}
	p, err := l.Playlist(c.Request.Context(), id)
	if err != nil {
		c.Status(http.StatusInternalServerError)
		return
	}
	c.JSON(http.StatusOK, p)
}

func main() {
	ctx := context.Background()
	cfg, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	cfg.MaxConns = 32
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pool.Exec(ctx, schema); err != nil {
		log.Fatal(err)
	}
	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.Use(gin.Recovery())
	r.GET("/playlists/:id", Library{Repo{pool}}.show)
	log.Fatal(r.Run(os.Args[1]))
}
