package service

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"accuracy.example/library/internal/store"
)

// StartJobs runs the periodic jobs until ctx ends.
func (l *Library) StartJobs(ctx context.Context) {
	go every(ctx, 3*time.Second, "reconcile", l.reconcile)
	if l.Faults.On("circulation-report") {
		go every(ctx, 15*time.Second, "circulation report", l.reportCirculation)
	}
}

func every(ctx context.Context, interval time.Duration, name string, job func(context.Context) error) {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if err := job(ctx); err != nil {
				slog.Error("job failed", "job", name, "error", err)
			}
		}
	}
}

// reconcile reports the total that members owe to the council, and records that it did.
func (l *Library) reconcile(ctx context.Context) error {
	if l.Faults.On("reconcile-locked") {
		return l.reconcileExactly(ctx)
	}
	pence, err := l.Accounts.Owed(ctx)
	if err != nil {
		return err
	}
	if err := l.Partners.ReportBalance(ctx, pence); err != nil {
		return err
	}
	return store.InTx(ctx, l.Accounts.DB, func(tx *sql.Tx) error {
		return l.Accounts.RecordReconciliation(ctx, tx, pence)
	})
}

func (l *Library) reconcileExactly(ctx context.Context) error {
	return store.InTx(ctx, l.Accounts.DB, func(tx *sql.Tx) error {
		pence, err := l.Accounts.OwedForUpdate(ctx, tx) // want reconcile-locked
		if err != nil {
			return err
		}
		if err := l.Partners.ReportBalance(ctx, pence); err != nil {
			return err
		}
		return l.Accounts.RecordReconciliation(ctx, tx, pence)
	})
}

func (l *Library) reportCirculation(ctx context.Context) error {
	open, err := l.Loans.CountOpen(ctx)
	if err != nil {
		return err
	}
	slog.Info("circulation", "open_loans", open)
	return nil
}
