package auth

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brunt-dev/brunt/internal/gateway/auth/jwk"
	"github.com/brunt-dev/brunt/internal/gateway/config"
)

var discard = slog.New(slog.DiscardHandler)

// signer is a key pair, and the id that its key and its tokens carry.
type signer struct {
	id      string
	private ed25519.PrivateKey
}

func newSigner(id string) signer {
	_, private, _ := ed25519.GenerateKey(nil)
	return signer{id, private}
}

// token is a new one each time, so that none is remembered.
func (s signer) token() string { return s.tokenUntil(time.Now().Add(time.Hour)) }

func (s signer) tokenUntil(expiry time.Time) string {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"exp": expiry.Unix(), "jti": rand.Text()})
	if s.id != "" {
		token.Header["kid"] = s.id
	}
	text, _ := token.SignedString(s.private)
	return text
}

// issuer is a JWKS in a synctest bubble. A fetch sees the keys as it begins, and takes fetchTime.
type issuer struct {
	mu      sync.Mutex
	keys    []jwk.Key // none while it is down
	hangs   bool
	fetches int
}

const fetchTime = 150 * time.Millisecond

func (i *issuer) publish(signers ...signer) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = nil
	for _, s := range signers {
		i.keys = append(i.keys, jwk.Key{ID: s.id, Material: s.private.Public()})
	}
}

func (i *issuer) fetchCount() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.fetches
}

func (i *issuer) download(ctx context.Context) ([]jwk.Key, error) {
	i.mu.Lock()
	keys := i.keys
	i.fetches++
	i.mu.Unlock()
	takes := fetchTime
	if i.hangs {
		takes = time.Hour
	}
	select {
	case <-time.After(takes):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if keys == nil {
		return nil, errors.New("it is down")
	}
	return keys, nil
}

func (i *issuer) checker(t *testing.T) *Checker {
	c, err := New(config.JWT{Algorithms: jwk.Algorithms}, nil, discard)
	if err != nil {
		t.Fatal(err)
	}
	c.remote = newRemoteKeys(i.download, nil, discard)
	t.Cleanup(func() {
		c.Close()
		c.known.StopAllGoroutines()
	})
	return c
}

func expect(t *testing.T, c *Checker, what, token string, want error) {
	t.Helper()
	if _, err := c.Check(token, time.Now()); err != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestEveryTokenOfANewKeyIsAccepted(t *testing.T) {
	for name, ids := range map[string][]string{
		"new ids": {"a", "b", "c", "d", "e", "f"},
		"no ids":  {"", "", "", "", "", ""},
		"one id":  {"a", "a", "a", "a", "a", "a"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var jwks issuer
			c := jwks.checker(t)
			var published []signer
			for _, id := range ids {
				synctest.Wait() // The first fetch is under way, and will miss the key.
				s := newSigner(id)
				published = append(published, s)
				jwks.publish(published...)
				var requests sync.WaitGroup
				for range 5 {
					requests.Go(func() { expect(t, c, name, s.token(), nil) })
				}
				requests.Wait()
			}
			expect(t, c, name+", the first key", published[0].token(), nil)
			if got, want := jwks.fetchCount(), 1+len(ids); got != want {
				t.Errorf("%s: there were %d fetches, want %d", name, got, want)
			}
		})
	}
}

func TestAFailedFirstFetchIsTriedAgainByTheNextToken(t *testing.T) {
	for _, id := range []string{"a", ""} {
		synctest.Test(t, func(t *testing.T) {
			var jwks issuer
			c, s := jwks.checker(t), newSigner(id)
			expect(t, c, "while it is down", s.token(), ErrUnavailable)
			jwks.publish(s)
			expect(t, c, "once it is back", s.token(), nil)
		})
	}
}

func TestKeysOutlastAnOutageButNotTheirWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var jwks issuer
		s := newSigner("a")
		jwks.publish(s)
		c := jwks.checker(t)
		expect(t, c, "at first", s.token(), nil)
		jwks.publish()
		time.Sleep(time.Hour)
		remembered := s.token()
		expect(t, c, "in the outage", remembered, nil)
		expect(t, c, "a stranger's in the outage", newSigner("a").token(), ErrInvalid)
		jwks.publish(newSigner("b"))
		time.Sleep(trusted)
		expect(t, c, "after its withdrawal", remembered, ErrInvalid)
	})
}

func TestAFloodOfUnknownKeysBoundsFetchesAndHoldsUpNoGoodToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const floodLasts, gap = 10 * time.Second, 20 * time.Millisecond
		var jwks issuer
		old, next := newSigner("old"), newSigner("next")
		jwks.publish(old)
		c := jwks.checker(t)
		var flood sync.WaitGroup
		for i := range floodLasts / gap {
			flood.Go(func() {
				time.Sleep(i * gap)
				expect(t, c, "a forgery", signer{fmt.Sprint(i), next.private}.token(), ErrInvalid)
			})
		}
		time.Sleep(floodLasts / 2)
		jwks.publish(old, next)
		began := time.Now()
		expect(t, c, "the old key", old.token(), nil)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("a token of a known key waited %v", waited)
		}
		expect(t, c, "the new key", next.token(), nil)
		if waited := time.Since(began); waited > fetchInterval+fetchTime {
			t.Errorf("a token of the new key waited %v", waited)
		}
		flood.Wait()
		if got, most := jwks.fetchCount(), fetchBurst+int(floodLasts/fetchInterval); got > most {
			t.Errorf("there were %d fetches, want at most %d", got, most)
		}
	})
}

func TestATokenThatNoKeyCouldMakeGoodCausesNoFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var jwks issuer
		jwks.publish(newSigner("a"))
		c := jwks.checker(t)
		time.Sleep(time.Second)
		expect(t, c, "expired", newSigner("b").tokenUntil(time.Now().Add(-time.Minute)), ErrExpired)
		expect(t, c, "malformed", "a.b.c", ErrInvalid)
		if got := jwks.fetchCount(); got != 1 {
			t.Errorf("there were %d fetches", got)
		}
	})
}

func TestWaitsForAJWKSThatHangsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jwks := issuer{hangs: true}
		remote := jwks.checker(t).remote
		synctest.Wait()
		began := time.Now()
		waits := make(chan time.Duration)
		for range maxWaiting + 1 {
			go func() {
				if err := remote.verify(func([]jwk.Key) bool { return false }); err != ErrUnavailable {
					t.Errorf("got %v", err)
				}
				waits <- time.Since(began)
			}()
		}
		counts := map[time.Duration]int{}
		for range maxWaiting + 1 {
			counts[<-waits]++
		}
		if counts[0] != 1 || counts[maxWait] != maxWaiting {
			t.Errorf("by how long they waited: %v", counts)
		}
	})
}

func TestABadResponseIsAFailedFetch(t *testing.T) {
	const good = `{"keys":[{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}`
	for _, c := range []struct {
		status int
		body   string
		keys   int
	}{
		{200, good, 1},
		{503, good, 0},
		{200, good[:40], 0},
		{200, good + strings.Repeat(" ", maxKeySet), 0},
		{200, strings.Replace(good, `"kty"`, `"use":"enc","kty"`, 1), 0},
		{200, `{"keys":[]}`, 0},
		{200, "<html>Sign in</html>", 0},
		{200, "", 0},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			io.WriteString(w, c.body)
		}))
		keys, err := downloadKeys(t.Context(), server.URL)
		server.Close()
		if len(keys) != c.keys || (err == nil) != (c.keys > 0) {
			t.Errorf("%d %.60s: got %d keys and %v", c.status, c.body, len(keys), err)
		}
	}
}
