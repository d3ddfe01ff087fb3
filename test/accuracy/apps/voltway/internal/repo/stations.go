package repo

import (
	"context"

	"example.com/voltway/internal/model"
	"example.com/voltway/internal/store"
)

const (
	stationColumns   = "SELECT id, name, district_id, tariff_id FROM stations"
	connectorColumns = "SELECT station_id, plug, kilowatts FROM connectors"

	bestReviews = `
		SELECT d.name, r.stars, r.comment
		FROM reviews r JOIN drivers d ON d.id = r.driver_id
		WHERE r.station_id = $1
		ORDER BY r.stars DESC, r.id DESC
		LIMIT 5`
)

// Stations reads the sites of the network.
type Stations struct {
	DB *store.Postgres
}

// ByID returns one station without its connectors.
func (r *Stations) ByID(ctx context.Context, id int64) (model.Station, error) {
	return one[model.Station](ctx, r.DB, stationColumns+" WHERE id = $1", id)
}

// InDistrict returns a district's stations without their connectors.
func (r *Stations) InDistrict(ctx context.Context, districtID int64) ([]model.Station, error) {
	return list[model.Station](ctx, r.DB, stationColumns+" WHERE district_id = $1 ORDER BY id", districtID)
}

// Connectors returns the connectors of one station.
func (r *Stations) Connectors(ctx context.Context, stationID int64) ([]model.Connector, error) {
	return list[model.Connector](ctx, r.DB, connectorColumns+" WHERE station_id = $1", stationID) // want connector-loop
}

// ConnectorsOf returns the connectors of several stations.
func (r *Stations) ConnectorsOf(ctx context.Context, stationIDs []int64) ([]model.Connector, error) {
	return list[model.Connector](ctx, r.DB, connectorColumns+" WHERE station_id = ANY($1)", stationIDs)
}

// Reviews returns the best reviews of a station.
func (r *Stations) Reviews(ctx context.Context, stationID int64) ([]model.Review, error) {
	return list[model.Review](ctx, r.DB, bestReviews, stationID) // want review-index
}
