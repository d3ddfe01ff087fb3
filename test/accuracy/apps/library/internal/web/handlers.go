// Package web is the library's HTTP API.
package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"accuracy.example/library/internal/repo"
	"accuracy.example/library/internal/service"
	"accuracy.example/library/internal/store"
)

type handlers struct {
	library *service.Library
}

// Routes returns the handler for the whole API.
func Routes(library *service.Library) http.Handler {
	h := handlers{library: library}
	mux := http.NewServeMux()
	mux.Handle("POST /login", endpoint(h.login))
	mux.Handle("GET /genres/{genre}", h.authenticated(h.genre))
	mux.Handle("GET /books/{id}", h.authenticated(h.book))
	mux.Handle("GET /books/{id}/reviews", h.authenticated(h.reviews))
	mux.Handle("GET /barcodes/{digits}", h.authenticated(h.barcode))
	mux.Handle("GET /trending", h.authenticated(h.trending))
	mux.Handle("GET /picks", h.authenticated(h.picks))
	mux.Handle("GET /branches", h.authenticated(h.branches))
	mux.Handle("GET /branches/{id}/events", h.authenticated(h.events))
	mux.Handle("GET /branches/{id}/desks", h.authenticated(h.desks))
	mux.Handle("POST /loans", h.authenticated(h.borrow))
	mux.Handle("POST /loans/{id}/return", h.authenticated(h.returnLoan))
	mux.Handle("GET /me/loans", h.authenticated(h.history))
	mux.Handle("GET /me/holds", h.authenticated(h.holds))
	mux.Handle("GET /me/ledger", h.authenticated(h.ledger))
	mux.Handle("POST /me/payments", h.authenticated(h.pay))
	return withDeadline(10*time.Second, mux)
}

func (h handlers) login(r *http.Request) (any, error) {
	token, err := h.library.Login(r.Context(), r.FormValue("card"), r.FormValue("pin"))
	if errors.Is(err, store.ErrNotFound) {
		return nil, errUnauthorized
	}
	return map[string]string{"token": token}, err
}

func (h handlers) genre(r *http.Request, _ repo.Member) (any, error) {
	page, err := positive("page", r.FormValue("page"))
	if err != nil {
		return nil, err
	}
	return h.library.Catalog.Genre(r.Context(), r.PathValue("genre"), page)
}

func (h handlers) book(r *http.Request, _ repo.Member) (any, error) {
	id, err := positive("id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return h.library.ViewBook(r.Context(), id)
}

func (h handlers) reviews(r *http.Request, _ repo.Member) (any, error) {
	id, err := positive("id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return h.library.Catalog.Reviews(r.Context(), id)
}

func (h handlers) barcode(r *http.Request, _ repo.Member) (any, error) {
	return h.library.Catalog.ByBarcode(r.Context(), r.PathValue("digits"))
}

func (h handlers) trending(r *http.Request, _ repo.Member) (any, error) {
	return h.library.Live.Trending(r.Context())
}

func (h handlers) picks(r *http.Request, _ repo.Member) (any, error) {
	return h.library.Outreach.Picks(r.Context())
}

func (h handlers) branches(r *http.Request, _ repo.Member) (any, error) {
	return h.library.Branches(r.Context())
}

func (h handlers) events(r *http.Request, _ repo.Member) (any, error) {
	id, err := positive("id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return h.library.Outreach.Calendar(r.Context(), id)
}

func (h handlers) desks(r *http.Request, _ repo.Member) (any, error) {
	id, err := positive("id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return h.library.Live.FreeDesks(r.Context(), id)
}

func (h handlers) borrow(r *http.Request, member repo.Member) (any, error) {
	book, err := positive("book", r.FormValue("book"))
	if err != nil {
		return nil, err
	}
	return h.library.Borrow(r.Context(), member, book)
}

func (h handlers) returnLoan(r *http.Request, member repo.Member) (any, error) {
	id, err := positive("id", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return h.library.Loans.Return(r.Context(), member.ID, id)
}

func (h handlers) history(r *http.Request, member repo.Member) (any, error) {
	return h.library.History(r.Context(), member)
}

func (h handlers) holds(r *http.Request, member repo.Member) (any, error) {
	return h.library.Live.Holds(r.Context(), member.ID)
}

func (h handlers) ledger(r *http.Request, member repo.Member) (any, error) {
	return h.library.Accounts.Entries(r.Context(), member.Card)
}

func (h handlers) pay(r *http.Request, member repo.Member) (any, error) {
	pence, err := positive("pence", r.FormValue("pence"))
	if err != nil {
		return nil, err
	}
	return map[string]int64{"paid": pence}, h.library.Pay(r.Context(), member, pence)
}

func positive(name, text string) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%w: %s must be a positive integer", errBadRequest, name)
	}
	return number, nil
}
