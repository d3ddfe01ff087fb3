package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/internal/gateway/auth/jwk"
)

const (
	refreshEvery = 5 * time.Minute
	retryAfter   = 10 * time.Second // when a fetch has failed
	// However many tokens ask for one, there is one fetch in each fetchInterval, after a burst of fetchBurst.
	fetchInterval = time.Second
	fetchBurst    = 3
	fetchTimeout  = 5 * time.Second
	maxKeySet     = 1 << 20
	// A token waits at most maxWait for a fetch, and at most maxWaiting tokens wait at once.
	maxWait    = fetchInterval + fetchTimeout
	maxWaiting = 4096
)

// remoteKeys keeps the keys of a JWKS URL up to date. One goroutine makes every fetch.
//
// A token that no known key verifies may be forged, or signed with a key that was published a moment ago. Only a fetch
// that began after the token arrived can tell, so the token waits for one. All the tokens that wait share it.
type remoteKeys struct {
	download func(context.Context) ([]jwk.Key, error)
	log      *slog.Logger
	latest   atomic.Pointer[keySet]
	started  atomic.Uint64 // the number of fetches that have begun
	asked    atomic.Uint64 // the highest number of a fetch that a token has waited for
	waiting  atomic.Int64
	wanted   chan struct{} // says that asked has risen
	stopped  <-chan struct{}
	stop     context.CancelFunc
}

// keySet is what was known when a fetch ended. It is never changed.
type keySet struct {
	keys     []jwk.Key // the keys from the last fetch that succeeded
	fetches  uint64    // the number that have ended
	replaced chan struct{}
}

// newRemoteKeys starts the first fetch. The keys that are given, which may be none, serve until a fetch succeeds.
func newRemoteKeys(download func(context.Context) ([]jwk.Key, error), keys []jwk.Key, log *slog.Logger) *remoteKeys {
	ctx, stop := context.WithCancel(context.Background())
	r := &remoteKeys{download: download, log: log, wanted: make(chan struct{}, 1), stopped: ctx.Done(), stop: stop}
	r.latest.Store(&keySet{keys: keys, replaced: make(chan struct{})})
	go r.keepFresh(ctx)
	return r
}

func (r *remoteKeys) keepFresh(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(fetchInterval), fetchBurst)
	warnings := rate.Sometimes{Interval: time.Minute}
	for pace.Wait(ctx) == nil {
		pause := refreshEvery
		err := r.fetch(ctx)
		if err != nil && ctx.Err() == nil {
			pause = retryAfter
			warnings.Do(func() {
				r.log.Warn("the JWKS could not be fetched; any keys from before stay in use", "error", err)
			})
		}
		r.awaitNeed(ctx, pause)
	}
}

// awaitNeed returns after the pause, or as soon as a token waits for a fetch that has not begun.
func (r *remoteKeys) awaitNeed(ctx context.Context, pause time.Duration) {
	due := time.After(pause)
	for r.asked.Load() <= r.started.Load() {
		select {
		case <-r.wanted:
		case <-due:
			return
		case <-ctx.Done():
			return
		}
	}
}

// fetch replaces the keys if it succeeds, and wakes the tokens that wait either way.
func (r *remoteKeys) fetch(ctx context.Context) error {
	number := r.started.Add(1)
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	keys, err := r.download(ctx)
	previous := r.latest.Load()
	if err != nil {
		keys = previous.keys
	}
	r.latest.Store(&keySet{keys: keys, fetches: number, replaced: make(chan struct{})})
	close(previous.replaced)
	return err
}

// verify returns nil as soon as some set of keys satisfies isSignedBy. It returns ErrInvalid if not even a fetch that
// began after the call brings one, and ErrUnavailable if there are no keys at all, or no room or time to wait.
func (r *remoteKeys) verify(isSignedBy func([]jwk.Key) bool) error {
	decisive := r.started.Load() + 1
	set := r.latest.Load()
	if isSignedBy(set.keys) {
		return nil
	}
	waiting := r.waiting.Add(1)
	defer r.waiting.Add(-1)
	if waiting > maxWaiting {
		return ErrUnavailable
	}
	deadline := time.After(maxWait)
	for set.fetches < decisive {
		r.askForFetch(set.fetches + 1)
		select {
		case <-set.replaced:
		case <-deadline:
			return ErrUnavailable
		case <-r.stopped:
			return ErrUnavailable
		}
		set = r.latest.Load()
		if isSignedBy(set.keys) {
			return nil
		}
	}
	if len(set.keys) == 0 {
		return ErrUnavailable
	}
	return ErrInvalid
}

// askForFetch causes no fetch if the one of that number has begun.
func (r *remoteKeys) askForFetch(number uint64) {
	for raised := false; !raised; {
		before := r.asked.Load()
		if before >= number {
			return
		}
		raised = r.asked.CompareAndSwap(before, number)
	}
	select {
	case r.wanted <- struct{}{}:
	default:
	}
}

var jwksClient = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}

// downloadKeys returns at least one key, or an error. That leaves out the URL, which may hold a secret.
func downloadKeys(ctx context.Context, address string) ([]jwk.Key, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	response, err := jwksClient.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the status was %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeySet+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxKeySet {
		return nil, errors.New("the response is larger than 1 MiB")
	}
	return jwk.ParseSet(body)
}
