// Package api serves the carrier's HTTP routes.
package api

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"accuracy.example/freight/internal/service"
	"accuracy.example/freight/internal/store"
)

type handlers struct {
	carrier *service.Carrier
}

// New returns the router.
func New(carrier *service.Carrier) http.Handler {
	h := &handlers{carrier: carrier}
	r := chi.NewRouter()
	r.Use(middleware.Recoverer, middleware.Heartbeat("/healthz"), middleware.RequestSize(1<<16))
	r.Post("/login", respond(h.login))
	r.Group(func(r chi.Router) {
		r.Use(h.authenticate)
		r.Get("/rates/{from:[0-9]+}/{to:[0-9]+}", respond(h.rate))
		r.Get("/parcels", respond(h.search))
		r.Post("/parcels", respond(h.book))
		r.Get("/parcels/{id:[0-9]+}", respond(h.track))
		r.Post("/parcels/{id:[0-9]+}/scans", respond(h.scan))
		r.Get("/dashboards/{code}", respond(h.dashboard))
		r.Get("/rounds/{id:[0-9]+}", respond(h.round))
		r.Get("/depots/{id:[0-9]+}/lockers", respond(h.lockers))
		r.Get("/depots/{id:[0-9]+}/couriers", respond(h.couriers))
		r.Put("/depots/{id:[0-9]+}/couriers/{courier:[0-9]+}", respond(h.move))
		r.Get("/invoices", respond(h.statement))
		r.Get("/invoices/export", respond(h.export))
		r.Post("/invoices/{number:[0-9]+}/payments", respond(h.pay))
	})
	return r
}

// param returns a numeric path parameter. One that is too large becomes 0, which identifies nothing.
func param(r *http.Request, name string) int {
	n, err := strconv.ParseInt(chi.URLParam(r, name), 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func decode(r *http.Request, into any) bool {
	return json.NewDecoder(r.Body).Decode(into) == nil
}

func (h *handlers) login(r *http.Request) (any, error) {
	var body struct{ Email string }
	if !decode(r, &body) {
		return nil, errBadRequest
	}
	token, err := h.carrier.Login(r.Context(), body.Email)
	return map[string]string{"token": token}, err
}

func (h *handlers) rate(r *http.Request) (any, error) {
	cents, err := h.carrier.Live.Rate(r.Context(), param(r, "from"), param(r, "to")) // want whole-tariff
	return map[string]int{"cents": cents}, err
}

func (h *handlers) search(r *http.Request) (any, error) {
	return h.carrier.Shipping.ByReference(r.Context(), r.FormValue("reference")) // want reference-lower
}

func (h *handlers) book(r *http.Request) (any, error) {
	var parcel store.Parcel
	if !decode(r, &parcel) || parcel.Grams <= 0 {
		return nil, errBadRequest
	}
	err := h.carrier.Book(r.Context(), customer(r), &parcel)
	return parcel, err
}

func (h *handlers) track(r *http.Request) (any, error) {
	return h.carrier.Track(r.Context(), int64(param(r, "id")))
}

func (h *handlers) scan(r *http.Request) (any, error) {
	var scan store.Scan
	if !decode(r, &scan) || scan.Kind == "" {
		return nil, errBadRequest
	}
	return struct{}{}, h.carrier.Shipping.AddScan(r.Context(), int64(param(r, "id")), scan.Depot, scan.Kind)
}

func (h *handlers) dashboard(r *http.Request) (any, error) {
	return h.carrier.Dashboard(r.Context(), chi.URLParam(r, "code"))
}

func (h *handlers) round(r *http.Request) (any, error) {
	return h.carrier.Stops(r.Context(), param(r, "id"))
}

func (h *handlers) lockers(r *http.Request) (any, error) {
	return h.carrier.Live.Lockers(r.Context(), param(r, "id")) // want locker-by-locker
}

func (h *handlers) couriers(r *http.Request) (any, error) {
	return h.carrier.Live.Positions(r.Context(), param(r, "id")) // want courier-keys
}

func (h *handlers) move(r *http.Request) (any, error) {
	var body struct{ Position string }
	if !decode(r, &body) {
		return nil, errBadRequest
	}
	return struct{}{}, h.carrier.Live.Move(r.Context(), param(r, "id"), param(r, "courier"), body.Position)
}

func (h *handlers) statement(r *http.Request) (any, error) {
	return h.carrier.Statement(r.Context(), customer(r))
}

func (h *handlers) export(r *http.Request) (any, error) {
	after, err := strconv.Atoi(r.FormValue("after"))
	if err != nil || after < 0 {
		return nil, errBadRequest
	}
	return h.carrier.Billing.Export(r.Context(), after) // want export-offset
}

func (h *handlers) pay(r *http.Request) (any, error) {
	var body struct{ Cents int }
	if !decode(r, &body) || body.Cents <= 0 {
		return nil, errBadRequest
	}
	return struct{}{}, h.carrier.Pay(r.Context(), param(r, "number"), body.Cents)
}
