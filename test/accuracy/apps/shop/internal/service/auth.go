// Package service holds the shop's business logic and its background jobs.
package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"accuracy.example/shop/internal/cache"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/repository"
)

// ErrDenied is returned for wrong or missing credentials.
var ErrDenied = errors.New("wrong or missing credentials")

// Auth identifies customers and resellers.
type Auth struct {
	Customers repository.Customers
	Cache     *cache.Cache

	verified sync.Map // The digests of pairs of hash and key that have matched.
}

// Session is the result of a login.
type Session struct {
	Token     string `json:"token"`
	LastOrder int64  `json:"last_order"`
}

// Login exchanges a device's secret for a session.
func (a *Auth) Login(ctx context.Context, email, secret string) (Session, error) {
	customer, err := a.Customers.ByEmail(ctx, email)
	if err != nil {
		return Session{}, err
	}
	digest := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(digest[:], customer.Digest) != 1 {
		return Session{}, ErrDenied
	}
	session := Session{Token: rand.Text(), LastOrder: customer.LastOrder}
	return session, a.Cache.Set(ctx, "session:"+session.Token, customer.ID, 12*time.Hour)
}

// Customer returns the owner of a session.
func (a *Auth) Customer(ctx context.Context, token string) (int64, error) {
	var id int64
	found, err := a.Cache.Get(ctx, "session:"+token, &id)
	if err == nil && !found {
		return 0, ErrDenied
	}
	return id, err
}

// CheckReseller checks a reseller's API key.
func (a *Auth) CheckReseller(ctx context.Context, name, key string) error {
	hash, err := cache.Fetch(ctx, a.Cache, "reseller:"+name, func() (string, error) {
		return a.Customers.ResellerKey(ctx, name)
	})
	if err != nil {
		return err
	}
	if faults.On("partner-key") {
		return compareKey(hash, key) // want partner-key
	}
	digest := sha256.Sum256([]byte(hash + key))
	if _, ok := a.verified.Load(digest); ok {
		return nil
	}
	if err := compareKey(hash, key); err != nil {
		return err
	}
	a.verified.Store(digest, true)
	return nil
}

func compareKey(hash, key string) error {
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(key)) != nil { // want partner-key
		return ErrDenied
	}
	return nil
}
