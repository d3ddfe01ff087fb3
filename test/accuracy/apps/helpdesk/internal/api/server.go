// Package api serves the helpdesk's JSON API.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/gorilla/mux"
	"go.uber.org/zap"

	"accuracy.example/helpdesk/internal/service"
	"accuracy.example/helpdesk/internal/store"
)

const maxBodyBytes = 1 << 20

// Server holds what the handlers need.
type Server struct {
	Log, Audit  *zap.Logger
	Sessions    *service.Sessions
	Tickets     *service.Tickets
	Customers   *service.Customers
	Knowledge   *service.Knowledge
	Translator  *service.Translator
	Presence    *service.Presence
	Attachments *service.Attachments
}

// Handler returns the router. Path parameters that are ids have at most 18 digits, so they fit an int64.
func (s *Server) Handler() http.Handler {
	const id = "{id:[0-9]{1,18}}"
	root := mux.NewRouter()
	root.Use(requestID, s.logRequests, s.recoverPanics)
	root.Handle("/v1/sessions", s.json(s.login)).Methods("POST")

	v1 := root.PathPrefix("/v1").Subrouter()
	v1.Use(s.authenticate)
	v1.Handle("/queues/"+id, s.json(s.getQueue)).Methods("GET")
	v1.Handle("/queues/"+id+"/tickets", s.json(s.listInbox)).Methods("GET")
	v1.Handle("/queues/"+id+"/tickets", s.json(s.openTicket)).Methods("POST")
	v1.Handle("/tickets/"+id, s.auditAccess(s.json(s.getTicket))).Methods("GET")
	v1.Handle("/tickets/"+id+"/comments", s.json(s.reply)).Methods("POST")
	v1.Handle("/tickets/"+id+"/status", s.json(s.setStatus)).Methods("PUT")
	v1.Handle("/tickets/"+id+"/viewers", s.json(s.view)).Methods("POST")
	v1.Handle("/tickets/"+id+"/suggestions", s.json(s.suggest)).Methods("GET")
	v1.Handle("/tickets/"+id+"/macros/{macro:[0-9]{1,18}}", s.json(s.draft)).Methods("GET")
	v1.Handle("/tickets/"+id+"/translations/{language:[a-z]{2}}", s.json(s.translate)).Methods("GET")
	v1.Handle("/customers/"+id+"/account", s.auditAccess(s.json(s.getAccount))).Methods("GET")
	v1.Handle("/customers/"+id+"/tickets", s.auditAccess(s.json(s.listHistory))).Methods("GET")
	v1.Handle("/articles/"+id, s.json(s.getArticle)).Methods("GET")
	v1.Handle("/attachments/"+id, s.auditAccess(http.HandlerFunc(s.download))).Methods("GET")
	return root
}

// json adapts a handler that returns its response as a value.
func (s *Server) json(handle func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // This fails only if the client has gone.
	})
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.Is(err, store.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, service.ErrUnauthorized):
		http.Error(w, err.Error(), http.StatusUnauthorized)
	case errors.Is(err, service.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		if r.Context().Err() == nil {
			s.Log.Error("request failed", zap.String("id", w.Header().Get(requestIDHeader)), zap.Error(err))
		}
		http.Error(w, "internal error", http.StatusInternalServerError)
	}
}

// pathID returns a path parameter that the router has already checked.
func pathID(r *http.Request, name string) int64 {
	id, _ := strconv.ParseInt(mux.Vars(r)[name], 10, 64)
	return id
}

func decode(r *http.Request, out any) error {
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBodyBytes)).Decode(out); err != nil {
		return fmt.Errorf("%w: %w", service.ErrInvalid, err)
	}
	return nil
}
