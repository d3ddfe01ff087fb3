package repo

import (
	"context"

	"example.com/voltway/internal/model"
	"example.com/voltway/internal/store"
)

const (
	insertCharge = `
		INSERT INTO charges (driver_id, station_id, watt_hours, signature, counted)
		VALUES ($1, $2, $3, $4, $5)
		RETURNING id, started_at`

	recentCharges = `
		SELECT id, driver_id, station_id, watt_hours, signature, started_at
		FROM charges WHERE driver_id = $1
		ORDER BY started_at DESC
		LIMIT 10`

	mergeUsage = `
		ON CONFLICT (day) DO UPDATE
		SET charges = daily_usage.charges + excluded.charges,
		    watt_hours = daily_usage.watt_hours + excluded.watt_hours`

	addUsage = "INSERT INTO daily_usage VALUES (current_date, 1, $1)" + mergeUsage

	rollUpUsage = `
		WITH fresh AS (UPDATE charges SET counted = true WHERE NOT counted RETURNING started_at, watt_hours)
		INSERT INTO daily_usage
		SELECT started_at::date, count(*), sum(watt_hours) FROM fresh GROUP BY 1` + mergeUsage
)

// Charges stores charges, reservations and the totals made from them.
type Charges struct {
	DB *store.Postgres
}

// Insert stores a charge. The roll-up job skips one that is already counted.
func (r *Charges) Insert(ctx context.Context, charge *model.Charge, counted bool) error {
	row := r.DB.From(ctx).QueryRow(ctx, insertCharge, charge.DriverID, charge.StationID, charge.WattHours, charge.Signature, counted)
	return row.Scan(&charge.ID, &charge.StartedAt)
}

// Recent returns a driver's latest charges.
func (r *Charges) Recent(ctx context.Context, driverID int64) ([]model.Charge, error) {
	return list[model.Charge](ctx, r.DB, recentCharges, driverID)
}

// AddUsage adds one charge to today's total.
func (r *Charges) AddUsage(ctx context.Context, wattHours int64) error {
	_, err := r.DB.From(ctx).Exec(ctx, addUsage, wattHours) // want usage-hot-row
	return err
}

// RollUp adds every uncounted charge to its day's total.
func (r *Charges) RollUp(ctx context.Context) error {
	_, err := r.DB.From(ctx).Exec(ctx, rollUpUsage)
	return err
}

// RolledUpUsage sums the daily totals, which lag by a few seconds.
func (r *Charges) RolledUpUsage(ctx context.Context) (model.Usage, error) {
	return one[model.Usage](ctx, r.DB, "SELECT sum(charges)::bigint, sum(watt_hours)::bigint FROM daily_usage")
}

// ExactUsage sums the charges themselves.
func (r *Charges) ExactUsage(ctx context.Context) (model.Usage, error) {
	return one[model.Usage](ctx, r.DB, "SELECT count(*), sum(watt_hours)::bigint FROM charges") // want exact-usage
}

// Reserve stores a reservation that the roaming hub has yet to confirm.
func (r *Charges) Reserve(ctx context.Context, reservation *model.Reservation) error {
	const query = "INSERT INTO reservations (driver_id, station_id) VALUES ($1, $2) RETURNING id"
	row := r.DB.From(ctx).QueryRow(ctx, query, reservation.DriverID, reservation.StationID)
	return row.Scan(&reservation.ID)
}

// Confirm stores the roaming hub's code for a reservation.
func (r *Charges) Confirm(ctx context.Context, reservation model.Reservation) error {
	_, err := r.DB.From(ctx).Exec(ctx, "UPDATE reservations SET code = $2 WHERE id = $1", reservation.ID, reservation.Code)
	return err
}
