package service

import (
	"context"

	"example.com/rota/internal/cache"
	"example.com/rota/internal/config"
	"example.com/rota/internal/model"
	"example.com/rota/internal/postgres"
)

// bankSize is the number of relief workers that a ward may call on.
const bankSize = 250

// Schedule answers questions about who works when.
type Schedule struct {
	Staff    postgres.StaffRepo
	Shifts   postgres.ShiftRepo
	Cache    cache.Store
	Switches config.Switches
}

// StaffShifts lists an employee's latest shifts.
func (s Schedule) StaffShifts(ctx context.Context, id int64) ([]model.Shift, error) {
	return s.Shifts.ForStaff(ctx, id)
}

// Workload lists the busiest employees of a ward.
func (s Schedule) Workload(ctx context.Context, wardID int64) ([]model.Workload, error) {
	return s.Shifts.Workload(ctx, wardID)
}

// OnDuty lists the employees who are in a ward now.
func (s Schedule) OnDuty(ctx context.Context, wardID int64) ([]string, error) {
	return s.Cache.OnDuty(ctx, wardID)
}

// Roster lists a ward's latest shifts with the names of those who work them.
func (s Schedule) Roster(ctx context.Context, wardID int64) (model.Roster, error) {
	ward, err := s.Staff.Ward(ctx, wardID)
	if err != nil {
		return model.Roster{}, err
	}
	shifts, err := s.Shifts.ForWard(ctx, wardID)
	if err != nil {
		return model.Roster{}, err
	}
	if s.Switches.On("roster-names") {
		err = s.nameEach(ctx, shifts)
	} else {
		err = s.nameAll(ctx, shifts)
	}
	return model.Roster{Ward: ward, Shifts: shifts}, err
}

func (s Schedule) nameEach(ctx context.Context, shifts []model.Shift) error {
	for i := range shifts { // want roster-names
		staff, err := s.Staff.ByID(ctx, shifts[i].StaffID) // want roster-names
		if err != nil {
			return err
		}
		shifts[i].StaffName = staff.Name
	}
	return nil
}

func (s Schedule) nameAll(ctx context.Context, shifts []model.Shift) error {
	ids := make([]int64, len(shifts))
	for i, shift := range shifts {
		ids[i] = shift.StaffID
	}
	people, err := s.Staff.ByIDs(ctx, ids)
	if err != nil {
		return err
	}
	names := make(map[int64]string, len(people))
	for _, staff := range people {
		names[staff.ID] = staff.Name
	}
	for i := range shifts {
		shifts[i].StaffName = names[shifts[i].StaffID]
	}
	return nil
}

// Cover counts a ward's relief workers by the time of day when they are free.
func (s Schedule) Cover(ctx context.Context, wardID int64) (map[string]int, error) {
	ids := make([]int64, bankSize)
	for i := range ids {
		ids[i] = wardID*30 + int64(i)
	}
	states, err := s.availability(ctx, ids)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, state := range states {
		counts[state]++
	}
	return counts, nil
}

func (s Schedule) availability(ctx context.Context, ids []int64) ([]string, error) {
	if !s.Switches.On("cover-gets") {
		return s.Cache.Availabilities(ctx, ids)
	}
	var states []string
	for _, id := range ids { // want cover-gets
		state, err := s.Cache.Availability(ctx, id) // want cover-gets
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

// Notices lists the latest announcements and counts a view of each.
func (s Schedule) Notices(ctx context.Context) ([]model.Notice, error) {
	notices, err := s.Shifts.Notices(ctx)
	if err != nil {
		return nil, err
	}
	if !s.Switches.On("notice-views") {
		return notices, s.Cache.CountViews(ctx, notices)
	}
	for _, notice := range notices { // want notice-views
		err := s.Cache.CountView(ctx, notice.ID) // want notice-views
		if err != nil {
			return nil, err
		}
	}
	return notices, nil
}
