package service

import (
	"context"
	"log/slog"
	"time"
)

// Every runs a job at an interval until the context ends.
func Every(ctx context.Context, interval time.Duration, name string, job func(context.Context) error) {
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

// ReportStock warns of products that need reordering.
func (c *Catalog) ReportStock(ctx context.Context) error {
	count, err := c.Products.LowStock(ctx)
	if count > 0 {
		slog.Warn("stock is low", "products", count)
	}
	return err
}
