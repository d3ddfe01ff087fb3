package postgres

import (
	"context"

	"example.com/rota/internal/config"
	"example.com/rota/internal/model"
)

const staffShifts = `
	SELECT id, staff_id, starts_at, hours FROM shifts
	WHERE staff_id = $1 ORDER BY starts_at DESC LIMIT 10`

const wardShifts = `
	SELECT id, staff_id, starts_at, hours FROM shifts
	WHERE ward_id = $1 ORDER BY starts_at DESC LIMIT 120`

const wardWorkload = `
	SELECT staff_id, sum(hours) AS hours, rank() OVER (ORDER BY sum(hours) DESC) AS rank
	FROM shifts WHERE ward_id = $1 GROUP BY staff_id ORDER BY rank LIMIT 10`

const sharedWorkload = `
	WITH totals AS MATERIALIZED (
		SELECT ward_id, staff_id, sum(hours) AS hours FROM shifts GROUP BY ward_id, staff_id
	)
	SELECT staff_id, hours, rank() OVER (ORDER BY hours DESC) AS rank
	FROM totals WHERE ward_id = $1 ORDER BY rank LIMIT 10`

const latestNotices = `SELECT id, title, posted_at FROM notices ORDER BY posted_at DESC LIMIT 10`

const latestNoticesNullsLast = `SELECT id, title, posted_at FROM notices ORDER BY posted_at DESC NULLS LAST LIMIT 10`

// ShiftRepo reads the schedule and its notice board.
type ShiftRepo struct {
	DB       Querier
	Switches config.Switches
}

// ForStaff lists an employee's latest shifts.
func (r ShiftRepo) ForStaff(ctx context.Context, id int64) ([]model.Shift, error) {
	return many[model.Shift](ctx, r.DB, staffShifts, id) // want shifts-index
}

// ForWard lists a ward's latest shifts.
func (r ShiftRepo) ForWard(ctx context.Context, id int64) ([]model.Shift, error) {
	return many[model.Shift](ctx, r.DB, wardShifts, id)
}

// Workload lists the busiest employees of a ward.
func (r ShiftRepo) Workload(ctx context.Context, wardID int64) ([]model.Workload, error) {
	if r.Switches.On("workload-cte") {
		return many[model.Workload](ctx, r.DB, sharedWorkload, wardID) // want workload-cte
	}
	return many[model.Workload](ctx, r.DB, wardWorkload, wardID)
}

// Notices lists the latest announcements.
func (r ShiftRepo) Notices(ctx context.Context) ([]model.Notice, error) {
	if r.Switches.On("notices-nulls-last") {
		return many[model.Notice](ctx, r.DB, latestNoticesNullsLast) // want notices-nulls-last
	}
	return many[model.Notice](ctx, r.DB, latestNotices)
}
