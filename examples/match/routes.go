package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/scoring"
	"github.com/brunt-dev/brunt/examples/match/store"
	"github.com/brunt-dev/brunt/examples/recipes/ginlimit"
	"github.com/brunt-dev/brunt/kit/limiter"
)

// maxWork is how long a request may wait for the database, the cache and the scorer together.
const maxWork = 5 * time.Second

// In an overload a journey is refused at its start, and not after most of its work is done.
var priorities = map[string]limiter.Priority{
	"/v1/matches": limiter.Low, "/v1/me/visitors": limiter.Low, "/v1/messages/:id": limiter.Critical, "/v1/sessions": limiter.Critical,
}

func init() { gin.SetMode(gin.ReleaseMode) }

func (a *app) routes() http.Handler {
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.Use(gin.Recovery())
	engine.NoRoute(func(c *gin.Context) { c.JSON(http.StatusNotFound, gin.H{"error": "there is no such path"}) })
	engine.NoMethod(func(c *gin.Context) {
		c.JSON(http.StatusMethodNotAllowed, gin.H{"error": "the path does not take that method"})
	})
	engine.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	engine.GET("/v1/ws", gin.WrapH(a.hub))
	v1 := engine.Group("/v1")
	if a.limiter != nil {
		v1.Use(ginlimit.Limit(a.limiter, priorities))
	}
	v1.POST("/profiles", open(a.signUp))
	v1.POST("/sessions", open(a.signIn))
	v1.GET("/me", a.private(a.getMe))
	v1.PUT("/me", a.private(a.putMe))
	v1.GET("/me/visitors", a.private(a.getVisitors))
	v1.POST("/me/photos", a.private(a.postPhoto))
	v1.DELETE("/me/photos/:id", a.private(a.deletePhoto))
	v1.GET("/photos/:id", a.private(a.getPhoto))
	v1.GET("/profiles/:id", a.private(a.getProfile))
	v1.GET("/matches", a.private(a.getMatches))
	v1.PUT("/likes/:id", a.private(a.putLike))
	v1.DELETE("/likes/:id", a.private(a.deleteLike))
	v1.GET("/mutuals", a.private(a.getMutuals))
	v1.GET("/messages/:id", a.private(a.getMessages))
	v1.POST("/messages/:id", a.private(a.postMessage))
	return engine
}

// open adapts a handler that writes its own response unless it fails. Its ctx is not Gin's, which is reused once it
// returns.
func open(handle func(ctx context.Context, c *gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), maxWork)
		defer cancel()
		if err := handle(ctx, c); err != nil {
			refusal := refusalOf(ctx, err)
			if refusal.Status == http.StatusUnauthorized {
				c.Header("WWW-Authenticate", "Bearer")
			}
			c.JSON(refusal.Status, gin.H{"error": refusal.Reason})
		}
	}
}

func (a *app) private(handle func(ctx context.Context, c *gin.Context, me user) error) gin.HandlerFunc {
	return open(func(ctx context.Context, c *gin.Context) error {
		me, err := a.sessions.read(service.Bearer(c.GetHeader("Authorization")))
		if err != nil {
			return err
		}
		return handle(ctx, c, me)
	})
}

var statuses = map[error]int{
	store.ErrNone:      http.StatusNotFound,
	store.ErrFull:      http.StatusConflict,
	store.ErrStrangers: http.StatusForbidden,
}

// refusalOf is what a client is told of an error. Any detail of our own trouble goes to the log alone.
func refusalOf(ctx context.Context, err error) service.Refusal {
	if refusal, ok := errors.AsType[service.Refusal](err); ok {
		return refusal
	}
	for known, status := range statuses {
		if errors.Is(err, known) {
			return service.Refusal{Status: status, Reason: known.Error()}
		}
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		log.Print(err)
	}
	if errors.Is(err, scoring.ErrUnavailable) {
		return service.Refusal{Status: http.StatusBadGateway, Reason: scoring.ErrUnavailable.Error()}
	}
	return service.Refusal{Status: http.StatusServiceUnavailable, Reason: "the database gave no answer"}
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, service.Invalid("an id is a whole number")
	}
	return id, nil
}
