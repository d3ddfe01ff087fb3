package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"accuracy.example/rentals/internal/cache"
	"accuracy.example/rentals/internal/service"
	"accuracy.example/rentals/internal/store"
)

const maxBodyBytes = 16 << 10

// endpoint is a handler whose result is sent as JSON. Every POST here creates something.
type endpoint func(r *http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, err := e(r)
	switch {
	case err != nil:
		writeError(w, r, err)
	case r.Method == http.MethodPost:
		writeJSON(w, http.StatusCreated, result)
	default:
		writeJSON(w, http.StatusOK, result)
	}
}

// forListing adapts a handler that takes the listing id in the path.
func forListing(handle func(r *http.Request, id int64) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
		if err != nil {
			return nil, store.ErrNotFound
		}
		return handle(r, id)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(body)
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusInternalServerError, err.Error()
	switch {
	case errors.Is(err, service.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, service.ErrUnauthorized):
		status = http.StatusUnauthorized
	case errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrTaken), errors.Is(err, cache.ErrHeld):
		status = http.StatusConflict
	default:
		slog.Error("a request failed", "id", w.Header().Get(requestIDHeader), "route", r.Pattern, "error", err)
		message = "internal error"
	}
	writeJSON(w, status, map[string]string{"error": message})
}

func readJSON(r *http.Request, out any) error {
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBodyBytes)).Decode(out); err != nil {
		return fmt.Errorf("%w: %v", service.ErrInvalid, err)
	}
	return nil
}

func parseDate(text string) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return date, fmt.Errorf("%w: %q is not a date such as 2030-06-15", service.ErrInvalid, text)
	}
	return date, nil
}

func queryInt(r *http.Request, name string) (int, error) {
	n, err := strconv.ParseInt(r.FormValue(name), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%w: %s must be a small whole number", service.ErrInvalid, name)
	}
	return int(n), nil
}
