// Package jobs runs periodic work.
package jobs

import (
	"context"
	"log/slog"
	"time"

	"example.com/rota/internal/cache"
)

// emergencyWards is the number of wards, from the first, that the wallboard shows.
const emergencyWards = 3

// Every runs a job at each interval until ctx ends.
func Every(ctx context.Context, name string, interval time.Duration, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := job(ctx); err != nil {
				slog.Error("job failed", "job", name, "error", err)
			}
		}
	}
}

// Wallboard keeps the headcounts of the emergency wards current.
type Wallboard struct {
	Cache cache.Store
}

// Refresh counts each ward again.
func (w Wallboard) Refresh(ctx context.Context) error {
	for id := int64(1); id <= emergencyWards; id++ {
		present, err := w.Cache.OnDuty(ctx, id)
		if err != nil {
			return err
		}
		if err := w.Cache.SaveHeadcount(ctx, id, len(present)); err != nil {
			return err
		}
	}
	return nil
}
