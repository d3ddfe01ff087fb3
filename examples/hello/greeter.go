package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

const (
	tokenLife = 24 * time.Hour
	// Past this many addresses, the one least in use loses its bucket, and starts again with a full one.
	maxBuckets = 100_000
)

// request is what the service needs of one, whichever router read it.
type request struct{ query, authorization, peer string }

// greeter is the whole service. Each of its extras is nil unless it was asked for.
type greeter struct {
	config
	greeting func([]byte, string) []byte
	logger   *slog.Logger
	tokens   *jwt.Parser
	buckets  *otter.Cache[string, *rate.Limiter]
}

func newGreeter(c config, logs io.Writer) *greeter {
	g := &greeter{config: c, greeting: greetings[c.handler]}
	if c.log {
		g.logger = slog.New(slog.NewJSONHandler(logs, nil))
	}
	if c.jwt {
		g.tokens = jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
	}
	if c.rateLimit > 0 {
		g.buckets = otter.Must(&otter.Options[string, *rate.Limiter]{MaximumSize: maxBuckets})
	}
	return g
}

// answer may append the body to buffer.
func (g *greeter) answer(buffer []byte, r request) (status int, body []byte) {
	switch {
	case g.buckets != nil && !g.bucketOf(r.peer).Allow():
		status, body = http.StatusTooManyRequests, append(buffer, `{"error":"too many requests"}`...)
	case g.tokens != nil && !g.admits(r.authorization):
		status, body = http.StatusUnauthorized, append(buffer, `{"error":"a valid token is needed"}`...)
	default:
		status, body = http.StatusOK, g.greeting(buffer, r.query)
	}
	if g.logger != nil {
		g.logger.LogAttrs(context.Background(), slog.LevelInfo, "hello", slog.String("peer", r.peer),
			slog.Int("status", status), slog.Int("bytes", len(body)))
	}
	return status, body
}

func (g *greeter) bucketOf(peer string) *rate.Limiter {
	host, _, _ := net.SplitHostPort(peer)
	bucket, known := g.buckets.GetIfPresent(host)
	if !known {
		bucket, _ = g.buckets.SetIfAbsent(host, rate.NewLimiter(rate.Limit(g.rateLimit), max(1, int(g.rateLimit))))
	}
	return bucket
}

func (g *greeter) admits(authorization string) bool {
	_, err := g.tokens.ParseWithClaims(service.Bearer(authorization), new(jwt.RegisteredClaims),
		func(*jwt.Token) (any, error) { return g.secret, nil })
	return err == nil
}

func issue(secret []byte, life time.Duration) (string, error) {
	claims := jwt.RegisteredClaims{Subject: "guest", ExpiresAt: jwt.NewNumericDate(time.Now().Add(life))}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret)
}
