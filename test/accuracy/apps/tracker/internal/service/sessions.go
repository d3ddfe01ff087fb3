// Package service holds the tracker's business logic.
package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"accuracy.example/tracker/internal/cache"
	"accuracy.example/tracker/internal/db"
)

// ErrDenied means that the user may not do this.
var ErrDenied = errors.New("not allowed")

// Sessions exchanges API keys for session tokens.
type Sessions struct {
	Queries *db.Queries
	Cache   *cache.Cache
}

// Login returns a new session's token.
func (s *Sessions) Login(ctx context.Context, login, key string) (string, error) {
	user, err := s.Queries.GetUserByLogin(ctx, login)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", ErrDenied
	}
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256([]byte(key))
	if subtle.ConstantTimeCompare(hash[:], user.KeyHash) != 1 {
		return "", ErrDenied
	}
	token := rand.Text()
	return token, s.Cache.SetInt(ctx, "session:"+token, user.ID, 12*time.Hour)
}

// UserID returns the owner of a token, or 0.
func (s *Sessions) UserID(ctx context.Context, token string) (int64, error) {
	return s.Cache.Int(ctx, "session:"+token)
}
