// Package service holds the business rules.
package service

import (
	"context"
	"errors"
	"strings"

	"example.com/rota/internal/cache"
	"example.com/rota/internal/model"
	"example.com/rota/internal/postgres"
)

// People signs employees in and describes them.
type People struct {
	Staff postgres.StaffRepo
	Cache cache.Store
}

// Login starts a session for the employee with an address.
func (s People) Login(ctx context.Context, email string) (string, error) {
	staff, err := s.Staff.ByEmail(ctx, strings.ToLower(email))
	if errors.Is(err, model.ErrNotFound) {
		return "", model.ErrUnauthorized
	}
	if err != nil {
		return "", err
	}
	return s.Cache.StartSession(ctx, staff.ID)
}

// Identify returns the employee who holds a token.
func (s People) Identify(ctx context.Context, token string) (int64, error) {
	return s.Cache.Session(ctx, token)
}

// Profile describes an employee.
func (s People) Profile(ctx context.Context, id int64) (model.Profile, error) {
	staff, err := s.Staff.ByID(ctx, id)
	if err != nil {
		return model.Profile{}, err
	}
	skills, err := s.Staff.Skills(ctx, id)
	if err != nil {
		return model.Profile{}, err
	}
	bleep, err := s.Cache.Bleep(ctx, id)
	return model.Profile{Staff: staff, Skills: skills, Bleep: bleep}, err
}
