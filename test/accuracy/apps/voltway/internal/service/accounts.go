// Package service holds the application's rules.
package service

import (
	"context"
	"crypto/rand"
	"errors"

	"example.com/voltway/internal/model"
	"example.com/voltway/internal/repo"
)

// Accounts handles logins and what belongs to a driver.
type Accounts struct {
	Drivers *repo.Drivers
	Live    *repo.Live
}

// Login starts a session and returns its token.
func (s *Accounts) Login(ctx context.Context, email string) (string, error) {
	driverID, err := s.Drivers.IDByEmail(ctx, email)
	if errors.Is(err, model.ErrNotFound) {
		return "", model.ErrUnauthorized
	}
	if err != nil {
		return "", err
	}
	token := rand.Text()
	return token, s.Live.SaveSession(ctx, token, driverID)
}

// Authenticate returns the driver who owns a token.
func (s *Accounts) Authenticate(ctx context.Context, token string) (int64, error) {
	driverID, err := s.Live.Session(ctx, token)
	if errors.Is(err, model.ErrNotFound) {
		return 0, model.ErrUnauthorized
	}
	return driverID, err
}

// Vehicle identifies a car that a station's camera has seen.
func (s *Accounts) Vehicle(ctx context.Context, plate string) (model.Vehicle, error) {
	if len(plate) > 12 {
		return model.Vehicle{}, model.ErrInvalid
	}
	return s.Drivers.VehicleByPlate(ctx, plate)
}

// Alerts returns the messages that are waiting for a driver.
func (s *Accounts) Alerts(ctx context.Context, driverID int64) ([]any, error) {
	keys, err := s.Live.AlertKeys(ctx, driverID)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	return s.Live.Alerts(ctx, keys)
}

// Leaders returns the ten drivers who have saved the most carbon.
func (s *Accounts) Leaders(ctx context.Context) ([]model.Standing, error) {
	return s.Live.Leaders(ctx, 10)
}
