package store

import (
	"context"
	"errors"
)

// PageSize is the most in any list.
const PageSize = 50

// ErrStrangers is for a message between two who don't both like each other.
var ErrStrangers = errors.New("you can write only to those who like you, and whom you like")

// Like reports whether it is new, and whether it is mutual. Of two who like each other at the same moment, at least one
// is told so.
func (s *Store) Like(ctx context.Context, liker, liked int64) (isNew, mutual bool, err error) {
	added, err := list(ctx, s.db, column[int64],
		`INSERT INTO likes VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING liked`, liker, liked)
	if err != nil {
		return false, false, err
	}
	mutual, err = one[bool](ctx, s.db,
		`SELECT EXISTS (SELECT 1 FROM likes WHERE liker = $1 AND liked = $2)`, liked, liker)
	return len(added) > 0, mutual, err
}

// Unlike does nothing if there was no like.
func (s *Store) Unlike(ctx context.Context, liker, liked int64) error {
	return exec(ctx, s.db, `DELETE FROM likes WHERE liker = $1 AND liked = $2`, liker, liked)
}

// Mutuals is a page of those whose ids are above after, in order.
func (s *Store) Mutuals(ctx context.Context, user, after int64) ([]int64, error) {
	return list(ctx, s.db, column[int64], `SELECT mine.liked FROM likes AS mine JOIN likes AS theirs ON theirs.liker = mine.liked AND theirs.liked = mine.liker
		WHERE mine.liker = $1 AND mine.liked > $2 ORDER BY mine.liked LIMIT $3`, user, after, PageSize)
}

// Visit records that a guest looked at a profile.
func (s *Store) Visit(ctx context.Context, host, guest, at int64) error {
	return exec(ctx, s.db, `INSERT INTO visits VALUES ($1, $2, $3) ON CONFLICT (host, guest) DO UPDATE SET at = excluded.at`, host, guest, at)
}

// Visitors is the latest, the newest first.
func (s *Store) Visitors(ctx context.Context, host int64) ([]int64, error) {
	return list(ctx, s.db, column[int64],
		`SELECT guest FROM visits WHERE host = $1 ORDER BY at DESC, guest LIMIT $2`, host, PageSize)
}

// Message is from one user to another.
type Message struct {
	ID   int64  `json:"id"`
	From int64  `json:"from"`
	To   int64  `json:"to"`
	At   int64  `json:"at"` // Unix milliseconds
	Text string `json:"text"`
}

// AddMessage returns its id.
func (s *Store) AddMessage(ctx context.Context, m Message) (int64, error) {
	id, err := one[int64](ctx, s.db, `INSERT INTO messages (low, high, sender, at, text)
		SELECT liker, liked, $3, $4, $5 FROM likes WHERE liker = $1 AND liked = $2 AND EXISTS (SELECT 1 FROM likes WHERE liker = $2 AND liked = $1)
		RETURNING id`, min(m.From, m.To), max(m.From, m.To), m.From, m.At, m.Text)
	if errors.Is(err, ErrNone) {
		return 0, ErrStrangers
	}
	return id, err
}

// Messages is a page of those between two users whose ids are below before, the newest first.
func (s *Store) Messages(ctx context.Context, user, other, before int64) ([]Message, error) {
	return list(ctx, s.db, func(r row) (m Message, err error) {
		err = r.Scan(&m.ID, &m.From, &m.To, &m.At, &m.Text)
		return m, err
	}, `SELECT id, sender, CASE sender WHEN low THEN high ELSE low END, at, text FROM messages WHERE low = $1 AND high = $2 AND id < $3 ORDER BY id DESC LIMIT $4`,
		min(user, other), max(user, other), before, PageSize)
}
