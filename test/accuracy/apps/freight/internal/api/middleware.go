package api

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strings"

	"accuracy.example/freight/internal/store"
)

var errBadRequest = errors.New("bad request")

type customerKey struct{}

func customer(r *http.Request) int {
	return r.Context().Value(customerKey{}).(int)
}

func (h *handlers) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		id, err := h.carrier.Live.Session(r.Context(), token)
		switch {
		case store.IsNotFound(err):
			http.Error(w, "log in first", http.StatusUnauthorized)
		case err != nil:
			fail(w, r, err)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), customerKey{}, id)))
		}
	})
}

// respond adapts a function that returns a value to a handler that writes it as JSON.
func respond(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := handle(r)
		if err != nil {
			fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(value)
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.Is(err, errBadRequest):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case store.IsNotFound(err):
		http.NotFound(w, r)
	default:
		if r.Context().Err() == nil {
			log.Printf("%s %s: %v", r.Method, r.URL.Path, err)
		}
		http.Error(w, "internal error", http.StatusInternalServerError)
	}
}
