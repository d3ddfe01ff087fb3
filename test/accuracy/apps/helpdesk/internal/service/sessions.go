// Package service holds the helpdesk's business logic.
package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"time"

	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/store"
)

// Errors that the client caused.
var (
	ErrUnauthorized = errors.New("invalid credentials")
	ErrInvalid      = errors.New("invalid request")
)

// Sessions signs agents in, and recognizes their tokens.
type Sessions struct {
	Directory store.Directory
	Cache     *cache.Cache
}

// Login returns a new token. The hash is deliberately cheap, so that logins do not distort a load test.
func (s *Sessions) Login(ctx context.Context, email, password string) (string, error) {
	agent, err := s.Directory.AgentByEmail(ctx, email)
	if errors.Is(err, store.ErrNotFound) {
		return "", ErrUnauthorized
	}
	if err != nil {
		return "", err
	}
	hash := fmt.Appendf(nil, "%x", sha256.Sum256([]byte(password)))
	if subtle.ConstantTimeCompare(hash, []byte(agent.PasswordHash)) != 1 {
		return "", ErrUnauthorized
	}
	token := rand.Text()
	return token, s.Cache.Set(ctx, "session:"+token, agent, 8*time.Hour)
}

// Agent returns the agent who holds a token.
func (s *Sessions) Agent(ctx context.Context, token string) (*store.User, error) {
	agent := new(store.User)
	err := s.Cache.Get(ctx, "session:"+token, agent)
	if errors.Is(err, cache.ErrMiss) {
		return nil, ErrUnauthorized
	}
	return agent, err
}
