package service

import (
	"context"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
	"example.com/voltway/internal/repo"
)

// Stations are numbered along the road, and each corridor covers this many.
const corridorLength = 160

// Network helps drivers to find a station.
type Network struct {
	Stations *repo.Stations
	Billing  *repo.Billing
	Live     *repo.Live
	Switches config.Switches
}

// Station returns a station with its price and reviews.
func (s *Network) Station(ctx context.Context, id int64) (model.StationPage, error) {
	var page model.StationPage
	var err error
	page.Station, err = s.Stations.ByID(ctx, id)
	if err != nil {
		return page, err
	}
	page.Tariff, err = s.Billing.Tariff(ctx, page.Station.TariffID)
	if err != nil {
		return page, err
	}
	page.Reviews, err = s.Stations.Reviews(ctx, id)
	return page, err
}

// District returns a district's stations with their connectors.
func (s *Network) District(ctx context.Context, id int64) ([]model.Station, error) {
	stations, err := s.Stations.InDistrict(ctx, id)
	if err != nil {
		return nil, err
	}
	if s.Switches.On("connector-loop") {
		return stations, s.attachEach(ctx, stations)
	}
	return stations, s.attachAll(ctx, stations)
}

func (s *Network) attachEach(ctx context.Context, stations []model.Station) error {
	for i := range stations { // want connector-loop
		connectors, err := s.Stations.Connectors(ctx, stations[i].ID)
		if err != nil {
			return err
		}
		stations[i].Connectors = connectors
	}
	return nil
}

func (s *Network) attachAll(ctx context.Context, stations []model.Station) error {
	ids := make([]int64, len(stations))
	byID := make(map[int64]*model.Station, len(stations))
	for i := range stations {
		ids[i] = stations[i].ID
		byID[ids[i]] = &stations[i]
	}
	connectors, err := s.Stations.ConnectorsOf(ctx, ids)
	if err != nil {
		return err
	}
	for _, connector := range connectors {
		station := byID[connector.StationID]
		station.Connectors = append(station.Connectors, connector)
	}
	return nil
}

// Availability returns the free bays of each station along a corridor.
func (s *Network) Availability(ctx context.Context, corridor int64) ([]int, error) {
	ids := make([]int64, corridorLength)
	for i := range ids {
		ids[i] = (corridor-1)*corridorLength + int64(i) + 1
	}
	if !s.Switches.On("bay-loop") {
		return s.Live.FreeBaysOf(ctx, ids)
	}
	var bays []int
	for _, id := range ids { // want bay-loop
		free, err := s.Live.FreeBays(ctx, id)
		if err != nil {
			return nil, err
		}
		bays = append(bays, free)
	}
	return bays, nil
}
