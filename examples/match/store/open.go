// Package store keeps profiles, likes, photos and messages in SQLite or PostgreSQL. Its SQL is written once, for both.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the driver

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/pgxguard"
	"github.com/brunt-dev/brunt/kit/pool/sqlguard"
)

// The pools.
const (
	Default = "default" // database/sql as it comes: no limit, and two idle connections
	Sized   = "sized"   // database/sql under sqlguard
	Pgx     = "pgx"     // pgxpool under pgxguard; with SQLite, Sized
)

// Options say where the data is, and how it is reached.
type Options struct {
	Postgres string // a URL; without one, SQLite is used
	Folder   string // SQLite's
	Pool     string
	PoolSize int // unless the pool is Default
}

// Store is safe for concurrent use.
type Store struct {
	db   database
	fill func(context.Context, []table) error
}

//go:embed migrations
var migrations embed.FS

// Open migrates the data to the present format. It refuses that of a later version.
func Open(ctx context.Context, o Options) (*Store, error) {
	if o.Postgres != "" {
		return openPostgres(ctx, o)
	}
	path, err := filepath.Abs(filepath.Join(o.Folder, "match.db"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.Folder, 0o700); err != nil {
		return nil, err
	}
	source := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() +
		"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)"
	plain, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, plain, goose.DialectSQLite3, "sqlite"); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	db, err := openSQL("sqlite", source, o)
	return &Store{db, func(ctx context.Context, tables []table) error { return fillSQLite(ctx, source, tables) }}, err
}

func openPostgres(ctx context.Context, o Options) (s *Store, err error) {
	config, err := pgxpool.ParseConfig(o.Postgres)
	if err != nil { // its text can have the password
		return nil, errors.New("the address of PostgreSQL is like postgres://user:password@host:5432/database")
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 60))
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, stdlib.OpenDB(*config.ConnConfig), goose.DialectPostgres,
		"postgres", goose.WithSessionLocker(locker)); err != nil {
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	s = &Store{fill: func(ctx context.Context, tables []table) error {
		return fillPostgres(ctx, config.ConnConfig, tables)
	}}
	if o.Pool != Pgx {
		s.db, err = openSQL("pgx", stdlib.RegisterConnConfig(config.ConnConfig), o)
		return s, err
	}
	config.MaxConns = int32(o.PoolSize)
	guarded, err := pgxguard.New(context.WithoutCancel(ctx), config, pool.Options{Name: "profiles"})
	s.db = pgxDatabase{guarded}
	return s, err
}

func openSQL(driver, source string, o Options) (database, error) {
	if o.Pool == Default {
		db, err := sql.Open(driver, source)
		return sqlDatabase{db}, err
	}
	db, err := sqlguard.Open(driver, source, pool.Options{Name: "profiles"})
	if err == nil {
		db.Resize(o.PoolSize)
	}
	return sqlDatabase{db}, err
}

// migrate closes db.
func migrate(
	ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string, options ...goose.ProviderOption,
) error {
	defer db.Close()
	files, _ := fs.Sub(migrations, "migrations/"+folder)
	provider, err := goose.NewProvider(dialect, db, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if found > known {
		return fmt.Errorf("the data is in format %d, and this version reads up to format %d", found, known)
	}
	return err
}

// Close waits for the queries that are under way.
func (s *Store) Close() { s.db.close() }

// Setting returns the stored value of that name, which is the offered one if there was none.
func (s *Store) Setting(ctx context.Context, name, offered string) (value string, err error) {
	err = exec(ctx, s.db, `INSERT INTO settings VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, offered)
	if err != nil {
		return "", err
	}
	return one[string](ctx, s.db, `SELECT value FROM settings WHERE name = $1`, name)
}
