// Package web serves the HTTP API.
package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"example.com/rota/internal/service"
)

// API holds the services that the handlers call.
type API struct {
	People   service.People
	Schedule service.Schedule
	Absence  service.Absence
	Pay      service.Pay
}

type staffKey struct{}

// Router returns the handler for every route.
func (a *API) Router() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.RequestID)
	router.Use(middleware.Recoverer)
	router.Use(middleware.Heartbeat("/healthz"))
	router.Use(middleware.RequestSize(1 << 16))
	router.Post("/login", endpoint(a.login))
	router.Group(func(private chi.Router) {
		private.Use(a.authenticate)
		private.Get("/notices", endpoint(a.notices))
		private.Get("/staff/{id}", byID(a.People.Profile))
		private.Get("/staff/{id}/shifts", byID(a.Schedule.StaffShifts))
		private.Get("/staff/{id}/timesheet", byID(a.Pay.Timesheet))
		private.Get("/wards/{id}/roster", byID(a.Schedule.Roster))
		private.Get("/wards/{id}/workload", byID(a.Schedule.Workload))
		private.Get("/wards/{id}/on-duty", byID(a.Schedule.OnDuty))
		private.Get("/wards/{id}/cover", byID(a.Schedule.Cover))
		private.Get("/payslips/{id}", byID(a.Pay.Payslip))
		private.Get("/audit/punches", endpoint(a.audit))
		private.Post("/punches", endpoint(a.punch))
		private.Post("/leave", endpoint(a.requestLeave))
	})
	return router
}

func (a *API) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		id, err := a.People.Identify(r.Context(), token)
		if err != nil {
			fail(w, r, err)
			return
		}
		ctx := context.WithValue(r.Context(), staffKey{}, id)
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func signedIn(r *http.Request) int64 {
	id, _ := r.Context().Value(staffKey{}).(int64)
	return id
}
