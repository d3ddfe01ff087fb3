// Package middleware holds what every request passes through.
package middleware

import (
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/service"
)

var durations = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name: "http_request_duration_seconds",
	Help: "The time taken to answer a request.",
}, []string{"method", "route", "code"})

// Recover turns a panic into an error.
func Recover(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v", value)
			}
		}()
		return next(c)
	}
}

// Metrics records each request's duration.
func Metrics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		err := next(c)
		code := strconv.Itoa(c.Response().Status)
		durations.WithLabelValues(c.Request().Method, c.Path(), code).Observe(time.Since(start).Seconds())
		return err
	}
}

// AccessLog answers a request that failed, and logs every request.
func AccessLog(logger *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			start := time.Now()
			err := next(c)
			if err != nil {
				c.Error(err)
			}
			logger.Info("request", // want log-shipping
				"method", c.Request().Method, "path", c.Request().URL.Path,
				"status", c.Response().Status, "duration", time.Since(start), "error", err)
			return nil
		}
	}
}

// CORS allows the origins that match a pattern, in which * stands for one label of a host name.
func CORS(origins []string) echo.MiddlewareFunc {
	var patterns []string
	var compiled []*regexp.Regexp
	for _, origin := range origins {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(origin), `\*`, `[a-z0-9-]{1,20}`) + "$"
		patterns = append(patterns, pattern)
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			origin := c.Request().Header.Get(echo.HeaderOrigin)
			for i, pattern := range patterns {
				var allowed bool
				if faults.On("origin-patterns") {
					allowed, _ = regexp.MatchString(pattern, origin) // want origin-patterns
				} else {
					allowed = compiled[i].MatchString(origin)
				}
				if allowed {
					c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, origin)
					break
				}
			}
			return next(c)
		}
	}
}

// Auth refuses a request that has no session.
func Auth(sessions *service.Sessions) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			token := strings.TrimPrefix(c.Request().Header.Get(echo.HeaderAuthorization), "Bearer ")
			userID, err := sessions.UserID(c.Request().Context(), token)
			if err != nil {
				return err
			}
			if userID == 0 {
				return echo.NewHTTPError(http.StatusUnauthorized, "log in first")
			}
			c.Set("user", userID)
			return next(c)
		}
	}
}

// UserID returns the user whom Auth let in.
func UserID(c echo.Context) int64 {
	id, _ := c.Get("user").(int64)
	return id
}
