// Package api holds the routes and their handlers.
package api

import (
	"errors"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/labstack/echo/v4"

	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/middleware"
	"accuracy.example/tracker/internal/service"
)

// Server holds what the handlers need.
type Server struct {
	Queries  *db.Queries
	Sessions *service.Sessions
	Issues   *service.Issues
	Projects *service.Projects
	Editor   *service.Editor
	Trending *service.Trending
}

// Router returns the application's handler.
func (s *Server) Router(logger *slog.Logger, metrics http.Handler) http.Handler {
	e := echo.New()
	e.HTTPErrorHandler = respondError
	e.Use(middleware.Metrics, middleware.AccessLog(logger), middleware.Recover, middleware.CORS(allowedOrigins()))
	e.GET("/metrics", echo.WrapHandler(metrics))
	e.GET("/healthz", func(c echo.Context) error {
		return c.NoContent(http.StatusOK)
	})
	e.POST("/login", s.login)

	api := e.Group("/api", middleware.Auth(s.Sessions))
	api.GET("/projects/:id", withID(s.getProject))
	api.GET("/projects/:id/issues", withID(s.listIssues))
	api.GET("/projects/:id/board", withID(s.getBoard))
	api.GET("/projects/:id/commits", withID(s.listCommits))
	api.GET("/projects/:id/export", withID(s.exportIssues))
	api.GET("/issues/:id", withID(s.getIssue))
	api.GET("/issues/:id/links", withID(s.listLinks))
	api.POST("/issues/:id/transitions", withID(s.createTransition))
	api.POST("/issues/:id/comments", withID(s.createComment))
	api.POST("/issues/:id/votes", withID(s.createVote))
	api.GET("/archive/:id", withID(s.getArchived))
	api.GET("/articles/:id", withID(s.getArticle))
	api.GET("/trending", s.listTrending)
	api.POST("/preview", s.preview)
	api.GET("/unfurl", s.unfurl)
	return e
}

func allowedOrigins() []string {
	var origins []string
	for _, region := range []string{"us", "ca", "br", "jp", "au", "in", "uk", "eu"} {
		for _, product := range []string{"desk", "wiki", "tracker"} {
			origins = append(origins, "https://*."+region+"."+product+".example")
		}
	}
	return origins
}

// withID parses the id in the path for a handler.
func withID(handler func(echo.Context, int64) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := strconv.ParseInt(c.Param("id"), 10, 64)
		if err != nil || id < 1 {
			return echo.NewHTTPError(http.StatusBadRequest, "the id must be a positive number")
		}
		return handler(c, id)
	}
}

// respond sends value as JSON, unless there is an error.
func respond(c echo.Context, value any, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, echo.Map{"data": value})
}

func respondError(err error, c echo.Context) {
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = echo.ErrNotFound
	case errors.Is(err, service.ErrDenied):
		err = echo.ErrForbidden
	}
	c.Echo().DefaultHTTPErrorHandler(err, c)
}
