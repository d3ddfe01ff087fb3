// Package worker runs the background jobs. Each stops when its context ends.
package worker

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// Every runs job at each interval, and logs its errors.
func Every(ctx context.Context, log *zap.Logger, interval time.Duration, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			report(ctx, log, job(ctx))
		}
	}
}

// Enqueue adds an item to a queue, and waits while the queue is full.
func Enqueue[T any](ctx context.Context, queue chan<- T, item T) error {
	select {
	case queue <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func consume[T any](ctx context.Context, log *zap.Logger, workers int, handle func(T) error) chan<- T {
	queue := make(chan T, 32)
	for range workers {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case item := <-queue:
					report(ctx, log, handle(item))
				}
			}
		}()
	}
	return queue
}

func report(ctx context.Context, log *zap.Logger, err error) {
	if err != nil && ctx.Err() == nil {
		log.Error("job failed", zap.Error(err))
	}
}
