package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"example.com/rota/internal/model"
)

const insertLeave = `
	INSERT INTO leave_requests (staff_id, days, reason) VALUES ($1, $2, $3)
	RETURNING id, staff_id, days, reason`

const recentLeave = `SELECT id, staff_id, days, reason FROM leave_requests ORDER BY id DESC LIMIT 100`

// LeaveRepo stores requests for time off.
type LeaveRepo struct {
	pool *pgxpool.Pool
	db   Querier
}

// NewLeaveRepo makes a repository that works outside any transaction.
func NewLeaveRepo(pool *pgxpool.Pool) LeaveRepo {
	return LeaveRepo{pool: pool, db: pool}
}

// InTx runs work with a repository that is bound to one transaction.
func (r LeaveRepo) InTx(ctx context.Context, work func(LeaveRepo) error) error {
	return pgx.BeginFunc(ctx, r.pool, func(tx pgx.Tx) error {
		return work(LeaveRepo{pool: r.pool, db: tx})
	})
}

// Add stores a request.
func (r LeaveRepo) Add(ctx context.Context, leave model.Leave) (model.Leave, error) {
	return one[model.Leave](ctx, r.db, insertLeave, leave.StaffID, leave.Days, leave.Reason)
}

// Recent lists the latest requests.
func (r LeaveRepo) Recent(ctx context.Context) ([]model.Leave, error) {
	return many[model.Leave](ctx, r.db, recentLeave)
}

// Freeze keeps writers out until the transaction ends.
func (r LeaveRepo) Freeze(ctx context.Context) error {
	_, err := r.db.Exec(ctx, `LOCK TABLE leave_requests IN SHARE MODE`) // want export-freeze
	return err
}
