// Package service holds the platform's business rules.
package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"time"

	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/store"
)

// ErrDenied is returned for a wrong password or an unknown token.
var ErrDenied = errors.New("not signed in")

// Accounts signs learners in.
type Accounts struct {
	db    *store.Store
	redis *cache.Cache
}

func NewAccounts(db *store.Store, redis *cache.Cache) *Accounts {
	return &Accounts{db: db, redis: redis}
}

// Login checks a password and returns a new token.
func (a *Accounts) Login(ctx context.Context, userID int64, password string) (string, error) {
	user, err := a.db.User(ctx, userID)
	if err != nil {
		return "", err
	}
	hash := fmt.Appendf(nil, "%x", sha256.Sum256([]byte(password)))
	if subtle.ConstantTimeCompare(hash, []byte(user.PasswordHash)) != 1 {
		return "", ErrDenied
	}
	token := rand.Text()
	return token, a.redis.Set(ctx, "token:"+token, user.ID, 12*time.Hour)
}

// Identify returns the learner who owns a token.
func (a *Accounts) Identify(ctx context.Context, token string) (int64, error) {
	var userID int64
	found, err := a.redis.Get(ctx, "token:"+token, &userID)
	if err == nil && !found {
		return 0, ErrDenied
	}
	return userID, err
}
