package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/voltway/internal/model"
)

func health(c echo.Context) error {
	return c.NoContent(http.StatusOK)
}

func (a *API) login(c echo.Context) error {
	var body struct {
		Email string `json:"email"`
	}
	if err := c.Bind(&body); err != nil {
		return fail(c, model.ErrInvalid)
	}
	token, err := a.Accounts.Login(c.Request().Context(), body.Email)
	return respond(c, echo.Map{"token": token}, err)
}

func (a *API) station(c echo.Context) error {
	id, err := pathID(c)
	if err != nil {
		return fail(c, err)
	}
	page, err := a.Network.Station(c.Request().Context(), id)
	return respond(c, page, err)
}

func (a *API) district(c echo.Context) error {
	id, err := pathID(c)
	if err != nil {
		return fail(c, err)
	}
	stations, err := a.Network.District(c.Request().Context(), id)
	return respond(c, stations, err)
}

func (a *API) availability(c echo.Context) error {
	id, err := pathID(c)
	if err != nil {
		return fail(c, err)
	}
	bays, err := a.Network.Availability(c.Request().Context(), id)
	return respond(c, bays, err)
}

func (a *API) vehicle(c echo.Context) error {
	vehicle, err := a.Accounts.Vehicle(c.Request().Context(), c.Param("plate"))
	return respond(c, vehicle, err)
}

func (a *API) alerts(c echo.Context) error {
	alerts, err := a.Accounts.Alerts(c.Request().Context(), currentDriver(c))
	return respond(c, alerts, err)
}

func (a *API) leaders(c echo.Context) error {
	leaders, err := a.Accounts.Leaders(c.Request().Context())
	return respond(c, leaders, err)
}

func (a *API) usage(c echo.Context) error {
	usage, err := a.Charging.Usage(c.Request().Context())
	return respond(c, usage, err)
}

func (a *API) history(c echo.Context) error {
	charges, err := a.Charging.History(c.Request().Context(), currentDriver(c))
	return respond(c, charges, err)
}

func (a *API) recordCharge(c echo.Context) error {
	var body struct {
		StationID int64 `json:"station_id"`
		WattHours int64 `json:"watt_hours"`
	}
	if err := c.Bind(&body); err != nil {
		return fail(c, model.ErrInvalid)
	}
	charge := model.Charge{DriverID: currentDriver(c), StationID: body.StationID, WattHours: body.WattHours}
	charge, err := a.Charging.Record(c.Request().Context(), charge)
	return respond(c, charge, err)
}

func (a *API) reserve(c echo.Context) error {
	var body struct {
		StationID int64 `json:"station_id"`
	}
	if err := c.Bind(&body); err != nil {
		return fail(c, model.ErrInvalid)
	}
	reservation, err := a.Charging.Reserve(c.Request().Context(), currentDriver(c), body.StationID)
	return respond(c, reservation, err)
}

func (a *API) authorizeCard(c echo.Context) error {
	number, err := pathID(c)
	if err != nil {
		return fail(c, err)
	}
	allowed, err := a.Payments.CardMayCharge(c.Request().Context(), number)
	return respond(c, echo.Map{"allowed": allowed}, err)
}

func (a *API) topUp(c echo.Context) error {
	driverID, err := pathID(c)
	if err != nil {
		return fail(c, err)
	}
	var body struct {
		Cents int64 `json:"cents"`
	}
	if err := c.Bind(&body); err != nil {
		return fail(c, model.ErrInvalid)
	}
	wallet, err := a.Payments.TopUp(c.Request().Context(), driverID, body.Cents)
	return respond(c, wallet, err)
}

func (a *API) latestInvoices(c echo.Context) error {
	invoices, err := a.Payments.LatestInvoices(c.Request().Context())
	return respond(c, invoices, err)
}

func (a *API) offer(c echo.Context) error {
	offer, err := a.Payments.Offer(c.Request().Context())
	return respond(c, offer, err)
}
