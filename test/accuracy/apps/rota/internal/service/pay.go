package service

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"example.com/rota/internal/config"
	"example.com/rota/internal/model"
	"example.com/rota/internal/partner"
	"example.com/rota/internal/payroll"
)

// Pay handles the time clock and payslips.
type Pay struct {
	Payroll  payroll.Repo
	Partner  *partner.Client
	Switches config.Switches
}

// Punch records that an employee came or left, and returns a receipt number.
func (s Pay) Punch(ctx context.Context, staffID int64, kind string) (int64, error) {
	if kind != "in" && kind != "out" {
		return 0, fmt.Errorf("%w: kind must be in or out", model.ErrInvalid)
	}
	punch := model.Punch{
		PayrollNo: strconv.FormatInt(payroll.Number(staffID), 10),
		Kind:      kind,
		PunchedAt: time.Now(),
	}
	if !s.Switches.On("gapless-receipts") {
		return s.sealAndStore(ctx, s.Payroll, punch)
	}
	var receipt int64
	err := s.Payroll.InTx(ctx, func(repo payroll.Repo) error {
		var err error
		receipt, err = repo.NextReceipt(ctx)
		if err != nil {
			return err
		}
		_, err = s.sealAndStore(ctx, repo, punch) // want gapless-receipts
		return err
	})
	return receipt, err
}

func (s Pay) sealAndStore(ctx context.Context, repo payroll.Repo, punch model.Punch) (int64, error) {
	seal, err := s.Partner.Seal(ctx, punch) // want gapless-receipts
	if err != nil {
		return 0, err
	}
	punch.Seal = seal
	return repo.AddPunch(ctx, punch)
}

// Timesheet lists an employee's latest punches.
func (s Pay) Timesheet(ctx context.Context, staffID int64) ([]model.Punch, error) {
	return s.Payroll.Punches(ctx, payroll.Number(staffID))
}

// Payslip lists the lines of a payslip.
func (s Pay) Payslip(ctx context.Context, id int64) ([]model.PayLine, error) {
	lines, err := s.Payroll.Payslip(ctx, id)
	if err == nil && len(lines) == 0 {
		return nil, model.ErrNotFound
	}
	return lines, err
}

// Audit picks a few punches to check.
func (s Pay) Audit(ctx context.Context) ([]model.Punch, error) {
	return s.Payroll.Sample(ctx)
}
