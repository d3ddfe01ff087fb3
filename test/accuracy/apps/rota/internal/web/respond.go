package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"example.com/rota/internal/model"
)

// endpoint turns a function's result into a JSON response.
func endpoint(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := handle(r)
		if err != nil {
			fail(w, r, err)
			return
		}
		respond(w, http.StatusOK, value)
	}
}

// byID serves a lookup whose only input is the id in the path.
func byID[T any](find func(context.Context, int64) (T, error)) http.HandlerFunc {
	return endpoint(func(r *http.Request) (any, error) {
		id, err := strconv.ParseInt(chi.URLParam(r, "id"), 10, 64)
		if err != nil || id < 1 {
			return nil, fmt.Errorf("%w: id must be a positive number", model.ErrInvalid)
		}
		return find(r.Context(), id)
	})
}

func decode(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return fmt.Errorf("%w: %v", model.ErrInvalid, err)
	}
	return nil
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	message := err.Error()
	switch {
	case errors.Is(err, model.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, model.ErrUnauthorized):
		status = http.StatusUnauthorized
	case errors.Is(err, model.ErrNotFound):
		status = http.StatusNotFound
	case r.Context().Err() != nil:
		return
	default:
		slog.Error("request failed", "path", r.URL.Path, "error", err)
		message = "internal error"
	}
	respond(w, status, map[string]string{"error": message})
}

func respond(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(value); err != nil {
		slog.Debug("response not sent", "error", err)
	}
}
