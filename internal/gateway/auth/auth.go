// Package auth checks JSON Web Tokens, and remembers for a short time those that were good.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

const (
	// A signature is checked again after trusted, so that a withdrawn key stops working.
	trusted     = time.Minute
	memoryBytes = 32 << 20
	maxToken    = 16 << 10
)

// Checker is safe for concurrent use.
type Checker struct {
	config.JWT
	parser *jwt.Parser
	keys   jwt.Keyfunc
	known  *otter.Cache[string, *Caller]
	stop   context.CancelFunc
}

// Caller is what a good token says.
type Caller struct {
	claims map[string]string
	until  time.Time
}

// Claim is a string as it is, or other values as JSON; "a.b" is b within the object a.
// It is empty if the token lacks it, or it can't stand in a header.
func (c *Caller) Claim(name string) string { return c.claims[name] }

// New waits a few seconds at most for a JWKS. If that fails, tokens are refused until it can be had.
func New(c config.JWT, log *slog.Logger) (*Checker, error) {
	options := []jwt.ParserOption{jwt.WithValidMethods(c.Algorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(c.Leeway),
		jwt.WithIssuer(c.Issuer), jwt.WithAudience(c.Audience...), jwt.WithJSONNumber(), jwt.WithStrictDecoding()}
	ctx, stop := context.WithCancel(context.Background())
	keys, err := keysOf(ctx, c, log)
	if err != nil {
		stop()
		return nil, err
	}
	known := otter.Must(&otter.Options[string, *Caller]{MaximumWeight: memoryBytes, Weigher: func(token string, c *Caller) uint32 {
		weight := 400 + len(token)
		for name, value := range c.claims {
			weight += 48 + len(name) + len(value)
		}
		return uint32(weight)
	}})
	return &Checker{c, jwt.NewParser(options...), keys, known, stop}, nil
}

// Close ends the refreshing of a JWKS.
func (c *Checker) Close() { c.stop() }

// Check's errors never quote the token.
func (c *Checker) Check(token string, now time.Time) (*Caller, error) {
	if len(token) > maxToken {
		return nil, errors.New("the token is too long")
	} else if caller, found := c.known.GetIfPresent(token); found && now.Before(caller.until) {
		return caller, nil
	}
	claims := jwt.MapClaims{}
	parsed, err := c.parser.ParseWithClaims(token, claims, c.keys)
	if errors.Is(err, jwt.ErrTokenExpired) {
		return nil, errors.New("the token has expired")
	} else if err != nil || parsed.Header["crit"] != nil { // we know no extension
		return nil, errors.New("the token is not valid")
	}
	expiry, _ := claims.GetExpirationTime()
	caller := &Caller{map[string]string{}, now.Add(min(trusted, expiry.Add(c.Leeway).Sub(now)))}
	caller.note("", claims)
	c.known.Set(strings.Clone(token), caller)
	return caller, nil
}

func (c *Caller) note(prefix string, claims map[string]any) {
	const deepest = 4
	for name, value := range claims {
		text, isText := value.(string)
		if encoded, err := json.Marshal(value); !isText && value != nil && err == nil {
			text = string(encoded)
		}
		// Spaces around a value are lost in a header, which would make two callers one.
		if _, shadowed := c.claims[prefix+name]; (prefix == "" || !shadowed) && http1.IsFieldValue(text) && strings.TrimSpace(text) == text {
			c.claims[prefix+name] = text
		}
		if inner, isObject := value.(map[string]any); isObject && strings.Count(prefix, ".") < deepest {
			c.note(prefix+name+".", inner)
		}
	}
}
