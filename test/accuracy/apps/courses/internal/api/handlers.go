// Package api serves the platform over HTTP.
package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"accuracy.example/courses/internal/service"
	"accuracy.example/courses/internal/store"
)

// Handlers connects the routes to the services.
type Handlers struct {
	Accounts *service.Accounts
	Catalog  *service.Catalog
	Billing  *service.Billing
	Learning *service.Learning
	Forum    *service.Forum
	Board    *service.Leaderboard
}

func (h *Handlers) Router() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.Heartbeat("/healthz"), observe, middleware.Recoverer, middleware.RequestSize(1<<20))
	router.Handle("/metrics", promhttp.Handler())
	router.Post("/login", endpoint(h.login))
	router.Get("/certificates/{code}", endpoint(h.certificate))

	private := router.With(h.authenticate)
	private.Get("/courses/{id}", endpoint(h.course))
	private.Get("/courses/{id}/syllabus", endpoint(h.syllabus))
	private.Get("/courses/{id}/reviews", endpoint(h.reviews))
	private.Get("/courses/{id}/stats", endpoint(h.stats))
	private.Get("/courses/{id}/price", endpoint(h.price))
	private.Get("/lessons/{id}/playback", endpoint(h.playback))
	private.Get("/lessons/{id}/captions", endpoint(h.captions))
	private.Get("/suggestions", endpoint(h.suggestions))
	private.Get("/leaderboard", endpoint(h.leaderboard))

	replays := &replays{bodies: map[string][]byte{}}
	writes := private.With(replays.middleware)
	writes.Post("/courses/{id}/enrollments", endpoint(h.enroll))
	writes.Put("/lessons/{id}/progress", endpoint(h.progress))
	writes.Post("/lessons/{id}/comments", endpoint(h.comment))
	writes.Post("/quizzes/{id}/attempts", endpoint(h.attempt))
	return router
}

func (h *Handlers) login(r *http.Request, _ int64) (any, error) {
	var form struct {
		Learner  int64
		Password string
	}
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	token, err := h.Accounts.Login(r.Context(), form.Learner, form.Password)
	return object{"token": token}, err
}

func (h *Handlers) certificate(r *http.Request, _ int64) (any, error) {
	return h.Catalog.Verify(r.Context(), chi.URLParam(r, "code"))
}

func (h *Handlers) course(r *http.Request, id int64) (any, error) {
	return h.Catalog.View(r.Context(), learner(r), id)
}

func (h *Handlers) syllabus(r *http.Request, id int64) (any, error) {
	return h.Catalog.Syllabus(r.Context(), learner(r), id)
}

func (h *Handlers) reviews(r *http.Request, id int64) (any, error) {
	return h.Catalog.Reviews(r.Context(), id)
}

func (h *Handlers) stats(r *http.Request, id int64) (any, error) {
	return h.Catalog.Stats(r.Context(), id)
}

func (h *Handlers) price(r *http.Request, id int64) (any, error) {
	cents, err := h.Billing.Price(r.Context(), id, r.URL.Query().Get("postcode"))
	return object{"cents": cents}, err
}

func (h *Handlers) playback(r *http.Request, id int64) (any, error) {
	ready, err := h.Learning.Play(r.Context(), learner(r), id)
	return object{"ready": ready}, err
}

func (h *Handlers) captions(r *http.Request, id int64) (any, error) {
	cues, err := h.Learning.Captions(r.Context(), id)
	return object{"cues": cues}, err
}

func (h *Handlers) suggestions(r *http.Request, _ int64) (any, error) {
	return h.Catalog.Suggest(r.URL.Query().Get("q")), nil
}

func (h *Handlers) leaderboard(*http.Request, int64) (any, error) {
	return h.Board.Top(), nil
}

func (h *Handlers) enroll(r *http.Request, id int64) (any, error) {
	return h.Billing.Enroll(r.Context(), learner(r), id)
}

func (h *Handlers) progress(r *http.Request, id int64) (any, error) {
	var form struct{ Seconds int }
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	position := store.Position{UserID: learner(r), LessonID: id, Seconds: form.Seconds}
	return position, h.Learning.SaveProgress(r.Context(), position)
}

func (h *Handlers) comment(r *http.Request, id int64) (any, error) {
	var form struct{ Body string }
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	comment := &store.Comment{LessonID: id, UserID: learner(r), Body: form.Body}
	return comment, h.Forum.Post(r.Context(), comment)
}

func (h *Handlers) attempt(r *http.Request, id int64) (any, error) {
	var form struct{ Answers []int64 }
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	points, err := h.Learning.Grade(r.Context(), learner(r), id, form.Answers)
	return object{"points": points}, err
}
