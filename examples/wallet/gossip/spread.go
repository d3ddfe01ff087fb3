// Package gossip passes a ledger's entries on to peers, over HTTP. Each peer has a writer of its own,
// which reads from a shared ring, or from disk when the peer has been away. No peer can hold up the ledger or another
// peer.
package gossip

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

const (
	pace  = 20 * time.Millisecond  // lets entries gather for a peer that is up to date
	retry = 250 * time.Millisecond // after a failure
	quiet = time.Second            // then an empty message finds out whether the peer has lost its data
)

// Peer is what is known of one.
type Peer struct {
	URL     string `json:"url"`
	Entries uint64 `json:"entries"`
	Trouble string `json:"trouble,omitempty"`
}

// Spreader is safe for concurrent use.
type Spreader struct {
	ledger *ledger.Ledger
	ring   *Ring
	secret string
	seals  bool
	client *http.Client

	mu    sync.Mutex
	peers []Peer
}

// NewSpreader takes the ledger that feeds the ring. On the node that seals, its peers decide what is synced.
func NewSpreader(l *ledger.Ledger, ring *Ring, urls []string, secret string, seals bool) *Spreader {
	s := &Spreader{ledger: l, ring: ring, secret: secret, seals: seals, peers: []Peer{}, client: &http.Client{
		Transport: new(http.Transport), Timeout: service.Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, url := range urls {
		s.peers = append(s.peers, Peer{URL: url})
	}
	return s
}

// Peers is a copy.
func (s *Spreader) Peers() []Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.peers)
}

// Run returns once ctx has ended.
func (s *Spreader) Run(ctx context.Context) {
	var writers sync.WaitGroup
	for i, peer := range s.Peers() {
		writers.Go(func() { s.write(ctx, i, peer.URL) })
	}
	writers.Wait()
	s.client.CloseIdleConnections()
}

func (s *Spreader) write(ctx context.Context, i int, url string) {
	var next uint64 // zero until the peer has said where it is
	for {
		synced, pause := s.ledger.Tip().Synced, pace
		has, err := s.exchange(ctx, url, next, synced)
		if ctx.Err() != nil {
			return
		}
		s.record(i, has, err)
		if err != nil {
			next, pause = 0, retry
		} else {
			next = has + 1
			isFarBehind := has+ledger.MaxFollow <= s.ledger.Tip().Entries
			if isFarBehind {
				continue
			}
			waiting, cancel := context.WithTimeout(ctx, quiet)
			s.ledger.Await(waiting, func(tip ledger.Tip) bool { return tip.Entries > has || tip.Synced > synced })
			cancel()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// exchange sends the entries from next on, and returns how many the peer then has.
func (s *Spreader) exchange(ctx context.Context, url string, next, synced uint64) (has uint64, err error) {
	m := message{first: next}
	if next > 0 { // it is known to have our ledger
		m.synced, m.entries = synced, s.ring.from(next)
		if m.entries == nil && next <= s.ledger.Tip().Entries {
			m.entries, err = s.ledger.Entries(next)
			if err != nil {
				return 0, err
			}
		}
	}
	theirs, err := s.post(ctx, url, m)
	if err != nil {
		return 0, err
	}
	// The ring has an entry a moment before the tip does.
	ours, err := s.ledger.Await(ctx, func(tip ledger.Tip) bool {
		return tip.Entries+1 >= next+uint64(len(m.entries)) || m.entries == nil
	})
	if err != nil {
		return 0, err
	} else if theirs.Entries > ours.Entries && s.seals {
		return 0, fmt.Errorf("%w: the peer's is the longer", ledger.ErrForked)
	} else if theirs.Entries > ours.Entries { // it heard from another node first
		return theirs.Entries, nil
	}
	digest, err := s.ledger.DigestAt(theirs.Entries)
	if err == nil && digest != theirs.Digest {
		err = ledger.ErrForked
	}
	return theirs.Entries, err
}

func (s *Spreader) post(ctx context.Context, url string, m message) (tip ledger.Tip, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+Path, bytes.NewReader(m.encode()))
	if err != nil {
		return tip, err
	}
	request.Header.Set("Authorization", "Bearer "+s.secret)
	response, err := s.client.Do(request)
	if err != nil {
		return tip, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	if err != nil {
		return tip, err
	} else if response.StatusCode != http.StatusOK {
		return tip, fmt.Errorf("it answered %d %q", response.StatusCode, bytes.TrimSpace(body))
	}
	err = json.Unmarshal(body, &tip)
	return tip, err
}

func (s *Spreader) record(i int, has uint64, err error) {
	s.mu.Lock()
	peer, before := &s.peers[i], s.peers[i]
	if err == nil {
		peer.Entries, peer.Trouble = has, ""
	} else {
		peer.Trouble = err.Error()
	}
	for _, p := range s.peers {
		has = min(has, p.Entries)
	}
	s.mu.Unlock()
	if err != nil && before.Trouble == "" {
		log.Printf("The peer %s is away: %v", before.URL, err)
	} else if err == nil && before.Trouble != "" {
		log.Printf("The peer %s is back.", before.URL)
	}
	if err == nil && s.seals {
		s.ledger.SetSynced(has) // it fails only if the ledger has stopped, which ends the node
	}
}
