package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

const (
	refreshEvery = 5 * time.Minute
	// A token with an unknown key id brings a fetch, but no more often than soonestRefresh.
	soonestRefresh = 10 * time.Second
	fetchWithin    = 2 * time.Second
	maxKeySet      = 1 << 20
)

func keysOf(ctx context.Context, c config.JWT, log *slog.Logger) (jwt.Keyfunc, error) {
	var fixed []jwt.VerificationKey
	var sets []keyfunc.Keyfunc
	if c.Secret != "" {
		fixed = append(fixed, []byte(c.Secret))
	}
	for _, text := range c.Keys {
		keys, set, err := config.PublicKeys(text)
		if err != nil {
			return nil, err
		} else if set != nil {
			sets = append(sets, set)
		}
		for _, key := range keys {
			fixed = append(fixed, key)
		}
	}
	if c.JWKS != "" {
		set, err := fetched(ctx, c, log)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return func(token *jwt.Token) (any, error) {
		for _, set := range sets {
			if key, err := set.Keyfunc(token); err == nil {
				return key, nil
			}
		}
		return jwt.VerificationKeySet{Keys: fixed}, nil
	}, nil
}

func fetched(ctx context.Context, c config.JWT, log *slog.Logger) (keyfunc.Keyfunc, error) {
	return keyfunc.NewDefaultOverrideCtx(ctx, []string{c.JWKS}, keyfunc.Override{
		Client:      &http.Client{Transport: bounded{&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}},
		HTTPTimeout: fetchWithin, RefreshInterval: refreshEvery, RefreshUnknownKID: rate.NewLimiter(rate.Every(soonestRefresh), 1), RateLimitWaitMax: fetchWithin,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				if withURL, ok := errors.AsType[*url.Error](err); ok {
					err = withURL.Err // the URL may hold a secret
				}
				log.Warn("the JWKS could not be fetched; any keys from before stay in use", "jwt", c.Name, "error", err)
			}
		},
	})
}

// bounded also fails for a reply with no keys, which would otherwise replace those that we have.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := b.next.RoundTrip(r)
	if err != nil || reply.StatusCode != http.StatusOK {
		return reply, err
	}
	defer reply.Body.Close()
	var set struct{ Keys []json.RawMessage }
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxKeySet))
	if err != nil || json.Unmarshal(body, &set) != nil || len(set.Keys) == 0 {
		return nil, cmp.Or(err, errors.New("the reply is not a JWK Set, with a key, of up to 1 MiB"))
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}
