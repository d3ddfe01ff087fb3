package repo

import (
	"context"
	"strings"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
	"example.com/voltway/internal/store"
)

// Drivers reads drivers and their vehicles.
type Drivers struct {
	DB       *store.Postgres
	Switches config.Switches
}

// IDByEmail finds the driver who is logging in.
func (r *Drivers) IDByEmail(ctx context.Context, email string) (int64, error) {
	var id int64
	err := r.DB.From(ctx).QueryRow(ctx, "SELECT id FROM drivers WHERE email = $1", email).Scan(&id)
	return id, translate(err)
}

// VehicleByPlate finds a vehicle whatever the case of the plate.
func (r *Drivers) VehicleByPlate(ctx context.Context, plate string) (model.Vehicle, error) {
	query := "SELECT id, driver_id, plate FROM vehicles WHERE plate = $1"
	if r.Switches.On("plate-upper") {
		query = "SELECT id, driver_id, plate FROM vehicles WHERE upper(plate) = $1"
	}
	return one[model.Vehicle](ctx, r.DB, query, strings.ToUpper(plate)) // want plate-upper
}
