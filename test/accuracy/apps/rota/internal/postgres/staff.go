package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"example.com/rota/internal/model"
)

const selectStaff = `SELECT id, ward_id, name, grade FROM staff `

// StaffRepo reads employees and wards.
type StaffRepo struct {
	DB Querier
}

// ByEmail finds the employee with an address.
func (r StaffRepo) ByEmail(ctx context.Context, email string) (model.Staff, error) {
	return one[model.Staff](ctx, r.DB, selectStaff+`WHERE email = $1`, email)
}

// ByID finds one employee.
func (r StaffRepo) ByID(ctx context.Context, id int64) (model.Staff, error) {
	return one[model.Staff](ctx, r.DB, selectStaff+`WHERE id = $1`, id)
}

// ByIDs finds several employees.
func (r StaffRepo) ByIDs(ctx context.Context, ids []int64) ([]model.Staff, error) {
	return many[model.Staff](ctx, r.DB, selectStaff+`WHERE id = ANY($1)`, ids)
}

// Skills lists an employee's qualifications.
func (r StaffRepo) Skills(ctx context.Context, id int64) ([]string, error) {
	rows, err := r.DB.Query(ctx, `SELECT skill FROM qualifications WHERE staff_id = $1`, id) // want skills-index
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Ward finds one ward.
func (r StaffRepo) Ward(ctx context.Context, id int64) (model.Ward, error) {
	return one[model.Ward](ctx, r.DB, `SELECT id, name FROM wards WHERE id = $1`, id)
}
