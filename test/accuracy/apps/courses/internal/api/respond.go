package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/service"
	"accuracy.example/courses/internal/store"
)

var errBadRequest = errors.New("the request is malformed")

type object = map[string]any

// endpoint turns a function into a JSON handler. The function is given the id in the path, if the route has one.
func endpoint(handle func(r *http.Request, id int64) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		param := chi.URLParam(r, "id")
		id, err := strconv.ParseInt(param, 10, 64)
		if param != "" && err != nil {
			fail(w, errBadRequest)
			return
		}
		result, err := handle(r, id)
		if err != nil {
			fail(w, err)
			return
		}
		respond(w, http.StatusOK, result)
	}
}

func decode(r *http.Request, value any) error {
	if err := json.NewDecoder(r.Body).Decode(value); err != nil {
		return errBadRequest
	}
	return nil
}

func respond(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(value)
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, errBadRequest):
		status = http.StatusBadRequest
	case errors.Is(err, service.ErrDenied):
		status = http.StatusUnauthorized
	case errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, cache.ErrLeased):
		status = http.StatusConflict
	case !errors.Is(err, context.Canceled):
		slog.Error("a request failed", "error", err)
	}
	respond(w, status, object{"error": http.StatusText(status)})
}
