// Package service has the library's operations that span repositories, the cache and outside systems.
package service

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/partner"
	"accuracy.example/library/internal/repo"
	"accuracy.example/library/internal/store"
)

// Library holds everything that a request may need.
type Library struct {
	Catalog  repo.Catalog
	Loans    repo.Loans
	Accounts repo.Accounts
	Outreach repo.Outreach
	Live     repo.Live
	Cache    store.Cache
	Partners *partner.Client
	Faults   faults.Set
}

// History is a member's latest loans and the titles of those books.
type History struct {
	Loans  []repo.Loan  `json:"loans"`
	Titles []repo.Title `json:"titles"`
}

// Login starts a session and returns its token.
func (l *Library) Login(ctx context.Context, card, pin string) (string, error) {
	member, err := l.Loans.Authenticate(ctx, card, pin)
	if err != nil {
		return "", err
	}
	token := rand.Text()
	return token, l.Cache.Put(ctx, "session:"+token, member, time.Hour)
}

// Session returns the member to whom a token was given.
func (l *Library) Session(ctx context.Context, token string) (repo.Member, error) {
	var member repo.Member
	err := l.Cache.Get(ctx, "session:"+token, &member)
	return member, err
}

// ViewBook returns a book and counts the view.
func (l *Library) ViewBook(ctx context.Context, id int64) (repo.Book, error) {
	load := func() (repo.Book, error) { return l.Catalog.Book(ctx, id) }
	book, err := store.Cached(ctx, l.Cache, fmt.Sprintf("book:%d", id), 10*time.Minute, load)
	if err != nil {
		return book, err
	}
	return book, l.Live.RecordView(ctx, id)
}

// Branches lists the branches and their opening hours.
func (l *Library) Branches(ctx context.Context) ([]repo.Branch, error) {
	load := func() ([]repo.Branch, error) { return l.Catalog.Branches(ctx) }
	if l.Faults.On("branches-uncached") {
		return load()
	}
	return store.Cached(ctx, l.Cache, "branches", time.Minute, load)
}

// History returns what a member has borrowed lately.
func (l *Library) History(ctx context.Context, member repo.Member) (History, error) {
	loans, err := l.Loans.Recent(ctx, member.ID) // want loans-unindexed
	if err != nil {
		return History{}, err
	}
	bookIDs := make([]int64, len(loans))
	for i, loan := range loans {
		bookIDs[i] = loan.BookID
	}
	titles, err := l.Loans.Titles(ctx, bookIDs)
	return History{Loans: loans, Titles: titles}, err
}

// Borrow lends a copy of a book and lets it pass the gates. If the gates fail, the loan is undone.
func (l *Library) Borrow(ctx context.Context, member repo.Member, bookID int64) (repo.Loan, error) {
	if l.Faults.On("gapless-loan-numbers") {
		return l.borrowWithSlip(ctx, member, bookID)
	}
	loan, err := l.Loans.Lend(ctx, l.Loans.DB, member.ID, bookID, nil)
	if err != nil {
		return loan, err
	}
	if err := l.Partners.ReleaseTag(ctx, loan.CopyID); err != nil {
		_, undoErr := l.Loans.Return(context.WithoutCancel(ctx), member.ID, loan.ID)
		return repo.Loan{}, errors.Join(err, undoErr)
	}
	return loan, nil
}

func (l *Library) borrowWithSlip(ctx context.Context, member repo.Member, bookID int64) (repo.Loan, error) {
	var loan repo.Loan
	err := pgx.BeginFunc(ctx, l.Loans.DB, func(tx pgx.Tx) error {
		slipNo, err := l.Loans.NextSlipNo(ctx, tx) // want gapless-loan-numbers
		if err != nil {
			return err
		}
		loan, err = l.Loans.Lend(ctx, tx, member.ID, bookID, &slipNo)
		if err != nil {
			return err
		}
		return l.Partners.ReleaseTag(ctx, loan.CopyID)
	})
	return loan, err
}

// Pay credits a member's account, provided that their card can be charged.
func (l *Library) Pay(ctx context.Context, member repo.Member, pence int64) error {
	return store.InTx(ctx, l.Accounts.DB, func(tx *sql.Tx) error {
		if err := l.Accounts.Credit(ctx, tx, member, pence); err != nil {
			return err
		}
		return l.Partners.Charge(ctx, member.ID, pence)
	})
}
