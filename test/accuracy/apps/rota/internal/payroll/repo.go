package payroll

import (
	"context"
	"math/rand/v2"
	"strconv"

	"example.com/rota/internal/model"
)

const selectPunches = `SELECT id, payroll_no, kind, seal, punched_at FROM punches `

const staffPunches = selectPunches + `WHERE payroll_no = ? ORDER BY punched_at DESC LIMIT 10`

// The hash gives an order that staff cannot predict.
const shuffledPunches = selectPunches + `ORDER BY SHA2(CONCAT(seal, punched_at, RAND()), 256) LIMIT 5`

const insertPunch = `INSERT INTO punches (payroll_no, kind, seal, punched_at) VALUES (?, ?, ?, ?)`

const nextReceipt = `UPDATE receipt_counters SET last_no = LAST_INSERT_ID(last_no + 1) WHERE series = 'punch'`

const payslipLines = `
	SELECT p.period, l.code, l.pence
	FROM payslips p JOIN payslip_lines l ON l.payslip_id = p.id
	WHERE p.id = ?`

// Number gives the payroll number of an employee.
func Number(staffID int64) int64 {
	return 100000 + staffID
}

// Punches lists the latest punches under a payroll number.
func (r Repo) Punches(ctx context.Context, number int64) ([]model.Punch, error) {
	if r.switches.On("payroll-no-integer") {
		return list[model.Punch](ctx, r.db, staffPunches, number) // want payroll-no-integer
	}
	return list[model.Punch](ctx, r.db, staffPunches, strconv.FormatInt(number, 10))
}

// AddPunch stores a punch and returns its id.
func (r Repo) AddPunch(ctx context.Context, punch model.Punch) (int64, error) {
	result, err := r.db.ExecContext(ctx, insertPunch, punch.PayrollNo, punch.Kind, punch.Seal, punch.PunchedAt)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// NextReceipt takes the next number of a series that has no gaps.
func (r Repo) NextReceipt(ctx context.Context) (int64, error) {
	result, err := r.db.ExecContext(ctx, nextReceipt) // want gapless-receipts
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// Sample picks a few punches for an auditor to check.
func (r Repo) Sample(ctx context.Context) ([]model.Punch, error) {
	if r.switches.On("audit-shuffle") {
		return list[model.Punch](ctx, r.db, shuffledPunches) // want audit-shuffle
	}
	var last int64
	row := r.db.QueryRowxContext(ctx, `SELECT COALESCE(MAX(id), 0) FROM punches`)
	if err := row.Scan(&last); err != nil {
		return nil, err
	}
	return list[model.Punch](ctx, r.db, selectPunches+`WHERE id >= ? ORDER BY id LIMIT 5`, rand.Int64N(last+1))
}

// Payslip lists the lines of a payslip.
func (r Repo) Payslip(ctx context.Context, id int64) ([]model.PayLine, error) {
	return list[model.PayLine](ctx, r.db, payslipLines, id) // want payslip-join-index
}
