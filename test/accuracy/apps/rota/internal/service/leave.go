package service

import (
	"context"
	"fmt"

	"example.com/rota/internal/config"
	"example.com/rota/internal/model"
	"example.com/rota/internal/partner"
	"example.com/rota/internal/postgres"
)

// Absence handles time off.
type Absence struct {
	Leave    postgres.LeaveRepo
	Partner  *partner.Client
	Switches config.Switches
}

// Request records leave that the HR provider allows.
func (s Absence) Request(ctx context.Context, leave model.Leave) (model.Leave, error) {
	if leave.Days < 1 || leave.Days > 30 {
		return leave, fmt.Errorf("%w: days must be from 1 to 30", model.ErrInvalid)
	}
	if s.Switches.On("entitlement-in-tx") {
		return s.addThenCheck(ctx, leave)
	}
	if err := s.Partner.CheckEntitlement(ctx, leave); err != nil {
		return leave, err
	}
	return s.Leave.Add(ctx, leave)
}

// addThenCheck rolls the request back if the provider refuses it.
func (s Absence) addThenCheck(ctx context.Context, leave model.Leave) (model.Leave, error) {
	err := s.Leave.InTx(ctx, func(repo postgres.LeaveRepo) error {
		saved, err := repo.Add(ctx, leave)
		if err != nil {
			return err
		}
		leave = saved
		return s.Partner.CheckEntitlement(ctx, leave) // want entitlement-in-tx
	})
	return leave, err
}

// Export sends the latest requests to the provider's calendar.
func (s Absence) Export(ctx context.Context) error {
	if !s.Switches.On("export-freeze") {
		return s.upload(ctx, s.Leave)
	}
	return s.Leave.InTx(ctx, func(repo postgres.LeaveRepo) error {
		if err := repo.Freeze(ctx); err != nil { // want export-freeze
			return err
		}
		return s.upload(ctx, repo)
	})
}

func (s Absence) upload(ctx context.Context, repo postgres.LeaveRepo) error {
	requests, err := repo.Recent(ctx)
	if err != nil {
		return err
	}
	return s.Partner.Upload(ctx, requests) // want export-freeze
}
