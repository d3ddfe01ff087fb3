// Package auth checks JSON Web Tokens, and remembers for a short time those that were good.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/internal/gateway/auth/jwk"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

const (
	// A signature is checked again after trusted, so that a withdrawn key stops working.
	trusted     = time.Minute
	memoryBytes = 32 << 20
	maxToken    = 16 << 10
)

// The errors of Check. None quotes the token.
var (
	ErrTooLong = errors.New("the token is too long")
	ErrExpired = errors.New("the token has expired")
	ErrInvalid = errors.New("the token is not valid")
	// ErrUnavailable is no verdict on the token, which may be good.
	ErrUnavailable = errors.New("the keys that check tokens are not available")
)

// Checker is safe for concurrent use.
type Checker struct {
	config.JWT
	parser    *jwt.Parser
	validator *jwt.Validator
	fixed     []jwk.Key   // from files, or the secret
	remote    *remoteKeys // nil without a JWKS
	known     *otter.Cache[string, *Caller]
}

// Caller is what a good token says.
type Caller struct {
	claims map[string]string
	until  time.Time
}

// Claim is a string as it is, or other values as JSON; "a.b" is b within the object a.
// It is empty if the token lacks it, or it can't stand in a header.
func (c *Caller) Claim(name string) string { return c.claims[name] }

// New does not wait for a JWKS. If one of the previous checkers has the same JWKS, the new one starts with its keys,
// so that a reload during an outage loses none.
func New(c config.JWT, previous map[string]*Checker, log *slog.Logger) (*Checker, error) {
	checker := &Checker{
		JWT:    c,
		parser: jwt.NewParser(jwt.WithJSONNumber(), jwt.WithStrictDecoding()),
		validator: jwt.NewValidator(
			jwt.WithExpirationRequired(), jwt.WithLeeway(c.Leeway),
			jwt.WithIssuer(c.Issuer), jwt.WithAudience(c.Audience...),
		),
		known: otter.Must(&otter.Options[string, *Caller]{MaximumWeight: memoryBytes, Weigher: bytesHeld}),
	}
	if c.Secret != "" {
		checker.fixed = []jwk.Key{{Material: []byte(c.Secret)}}
	}
	for _, text := range c.Keys {
		keys, err := jwk.ParseFile(text)
		if err != nil {
			return nil, err
		}
		checker.fixed = append(checker.fixed, keys...)
	}
	if c.JWKS != "" {
		download := func(ctx context.Context) ([]jwk.Key, error) { return downloadKeys(ctx, c.JWKS) }
		checker.remote = newRemoteKeys(download, inheritedKeys(c.JWKS, previous), log.With("jwt", c.Name))
	}
	return checker, nil
}

func inheritedKeys(jwks string, previous map[string]*Checker) []jwk.Key {
	for _, checker := range previous {
		if checker.JWKS != jwks {
			continue
		}
		if keys := checker.remote.latest.Load().keys; len(keys) > 0 {
			return keys
		}
	}
	return nil
}

// bytesHeld estimates the memory that a remembered token takes.
func bytesHeld(token string, caller *Caller) uint32 {
	const perToken, perClaim = 400, 48
	bytes := perToken + len(token)
	for name, value := range caller.claims {
		bytes += perClaim + len(name) + len(value)
	}
	return uint32(bytes)
}

// Close ends the refreshing of a JWKS.
func (c *Checker) Close() {
	if c.remote != nil {
		c.remote.stop()
	}
}

// Check returns what a good token says, or one of this package's errors. With a JWKS, a token that no known key
// verifies waits for a fetch, for at most maxWait.
func (c *Checker) Check(token string, now time.Time) (*Caller, error) {
	if len(token) > maxToken {
		return nil, ErrTooLong
	}
	if caller, found := c.known.GetIfPresent(token); found && now.Before(caller.until) {
		return caller, nil
	}
	claims, err := c.verify(token)
	if err != nil {
		return nil, err
	}
	expiry, _ := claims.GetExpirationTime()
	caller := &Caller{claims: map[string]string{}, until: now.Add(min(trusted, expiry.Add(c.Leeway).Sub(now)))}
	caller.note("", claims)
	c.known.Set(strings.Clone(token), caller)
	return caller, nil
}

// verify checks the signature last, so that a token which no key could make good never causes a fetch.
func (c *Checker) verify(token string) (jwt.MapClaims, error) {
	claims := jwt.MapClaims{}
	parsed, parts, err := c.parser.ParseUnverified(token, claims)
	if err != nil {
		return nil, ErrInvalid
	}
	algorithm := parsed.Method.Alg()
	needsExtension := parsed.Header["crit"] != nil // We know none.
	if needsExtension || !slices.Contains(c.Algorithms, algorithm) {
		return nil, ErrInvalid
	}
	err = c.validator.Validate(claims)
	if errors.Is(err, jwt.ErrTokenExpired) {
		return nil, ErrExpired
	}
	if err != nil {
		return nil, ErrInvalid
	}

	signedText, keyID := parts[0]+"."+parts[1], jwk.ID(parsed.Header["kid"])
	isSignedBy := func(keys []jwk.Key) bool {
		return slices.ContainsFunc(keys, func(key jwk.Key) bool {
			return key.Suits(algorithm, keyID) &&
				parsed.Method.Verify(signedText, parsed.Signature, key.Material) == nil
		})
	}
	if c.remote != nil {
		return claims, c.remote.verify(isSignedBy)
	}
	if !isSignedBy(c.fixed) {
		return nil, ErrInvalid
	}
	return claims, nil
}

func (c *Caller) note(prefix string, claims map[string]any) {
	const deepest = 4
	for name, value := range claims {
		text, isText := value.(string)
		if encoded, err := json.Marshal(value); !isText && value != nil && err == nil {
			text = string(encoded)
		}
		_, isTaken := c.claims[prefix+name]
		isShadowed := isTaken && prefix != ""
		// Spaces around a value are lost in a header, which would make two callers one.
		fitsInHeader := http1.IsFieldValue(text) && strings.TrimSpace(text) == text
		if !isShadowed && fitsInHeader {
			c.claims[prefix+name] = text
		}
		if inner, isObject := value.(map[string]any); isObject && strings.Count(prefix, ".") < deepest {
			c.note(prefix+name+".", inner)
		}
	}
}
