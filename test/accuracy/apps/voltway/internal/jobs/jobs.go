// Package jobs runs periodic work outside requests.
package jobs

import (
	"context"
	"log/slog"
	"time"
)

// Every runs work at each interval until the context ends.
func Every(ctx context.Context, name string, interval time.Duration, work func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := work(ctx); err != nil && ctx.Err() == nil {
			slog.Error("job failed", "job", name, "error", err)
		}
	}
}
