package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"accuracy.example/freight/internal/faults"
)

// Parcel is one consignment.
type Parcel struct {
	ID        int64  `json:"id"`
	Label     int64  `json:"label"`
	Reference string `json:"reference"`
	Address   string `json:"address"`
	Grams     int    `json:"grams"`
	Status    string `json:"status"`
}

// Scan records that a parcel was seen at a depot.
type Scan struct {
	Depot int       `json:"depot"`
	Kind  string    `json:"kind"`
	At    time.Time `json:"at"`
}

// Depot is a sorting site.
type Depot struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// Total counts the parcels that have one status.
type Total struct {
	Status  string `json:"status"`
	Parcels int64  `json:"parcels"`
	Grams   int64  `json:"grams"`
}

const (
	selectParcels = `SELECT id, label, reference, address, grams, status FROM parcels `
	insertParcel  = `INSERT INTO parcels (customer_id, label, reference, address, grams, status)
		VALUES ($1, $2, upper($3), $4, $5, 'booked') RETURNING id`
)

// Shipping is the repository of customers, parcels and depots.
type Shipping struct {
	Pool   *pgxpool.Pool
	Faults faults.Set
}

// CustomerID finds the customer with an email address.
func (s *Shipping) CustomerID(ctx context.Context, email string) (int, error) {
	var id int
	err := s.Pool.QueryRow(ctx, `SELECT id FROM customers WHERE email = $1`, email).Scan(&id)
	return id, err
}

// Parcel returns one parcel.
func (s *Shipping) Parcel(ctx context.Context, id int64) (Parcel, error) {
	return selectOne[Parcel](ctx, s.Pool, selectParcels+`WHERE id = $1`, id)
}

// Parcels returns the parcels with the given IDs.
func (s *Shipping) Parcels(ctx context.Context, ids []int64) ([]Parcel, error) {
	return selectAll[Parcel](ctx, s.Pool, selectParcels+`WHERE id = ANY($1) ORDER BY id`, ids)
}

// ByReference finds parcels by the shipper's own reference, in any letter case.
func (s *Shipping) ByReference(ctx context.Context, reference string) ([]Parcel, error) {
	if s.Faults[faults.ReferenceLower] {
		const query = selectParcels + `WHERE lower(reference) = lower($1)`
		return selectAll[Parcel](ctx, s.Pool, query, reference) // want reference-lower
	}
	return selectAll[Parcel](ctx, s.Pool, selectParcels+`WHERE reference = $1`, strings.ToUpper(reference))
}

// Scans returns a parcel's history, oldest first.
func (s *Shipping) Scans(ctx context.Context, parcel int64) ([]Scan, error) {
	const query = `SELECT depot_id, kind, scanned_at FROM scans WHERE parcel_id = $1 ORDER BY scanned_at`
	return selectAll[Scan](ctx, s.Pool, query, parcel) // want scans-unindexed
}

// AddScan records a scan, and gives the parcel the matching status.
func (s *Shipping) AddScan(ctx context.Context, parcel int64, depot int, kind string) error {
	const query = `WITH moved AS (UPDATE parcels SET status = $3 WHERE id = $1 RETURNING id)
		INSERT INTO scans (parcel_id, depot_id, kind) SELECT id, $2, $3 FROM moved RETURNING id`
	var id int64
	return s.Pool.QueryRow(ctx, query, parcel, depot, kind).Scan(&id)
}

// Depot finds a depot by its code.
func (s *Shipping) Depot(ctx context.Context, code string) (Depot, error) {
	if s.Faults[faults.DepotScan] {
		return selectOne[Depot](ctx, s.Pool, `SELECT id, name FROM depots WHERE lower(code) = lower($1)`, code)
	}
	return selectOne[Depot](ctx, s.Pool, `SELECT id, name FROM depots WHERE code = $1`, strings.ToUpper(code))
}

// Totals counts the whole network's parcels by status.
func (s *Shipping) Totals(ctx context.Context) ([]Total, error) {
	const query = `SELECT status, count(*), sum(grams) FROM parcels GROUP BY status`
	return selectAll[Total](ctx, s.Pool, query) // want live-totals
}

// Round returns the IDs of the parcels on a delivery round.
func (s *Shipping) Round(ctx context.Context, id int) ([]int64, error) {
	var ids []int64
	err := s.Pool.QueryRow(ctx, `SELECT parcel_ids FROM rounds WHERE id = $1`, id).Scan(&ids)
	return ids, err
}

// Book numbers a parcel from a sequence, has its label printed, and stores it.
func (s *Shipping) Book(ctx context.Context, customer int, p *Parcel, printLabel func() error) error {
	if err := s.Pool.QueryRow(ctx, `SELECT nextval('label_numbers')`).Scan(&p.Label); err != nil {
		return err
	}
	if err := printLabel(); err != nil {
		return err
	}
	return s.Pool.QueryRow(ctx, insertParcel, customer, p.Label, p.Reference, p.Address, p.Grams).Scan(&p.ID)
}

// BookGapless is like Book, but a failed booking does not use up a label number.
func (s *Shipping) BookGapless(ctx context.Context, customer int, p *Parcel, printLabel func() error) error {
	const next = `UPDATE label_ranges SET last_label = last_label + 1 WHERE product = $1 RETURNING last_label`
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, next, "standard").Scan(&p.Label); err != nil { // want gapless-labels
			return err
		}
		if err := printLabel(); err != nil {
			return err
		}
		return tx.QueryRow(ctx, insertParcel, customer, p.Label, p.Reference, p.Address, p.Grams).Scan(&p.ID)
	})
}
