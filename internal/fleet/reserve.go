package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// reserveWithin is for workers that are still starting, or just leaving another run.
	reserveWithin = 10 * time.Second
	// answerWithin lets those that are far away be heard too.
	answerWithin = 400 * time.Millisecond
)

// reserve keeps calling the roll until it has n.
func (f *Fleet) reserve(ctx context.Context, n int) error {
	for until := time.Now().Add(reserveWithin); ; {
		present, err := f.callRoll(ctx)
		if err != nil {
			return err
		}
		free := slices.DeleteFunc(slices.Clone(present), func(p Presence) bool {
			return p.Busy || p.Protocol != protocol
		})
		// Taking some and waiting for the rest could starve another coordinator that does the same.
		if wanted := n - len(f.workers); len(free) >= wanted {
			f.reserveWorkers(ctx, spread(free)[:wanted])
		}
		if len(f.workers) == n {
			slices.SortStableFunc(f.workers, func(a, b *remoteWorker) int {
				return cmp.Or(strings.Compare(a.Region, b.Region), strings.Compare(a.Name, b.Name))
			})
			return nil
		} else if time.Now().After(until) {
			return f.shortage(n, present, len(free))
		}
	}
}

func (f *Fleet) shortage(n int, present []Presence, free int) error {
	text := fmt.Sprintf("--workers is %d, but after %s the free workers at %s number %d",
		n, reserveWithin, f.broker, free+len(f.workers))
	if other := len(slices.DeleteFunc(slices.Clone(present), func(p Presence) bool { return p.Protocol == protocol })); other > 0 {
		return fmt.Errorf("%s; %d more have another version of brunt", text, other)
	}
	if busy := len(present) - free - len(f.workers); busy > 0 {
		return fmt.Errorf("%s; busy with another run: %d", text, busy)
	}
	return fmt.Errorf("%s; start each with `brunt worker --nats URL --allow HOST`", text)
}

func (f *Fleet) callRoll(ctx context.Context) ([]Presence, error) {
	answers, inbox := make(chan *nats.Msg, 4*MaxWorkers), f.conn.NewInbox()
	listening, err := f.conn.ChanSubscribe(inbox, answers)
	if err != nil {
		return nil, err
	}
	defer listening.Unsubscribe()
	if err := f.conn.PublishRequest(rollCallSubject, inbox, nil); err != nil {
		return nil, err
	}
	present := map[string]Presence{}
	for enough := time.After(answerWithin); ; {
		select {
		case m := <-answers:
			if p := (Presence{}); json.Unmarshal(m.Data, &p) == nil && runName.MatchString(p.ID) {
				present[p.ID] = p
			}
		case <-enough:
			return slices.SortedFunc(maps.Values(present), func(a, b Presence) int {
				return strings.Compare(a.Name, b.Name)
			}), f.conn.LastError()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// spread puts one of each region first, then a second of each, and so on.
func spread(workers []Presence) []Presence {
	seen, turn := map[string]int{}, map[string]int{}
	for _, w := range workers {
		seen[w.Region]++
		turn[w.ID] = seen[w.Region]
	}
	slices.SortStableFunc(workers, func(a, b Presence) int { return cmp.Compare(turn[a.ID], turn[b.ID]) })
	return workers
}

// reserveWorkers leaves out those that another coordinator got first.
func (f *Fleet) reserveWorkers(ctx context.Context, workers []Presence) {
	var candidates []*remoteWorker
	for _, p := range workers {
		candidates = append(candidates, f.newRemoteWorker(p))
	}
	each(candidates, func(_ int, m *remoteWorker) {
		if _, err := m.ask(ctx, command{Verb: reserve}, lostAfter); err != nil {
			m.lose(err)
		}
	})
	for _, m := range candidates {
		if m.ctx.Err() != nil {
			continue
		}
		// Two may have been given one name.
		for name, n := m.Name, 2; slices.ContainsFunc(f.workers, func(other *remoteWorker) bool {
			return other.Name == m.Name
		}); n++ {
			m.Name = fmt.Sprintf("%s (%d)", name, n)
		}
		f.workers = append(f.workers, m)
	}
}
