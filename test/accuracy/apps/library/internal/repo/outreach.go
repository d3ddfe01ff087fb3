package repo

import (
	"context"
	"database/sql"
	"math/rand/v2"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/store"
)

// Pick is a librarian's recommendation.
type Pick struct {
	BookID int64  `json:"book"`
	Blurb  string `json:"blurb"`
}

func pickFields(p *Pick) []any { return []any{&p.BookID, &p.Blurb} }

// Event is an entry in a branch's calendar.
type Event struct {
	ID     int64  `json:"id"`
	Title  string `json:"title"`
	Starts string `json:"starts"`
	Booked int64  `json:"booked"`
}

func eventFields(e *Event) []any { return []any{&e.ID, &e.Title, &e.Starts} }

// Outreach holds recommendations and events.
type Outreach struct {
	DB     *sql.DB
	Faults faults.Set
}

// Picks returns a few recommendations at random.
func (o Outreach) Picks(ctx context.Context) ([]Pick, error) {
	if o.Faults.On("random-picks") {
		const query = `SELECT book_id, blurb FROM staff_picks ORDER BY RAND() LIMIT 5`
		return store.Select(ctx, o.DB, pickFields, query) // want random-picks
	}
	const query = `SELECT book_id, blurb FROM staff_picks
		WHERE id > (SELECT FLOOR((MAX(id) - 5) * ?) FROM staff_picks) ORDER BY id LIMIT 5`
	return store.Select(ctx, o.DB, pickFields, query, rand.Float64())
}

// Calendar returns a branch's coming events, with the number of places booked at each.
func (o Outreach) Calendar(ctx context.Context, branchID int64) ([]Event, error) {
	const query = `SELECT id, title, starts_at FROM events
		WHERE branch_id = ? AND starts_at > NOW() ORDER BY starts_at LIMIT 120`
	events, err := store.Select(ctx, o.DB, eventFields, query, branchID) // want events-unindexed
	if err != nil || len(events) == 0 {
		return events, err
	}
	if o.Faults.On("event-counts-each") {
		return events, o.countEach(ctx, events) // want event-counts-each
	}
	return events, o.countTogether(ctx, events)
}

func (o Outreach) countEach(ctx context.Context, events []Event) error {
	const query = `SELECT COUNT(*) FROM bookings WHERE event_id = ?`
	for i := range events {
		err := o.DB.QueryRowContext(ctx, query, events[i].ID).Scan(&events[i].Booked) // want event-counts-each
		if err != nil {
			return err
		}
	}
	return nil
}

func (o Outreach) countTogether(ctx context.Context, events []Event) error {
	ids := make([]any, len(events))
	byID := make(map[int64]*Event, len(events))
	for i := range events {
		ids[i] = events[i].ID
		byID[events[i].ID] = &events[i]
	}
	query := `SELECT event_id, COUNT(*) FROM bookings WHERE event_id IN ` +
		store.Placeholders(len(ids)) + ` GROUP BY event_id`
	fields := func(e *Event) []any { return []any{&e.ID, &e.Booked} }
	counts, err := store.Select(ctx, o.DB, fields, query, ids...)
	for _, count := range counts {
		byID[count.ID].Booked = count.Booked
	}
	return err
}
