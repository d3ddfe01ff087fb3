// Package jobs holds the work that runs outside requests.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/provider"
	"accuracy.example/tracker/internal/service"
)

// Runner runs the background jobs.
type Runner struct {
	Pool     *pgxpool.Pool
	Provider *provider.Client
	Trending *service.Trending
	Logger   *slog.Logger
}

// Run returns when ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error {
		return r.every(ctx, 10*time.Second, r.refreshTrending)
	})
	if faults.On("stats-job") {
		group.Go(func() error {
			return r.every(ctx, 500*time.Millisecond, r.logBacklog)
		})
	}
	if faults.On("reminder-workers") {
		for range 9 {
			group.Go(func() error {
				return r.every(ctx, 0, r.deliverReminder) // want reminder-workers
			})
		}
	} else {
		group.Go(func() error {
			return r.every(ctx, time.Second, r.remind)
		})
	}
	return group.Wait()
}

func (r *Runner) every(ctx context.Context, pause time.Duration, job func(context.Context) error) error {
	wait := pause
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		wait = pause
		if err := job(ctx); err != nil {
			r.Logger.Error("a job failed", "error", err)
			wait += time.Second
		}
	}
}

func (r *Runner) refreshTrending(context.Context) error {
	r.Trending.Refresh()
	return nil
}

func (r *Runner) logBacklog(ctx context.Context) error {
	count, err := db.New(r.Pool).CountRecentInState(ctx, 1, "open")
	if err != nil {
		return err
	}
	r.Logger.Info("backlog", "open", count)
	return nil
}

// remind mails the reminder that has waited longest.
func (r *Runner) remind(ctx context.Context) error {
	id, err := db.New(r.Pool).ClaimReminder(ctx)
	if err != nil {
		return err
	}
	return r.mail(ctx, id)
}

// deliverReminder is like remind, but keeps the reminder due if the mail fails.
func (r *Runner) deliverReminder(ctx context.Context) error {
	return db.InTx(ctx, r.Pool, func(q *db.Queries) error { // want reminder-workers
		id, err := q.ClaimReminder(ctx)
		if err != nil {
			return err
		}
		return r.mail(ctx, id) // want reminder-workers
	})
}

func (r *Runner) mail(ctx context.Context, id int64) error {
	_, err := r.Provider.Post(ctx, "/mail", fmt.Appendf(nil, "Issue #%d is overdue.", id))
	return err
}
