// Package service holds the rules of browsing and booking, and the background workers.
package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"accuracy.example/rentals/internal/cache"
	"accuracy.example/rentals/internal/faults"
	"accuracy.example/rentals/internal/partner"
	"accuracy.example/rentals/internal/store"
)

// Errors that are the client's to fix.
var (
	ErrInvalid      = errors.New("invalid request")
	ErrUnauthorized = errors.New("not logged in")
)

// Service is what the handlers call.
type Service struct {
	// TrendingTTL is how long the ranking of destinations is cached. Zero means one second.
	TrendingTTL time.Duration

	faults   faults.Set
	db       *sql.DB
	guests   store.Guests
	listings store.Listings
	bookings store.Bookings
	cache    *cache.Cache
	partners *partner.Client

	pins      []store.Pin // ordered by id, and never changed
	snapshots *snapshots
	outbox    chan partner.Mail

	promotionsMu sync.RWMutex
	promotions   map[string]int64
}

// New loads the map of listings, and starts workers that run until ctx ends.
func New(ctx context.Context, db *sql.DB, c *cache.Cache, partners *partner.Client, f faults.Set) (*Service, error) {
	listings := store.Listings{DB: db}
	pins, err := listings.Pins(ctx)
	if err != nil {
		return nil, fmt.Errorf("loading the map: %w", err)
	}
	s := &Service{
		faults:    f,
		db:        db,
		guests:    store.Guests{DB: db},
		listings:  listings,
		bookings:  store.Bookings{DB: db},
		cache:     c,
		partners:  partners,
		pins:      pins,
		snapshots: newSnapshots(f),
		outbox:    make(chan partner.Mail, 64),
	}
	s.startWorkers(ctx)
	return s, nil
}

// LogIn exchanges an emailed access code for a session token.
func (s *Service) LogIn(ctx context.Context, email, code string) (string, error) {
	hash := sha256.Sum256([]byte(code))
	guest, err := s.guests.ByCredentials(ctx, email, hash[:])
	if errors.Is(err, store.ErrNotFound) {
		return "", ErrUnauthorized
	}
	if err != nil {
		return "", err
	}
	token := rand.Text()
	return token, s.cache.Set(ctx, "session:"+token, guest, 12*time.Hour)
}

// Authenticate returns the guest to whom a session token belongs.
func (s *Service) Authenticate(ctx context.Context, token string) (int64, error) {
	var guest int64
	err := s.cache.Get(ctx, "session:"+token, &guest)
	if errors.Is(err, cache.ErrMiss) {
		return 0, ErrUnauthorized
	}
	return guest, err
}
