// Package api holds the routes, handlers and middleware.
package api

import (
	"cmp"
	"io"
	"net/http"
	"strconv"

	"accuracy.example/rentals/internal/service"
	"accuracy.example/rentals/internal/store"
)

type api struct{ service *service.Service }

// New returns the handler of every route.
func New(s *service.Service) http.Handler {
	a := &api{service: s}
	mux := http.NewServeMux()
	mux.Handle("POST /sessions", endpoint(a.logIn))
	private := func(pattern string, handler http.Handler) { mux.Handle(pattern, a.withAuth(handler)) }
	private("GET /destinations/trending", endpoint(a.trending))
	private("GET /destinations/{slug}/listings", endpoint(a.search))
	private("GET /listings/{id}", forListing(a.details))
	private("GET /listings/{id}/reviews", forListing(a.reviews))
	private("GET /listings/{id}/nearby", forListing(a.nearby))
	private("GET /listings/{id}/calendar", forListing(a.calendar))
	private("GET /listings/{id}/calendar.ics", http.HandlerFunc(a.feed))
	private("GET /listings/{id}/quote", forListing(a.quote))
	private("POST /listings/{id}/bookings", forListing(a.book))
	private("GET /trips", endpoint(a.trips))
	private("GET /bookings/{reference}", endpoint(a.booking))
	private("POST /bookings/{reference}/messages", endpoint(a.messageHost))
	return withRequestID(withLogging(withRecovery(mux)))
}

func (a *api) logIn(r *http.Request) (any, error) {
	var in struct{ Email, Code string }
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	token, err := a.service.LogIn(r.Context(), in.Email, in.Code)
	return map[string]string{"token": token}, err
}

func (a *api) trending(r *http.Request) (any, error) {
	return a.service.Trending(r.Context())
}

func (a *api) search(r *http.Request) (any, error) {
	guests, err := queryInt(r, "guests")
	if err != nil {
		return nil, err
	}
	return a.service.Search(r.Context(), r.PathValue("slug"), guests)
}

func (a *api) details(r *http.Request, id int64) (any, error) {
	return a.service.Details(r.Context(), id, cmp.Or(r.FormValue("locale"), "en"))
}

func (a *api) reviews(r *http.Request, id int64) (any, error) {
	return a.service.Reviews(r.Context(), id)
}

func (a *api) nearby(_ *http.Request, id int64) (any, error) {
	return a.service.Nearby(id)
}

func (a *api) calendar(r *http.Request, id int64) (any, error) {
	from, err := parseDate(r.FormValue("from"))
	if err != nil {
		return nil, err
	}
	return a.service.Calendar(r.Context(), id, from, r.FormValue("sync_token"))
}

func (a *api) feed(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		writeError(w, r, store.ErrNotFound)
		return
	}
	from, err := parseDate(r.FormValue("from"))
	if err != nil {
		writeError(w, r, err)
		return
	}
	feed, err := a.service.Feed(r.Context(), id, from)
	if err != nil {
		writeError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/calendar")
	io.WriteString(w, feed)
}

func (a *api) quote(r *http.Request, id int64) (any, error) {
	checkIn, err := parseDate(r.FormValue("check_in"))
	if err != nil {
		return nil, err
	}
	nights, err := queryInt(r, "nights")
	if err != nil {
		return nil, err
	}
	return a.service.Quote(r.Context(), service.Stay{ListingID: id, CheckIn: checkIn, Nights: nights})
}

func (a *api) book(r *http.Request, id int64) (any, error) {
	var in struct {
		CheckoutID string `json:"checkout_id"`
		CheckIn    string `json:"check_in"`
		Nights     int    `json:"nights"`
	}
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	checkIn, err := parseDate(in.CheckIn)
	if err != nil {
		return nil, err
	}
	stay := service.Stay{ListingID: id, CheckIn: checkIn, Nights: in.Nights}
	return a.service.Book(r.Context(), guestOf(r), in.CheckoutID, stay)
}

func (a *api) trips(r *http.Request) (any, error) {
	return a.service.Trips(r.Context(), guestOf(r))
}

func (a *api) booking(r *http.Request) (any, error) {
	return a.service.Booking(r.Context(), guestOf(r), r.PathValue("reference"))
}

func (a *api) messageHost(r *http.Request) (any, error) {
	var in struct{ Body string }
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	id, err := a.service.MessageHost(r.Context(), guestOf(r), r.PathValue("reference"), in.Body)
	return map[string]int64{"id": id}, err
}
