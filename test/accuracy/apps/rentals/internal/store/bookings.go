package store

import (
	"context"
	"errors"
	"time"
)

// Booking is a guest's stay at a listing. Its status is pending, confirmed or cancelled.
type Booking struct {
	ID         int64     `json:"-"`
	Reference  string    `json:"reference"`
	ListingID  int64     `json:"listing_id"`
	GuestID    int64     `json:"-"`
	CheckIn    time.Time `json:"check_in"`
	CheckOut   time.Time `json:"check_out"`
	TotalCents int64     `json:"total_cents"`
	Status     string    `json:"status"`
}

const selectBookings = `SELECT id, reference, listing_id, guest_id, check_in, check_out, total_cents, status
	FROM bookings `

func bookingFields(b *Booking) []any {
	return []any{&b.ID, &b.Reference, &b.ListingID, &b.GuestID, &b.CheckIn, &b.CheckOut, &b.TotalCents, &b.Status}
}

// Trend is the recent demand for a destination.
type Trend struct {
	Destination string `json:"destination"`
	Guests      int64  `json:"guests"`
	MedianCents int64  `json:"median_cents"`
}

// Bookings is the repository of stays and their messages.
type Bookings struct{ DB Querier }

// ByReference returns the booking with exactly that reference.
func (r Bookings) ByReference(ctx context.Context, reference string) (Booking, error) {
	return queryOne(ctx, r.DB, bookingFields, selectBookings+`WHERE reference = $1`, reference)
}

// ByReferenceFold returns the booking with that reference in any letter case.
func (r Bookings) ByReferenceFold(ctx context.Context, reference string) (Booking, error) {
	const query = selectBookings + `WHERE upper(reference) = upper($1)` // want reference-case
	return queryOne(ctx, r.DB, bookingFields, query, reference)         // want reference-case
}

// OfGuest returns a guest's latest bookings.
func (r Bookings) OfGuest(ctx context.Context, guest int64) ([]Booking, error) {
	return queryAll(ctx, r.DB, bookingFields, selectBookings+`WHERE guest_id = $1 ORDER BY id DESC LIMIT 10`, guest)
}

// Overlapping returns the bookings that occupy a listing between two dates.
func (r Bookings) Overlapping(ctx context.Context, listing int64, from, to time.Time) ([]Booking, error) {
	return queryAll(ctx, r.DB, bookingFields, selectBookings+
		`WHERE listing_id = $1 AND check_out > $2 AND check_in < $3 AND status <> 'cancelled'`, listing, from, to)
}

// Reserve inserts b as pending, or returns ErrTaken. It must run in a transaction.
func (r Bookings) Reserve(ctx context.Context, b Booking) error {
	if _, err := r.DB.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, b.ListingID); err != nil {
		return err
	}
	_, err := queryOne(ctx, r.DB, scalar[int64], `
		INSERT INTO bookings (reference, listing_id, guest_id, check_in, check_out, total_cents, status)
		SELECT $1, $2, $3, $4, $5, $6, 'pending' WHERE NOT EXISTS (
			SELECT FROM bookings WHERE listing_id = $2 AND check_out > $4 AND check_in < $5 AND status <> 'cancelled')
		RETURNING id`, b.Reference, b.ListingID, b.GuestID, b.CheckIn, b.CheckOut, b.TotalCents)
	if errors.Is(err, ErrNotFound) {
		return ErrTaken
	}
	return err
}

// Confirm marks a booking as paid.
func (r Bookings) Confirm(ctx context.Context, reference string) error {
	_, err := r.DB.ExecContext(ctx, `UPDATE bookings SET status = 'confirmed' WHERE reference = $1`, reference)
	return err
}

// ExpireUnpaid frees the dates of bookings whose payment never completed.
func (r Bookings) ExpireUnpaid(ctx context.Context) error {
	_, err := r.DB.ExecContext(ctx, `UPDATE bookings SET status = 'cancelled'
		WHERE status = 'pending' AND created_at < now() - interval '15 minutes'`)
	return err
}

// AddMessage stores a message to the host, and returns its id.
func (r Bookings) AddMessage(ctx context.Context, booking int64, body string) (int64, error) {
	return queryOne(ctx, r.DB, scalar[int64],
		`INSERT INTO messages (booking_id, body) VALUES ($1, $2) RETURNING id`, booking, body)
}

// Trending ranks destinations by how many different guests have booked there.
func (r Bookings) Trending(ctx context.Context) ([]Trend, error) {
	fields := func(t *Trend) []any { return []any{&t.Destination, &t.Guests, &t.MedianCents} }
	return queryAll(ctx, r.DB, fields, `SELECT l.destination, count(DISTINCT b.guest_id),
			percentile_disc(0.5) WITHIN GROUP (ORDER BY b.total_cents)
		FROM bookings b JOIN listings l ON l.id = b.listing_id
		WHERE b.status = 'confirmed' GROUP BY 1 ORDER BY 2 DESC`)
}
