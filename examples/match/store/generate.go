package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/brunt-dev/brunt/examples/match/people"
)

// GeneratedKey is the key of every generated profile.
const GeneratedKey = "demo"

// Generated profiles share this many photos at most, or a million would need 24 GB.
const maxGeneratedPhotos = 5000

// table is rows to load, each made when it is wanted.
type table struct {
	name, columns string
	count         int
	row           func(i int) ([]any, error)
}

// Empty reports whether there is no profile.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	return one[bool](ctx, s.db, `SELECT NOT EXISTS (SELECT 1 FROM profiles)`)
}

// Generate fills an empty store with made-up profiles, all or none. They are numbered from 1, and each odd one and the
// next like each other.
func (s *Store) Generate(ctx context.Context, count int) error {
	photos, keyHash := make([]string, min(3+count/50, maxGeneratedPhotos)), digest([]byte(GeneratedKey))
	return s.fill(ctx, []table{
		{"photos", "id, image", len(photos), func(i int) ([]any, error) {
			image := people.InventPhoto(uint64(i))
			photos[i] = digest(image)
			return []any{photos[i], image}, nil
		}},
		{"profiles", editable + ", id, key_hash, photos", count, func(i int) ([]any, error) {
			p := people.Invent(int64(i+1), int64(count), photos)
			return append(values(&p), p.ID, keyHash, strings.Join(p.Photos, " ")+" "), nil
		}},
		{"likes", "liker, liked", count &^ 1, func(i int) ([]any, error) { return []any{i + 1, i ^ 1 + 1}, nil }},
	})
}

func fillSQLite(ctx context.Context, source string, tables []table) error {
	db, err := sql.Open("sqlite", source+"&_pragma=cache_size(-200000)")
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for _, t := range tables {
		insert, err := tx.Prepare(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)",
			t.name, t.columns, parameters(1, strings.Count(t.columns, ",")+1)))
		for i := 0; i < t.count && err == nil; i++ {
			row, _ := t.row(i)
			_, err = insert.Exec(row...)
		}
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

func fillPostgres(ctx context.Context, config *pgx.ConnConfig, tables []table) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, t := range tables {
			if _, err := tx.CopyFrom(ctx, pgx.Identifier{t.name}, strings.Split(t.columns, ", "),
				pgx.CopyFromSlice(t.count, t.row)); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `SELECT setval(pg_get_serial_sequence('profiles', 'id'), max(id)) FROM profiles`)
		return err
	}); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, `VACUUM ANALYZE profiles, likes, photos`) // until then a search can't be answered from the index alone
	return err
}
