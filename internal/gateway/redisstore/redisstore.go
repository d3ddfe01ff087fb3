// Package redisstore is the Redis that replicas have in common. Nothing that is put there
// can be read without their secret, and no request waits long for it.
package redisstore

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/kit/breaker"
)

const (
	patience    = 100 * time.Millisecond
	longestCall = 2 * time.Second
	// format is the first byte of what is sealed.
	format = 1
)

// Store is safe for concurrent use.
type Store struct {
	// Failures counts the calls that failed, or were not tried because others had.
	Failures atomic.Uint64

	lastError atomic.Pointer[string]
	primaries atomic.Pointer[[]string]
	watchOnce sync.Once
	log       *slog.Logger
	connector *connector
	breaker   *breaker.Breaker
	prefix    string
	naming    []byte
	sealing   cipher.AEAD
}

// Open does not wait for a connection, so a Redis that is down is no error.
func Open(c config.Redis, log *slog.Logger) (*Store, error) {
	servers, err := config.ParseRedisURL(c.URL)
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	keys, err := hkdf.Key(sha256.New, []byte(c.Secret), nil, "brunt-gateway", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	s := &Store{log: log, prefix: c.Prefix, naming: keys[32:]}
	s.sealing, err = cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	s.lastError.Store(new(errLate.Error()))
	s.connector = newConnector(servers)
	var isDown atomic.Bool
	logChange := func(state breaker.State, _ breaker.Reason) {
		down := state != breaker.Closed
		switch {
		case isDown.Swap(down) == down:
		case down:
			log.Warn("Redis does not answer; limits and ticket keys are this replica's own, and no stale response is served",
				"error", *s.lastError.Load())
		default:
			log.Info("Redis answers again")
		}
	}
	s.breaker = breaker.New(breaker.Options{MinCalls: 5, OnChange: logChange})
	return s, nil
}

// Close makes later calls fail.
func (s *Store) Close() { s.connector.close() }

// Key names something of a kind, without telling what.
func (s *Store) Key(kind, identity string) string {
	mac := hmac.New(sha256.New, s.naming)
	mac.Write([]byte(identity))
	return s.prefix + kind + ":" + hex.EncodeToString(mac.Sum(nil)[:16])
}

// Ask fails within a tenth of a second, and at once while Redis is down. A missing key is no error.
// A call that is late goes on for a while, or no connection to a distant Redis would ever be ready.
// Redis may be a cluster, so a script or a transaction must keep to one key.
func Ask[T any](s *Store, ask func(context.Context, redis.Cmdable) (T, error)) (answer T, err error) {
	call, err := s.breaker.Allow()
	if err == nil {
		var late T
		done := make(chan error, 1)
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), longestCall)
			defer cancel()
			done <- s.connector.run(func(client redis.Cmdable) (err error) {
				late, err = ask(ctx, client)
				if err == redis.Nil {
					return nil
				}
				return err
			})
		}()
		select {
		case err = <-done:
			answer = late
		case <-time.After(patience):
			err = errLate
		}
		if err != nil {
			s.lastError.Store(new(err.Error()))
		}
		call.Done(err)
	}
	if err != nil {
		s.Failures.Add(1)
	}
	return answer, err
}

var errLate = errors.New("no answer in " + patience.String())

// Seal encrypts a value so that it opens under that key alone.
func (s *Store) Seal(key string, plain []byte) []byte {
	return s.sealing.Seal([]byte{format}, nil, plain, []byte(key))
}

// Unseal reports false for what another secret or format made, or what has been changed.
func (s *Store) Unseal(key string, sealed []byte) ([]byte, bool) {
	if len(sealed) == 0 || sealed[0] != format {
		return nil, false
	}
	plain, err := s.sealing.Open(nil, nil, sealed[1:], []byte(key))
	return plain, err == nil
}
