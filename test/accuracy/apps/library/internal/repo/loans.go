package repo

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/store"
)

// Member is a card holder.
type Member struct {
	ID   int64  `json:"id"`
	Card string `json:"card"`
}

// Loan is one borrowing of one copy.
type Loan struct {
	ID       int64      `json:"id"`
	BookID   int64      `json:"book"`
	CopyID   int64      `json:"copy"`
	Due      time.Time  `json:"due"`
	Returned *time.Time `json:"returned"`
}

// Title is the name of a book.
type Title struct {
	BookID int64  `json:"book"`
	Text   string `json:"title"`
}

// Loans holds members and what they have borrowed.
type Loans struct {
	DB     *pgxpool.Pool
	Faults faults.Set
}

const loanColumns = `id, book_id, copy_id, due_at, returned_at`

// Authenticate returns the member with this card and PIN.
func (l Loans) Authenticate(ctx context.Context, card, pin string) (Member, error) {
	hash := sha256.Sum256([]byte(card + ":" + pin))
	const query = `SELECT id, card_no FROM members WHERE card_no = $1 AND pin_hash = $2`
	return store.One[Member](ctx, l.DB, query, card, hash[:])
}

// Recent returns a member's latest loans.
func (l Loans) Recent(ctx context.Context, memberID int64) ([]Loan, error) {
	const query = `SELECT ` + loanColumns + ` FROM loans WHERE member_id = $1 ORDER BY due_at DESC LIMIT 8`
	return store.All[Loan](ctx, l.DB, query, memberID) // want loans-unindexed
}

// Titles returns the titles of the given books.
func (l Loans) Titles(ctx context.Context, bookIDs []int64) ([]Title, error) {
	if !l.Faults.On("loan-titles-each") {
		return store.All[Title](ctx, l.DB, `SELECT id, title FROM books WHERE id = ANY($1)`, bookIDs)
	}
	titles := []Title{}
	for _, id := range bookIDs {
		title, err := store.One[Title](ctx, l.DB, `SELECT id, title FROM books WHERE id = $1`, id) // want loan-titles-each
		if err != nil {
			return nil, err
		}
		titles = append(titles, title)
	}
	return titles, nil
}

// Lend takes a free copy of the book off the shelf. It returns store.ErrNotFound if there is none.
func (l Loans) Lend(ctx context.Context, db store.Querier, memberID, bookID int64, slipNo *int64) (Loan, error) {
	const query = `WITH taken AS (
			UPDATE copies SET on_loan = true WHERE id = (
				SELECT id FROM copies WHERE book_id = $2 AND NOT on_loan LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING id)
		INSERT INTO loans (member_id, book_id, copy_id, slip_no, due_at)
		SELECT $1, $2, id, $3, now() + interval '21 days' FROM taken RETURNING ` + loanColumns
	return store.One[Loan](ctx, db, query, memberID, bookID, slipNo)
}

// NextSlipNo returns the next loan slip number. A rollback gives the number back.
func (l Loans) NextSlipNo(ctx context.Context, tx pgx.Tx) (int64, error) {
	const query = `UPDATE slip_counter SET last_no = last_no + 1 WHERE id = 1 RETURNING last_no`
	var number int64
	err := tx.QueryRow(ctx, query).Scan(&number) // want gapless-loan-numbers
	return number, err
}

// Return closes a member's open loan and puts the copy back on the shelf.
func (l Loans) Return(ctx context.Context, memberID, loanID int64) (Loan, error) {
	const query = `WITH closed AS (
			UPDATE loans SET returned_at = now() WHERE id = $1 AND member_id = $2 AND returned_at IS NULL
			RETURNING ` + loanColumns + `),
		shelved AS (UPDATE copies SET on_loan = false WHERE id IN (SELECT copy_id FROM closed))
		SELECT * FROM closed`
	return store.One[Loan](ctx, l.DB, query, loanID, memberID)
}

// CountOpen counts the loans that have not been returned.
func (l Loans) CountOpen(ctx context.Context) (int64, error) {
	var count int64
	err := l.DB.QueryRow(ctx, `SELECT count(*) FROM loans WHERE returned_at IS NULL`).Scan(&count)
	return count, err
}
