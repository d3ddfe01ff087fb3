package service

import (
	"context"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
	"example.com/voltway/internal/partner"
	"example.com/voltway/internal/repo"
	"example.com/voltway/internal/store"
)

const carbonKilosPerWattHour = 0.0005

// Charging takes reservations and records charges.
type Charging struct {
	DB       *store.Postgres
	Charges  *repo.Charges
	Live     *repo.Live
	Hub      *partner.Client
	Switches config.Switches
}

// Reserve holds a bay at a station.
func (s *Charging) Reserve(ctx context.Context, driverID, stationID int64) (model.Reservation, error) {
	reservation := model.Reservation{DriverID: driverID, StationID: stationID}
	if stationID < 1 {
		return reservation, model.ErrInvalid
	}
	hold := func(ctx context.Context) error {
		return s.hold(ctx, &reservation)
	}
	var err error
	if s.Switches.On("hold-in-transaction") {
		err = s.DB.InTx(ctx, hold)
	} else {
		err = hold(ctx)
	}
	return reservation, err
}

func (s *Charging) hold(ctx context.Context, reservation *model.Reservation) error {
	if err := s.Charges.Reserve(ctx, reservation); err != nil {
		return err
	}
	code, err := s.Hub.HoldBay(ctx, *reservation) // want hold-in-transaction
	if err != nil {
		return err
	}
	reservation.Code = code
	return s.Charges.Confirm(ctx, *reservation)
}

// Record certifies and stores a completed charge.
func (s *Charging) Record(ctx context.Context, charge model.Charge) (model.Charge, error) {
	if charge.StationID < 1 || charge.WattHours < 1 {
		return charge, model.ErrInvalid
	}
	var err error
	if s.Switches.On("usage-hot-row") {
		err = s.countAndStore(ctx, &charge)
	} else {
		err = s.signAndStore(ctx, &charge, false)
	}
	if err != nil {
		return charge, err
	}
	return charge, s.Live.AddCarbon(ctx, charge.DriverID, float64(charge.WattHours)*carbonKilosPerWattHour)
}

// countAndStore keeps today's total exact without waiting for the roll-up job.
func (s *Charging) countAndStore(ctx context.Context, charge *model.Charge) error {
	return s.DB.InTx(ctx, func(ctx context.Context) error {
		if err := s.Charges.AddUsage(ctx, charge.WattHours); err != nil {
			return err
		}
		return s.signAndStore(ctx, charge, true)
	})
}

func (s *Charging) signAndStore(ctx context.Context, charge *model.Charge, counted bool) error {
	signature, err := s.Hub.SignReading(ctx, *charge) // want usage-hot-row
	if err != nil {
		return err
	}
	charge.Signature = signature
	return s.Charges.Insert(ctx, charge, counted)
}

// History returns a driver's latest charges.
func (s *Charging) History(ctx context.Context, driverID int64) ([]model.Charge, error) {
	return s.Charges.Recent(ctx, driverID)
}

// Usage returns the totals that the home screen shows.
func (s *Charging) Usage(ctx context.Context) (model.Usage, error) {
	if s.Switches.On("exact-usage") {
		return s.Charges.ExactUsage(ctx)
	}
	return s.Charges.RolledUpUsage(ctx)
}
