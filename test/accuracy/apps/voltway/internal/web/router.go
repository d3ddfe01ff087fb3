// Package web is the HTTP layer.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"example.com/voltway/internal/model"
	"example.com/voltway/internal/service"
)

const driverKey = "driver"

// API holds the services that the handlers call.
type API struct {
	Accounts *service.Accounts
	Network  *service.Network
	Charging *service.Charging
	Payments *service.Payments
}

// Router returns the handler for every route.
func (a *API) Router() http.Handler {
	router := echo.New()
	router.Use(middleware.Recover())
	router.Use(middleware.RequestID())
	router.Use(middleware.BodyLimit("64K"))
	router.GET("/healthz", health)
	router.POST("/login", a.login)

	private := router.Group("/v1", a.requireDriver)
	private.GET("/stations/:id", a.station)
	private.GET("/districts/:id/stations", a.district)
	private.GET("/corridors/:id/availability", a.availability)
	private.GET("/vehicles/:plate", a.vehicle)
	private.GET("/alerts", a.alerts)
	private.GET("/leaders", a.leaders)
	private.GET("/usage", a.usage)
	private.GET("/charges", a.history)
	private.POST("/charges", a.recordCharge)
	private.POST("/reservations", a.reserve)
	private.GET("/cards/:id/authorization", a.authorizeCard)
	private.POST("/wallets/:id/top-ups", a.topUp)
	private.GET("/invoices/latest", a.latestInvoices)
	private.GET("/offer", a.offer)
	return router
}

// requireDriver rejects a request that has no valid bearer token.
func (a *API) requireDriver(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		token, found := strings.CutPrefix(c.Request().Header.Get("Authorization"), "Bearer ")
		if !found {
			return fail(c, model.ErrUnauthorized)
		}
		driverID, err := a.Accounts.Authenticate(c.Request().Context(), token)
		if err != nil {
			return fail(c, err)
		}
		c.Set(driverKey, driverID)
		return next(c)
	}
}

func currentDriver(c echo.Context) int64 {
	return c.Get(driverKey).(int64)
}

func pathID(c echo.Context) (int64, error) {
	id, err := strconv.ParseInt(c.Param("id"), 10, 64)
	if err != nil || id < 1 {
		return 0, model.ErrInvalid
	}
	return id, nil
}

// respond writes the value, or the error if there is one.
func respond(c echo.Context, value any, err error) error {
	if err != nil {
		return fail(c, err)
	}
	return c.JSON(http.StatusOK, value)
}

func fail(c echo.Context, err error) error {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, model.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, model.ErrUnauthorized):
		status = http.StatusUnauthorized
	case errors.Is(err, model.ErrNotFound):
		status = http.StatusNotFound
	case !errors.Is(err, context.Canceled):
		slog.Error("request failed", "route", c.Path(), "error", err)
	}
	return c.JSON(status, echo.Map{"error": http.StatusText(status)})
}
