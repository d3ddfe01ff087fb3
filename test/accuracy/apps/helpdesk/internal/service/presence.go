package service

import (
	"context"
	"fmt"
	"time"

	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/faults"
)

const presenceTTL = time.Minute

// Presence tells agents who else has a ticket open, so that they do not both reply.
type Presence struct{ Cache *cache.Cache }

// View marks an agent as viewing a ticket, and returns all its viewers.
func (s *Presence) View(ctx context.Context, ticketID int64, agent string) ([]string, error) {
	key := fmt.Sprint("viewers:", ticketID)
	if faults.On(faults.ViewerHeartbeat) {
		go s.heartbeat(context.WithoutCancel(ctx), key, agent) // want viewer-heartbeat
	}
	return s.Cache.Join(ctx, key, agent, presenceTTL)
}

// heartbeat keeps an agent among the viewers until ctx ends.
func (s *Presence) heartbeat(ctx context.Context, key, agent string) {
	ticker := time.NewTicker(presenceTTL / 2)
	defer ticker.Stop()
	for {
		select { // want viewer-heartbeat
		case <-ctx.Done():
			return
		case <-ticker.C:
			if _, err := s.Cache.Join(ctx, key, agent, presenceTTL); err != nil {
				return
			}
		}
	}
}
