// Package model holds the types that the layers pass to each other.
package model

import (
	"errors"
	"time"
)

// These errors become client errors in the web layer.
var (
	ErrNotFound     = errors.New("not found")
	ErrInvalid      = errors.New("invalid request")
	ErrUnauthorized = errors.New("unauthorized")
)

// Station is a site with several connectors.
type Station struct {
	ID         int64       `json:"id"`
	Name       string      `json:"name"`
	DistrictID int64       `json:"district_id"`
	TariffID   int64       `json:"tariff_id"`
	Connectors []Connector `json:"connectors,omitempty" db:"-"`
}

// Connector is one socket at a station.
type Connector struct {
	StationID int64  `json:"-"`
	Plug      string `json:"plug"`
	Kilowatts int    `json:"kw"`
}

// StationPage is what a driver sees after choosing a station.
type StationPage struct {
	Station Station  `json:"station"`
	Tariff  Tariff   `json:"tariff"`
	Reviews []Review `json:"reviews"`
}

// Review is a driver's opinion of a station.
type Review struct {
	Author  string `json:"author"`
	Stars   int    `json:"stars"`
	Comment string `json:"comment"`
}

// Vehicle is a car that is registered to a driver.
type Vehicle struct {
	ID       int64  `json:"id"`
	DriverID int64  `json:"driver_id"`
	Plate    string `json:"plate"`
}

// Charge is one completed visit to a station.
type Charge struct {
	ID        int64     `json:"id"`
	DriverID  int64     `json:"driver_id"`
	StationID int64     `json:"station_id"`
	WattHours int64     `json:"watt_hours"`
	Signature string    `json:"signature"`
	StartedAt time.Time `json:"started_at"`
}

// Reservation holds a bay for a driver who is on the way.
type Reservation struct {
	ID        int64  `json:"id"`
	DriverID  int64  `json:"driver_id"`
	StationID int64  `json:"station_id"`
	Code      string `json:"code"`
}

// Usage is the energy that the whole network has delivered.
type Usage struct {
	Charges   int64 `json:"charges"`
	WattHours int64 `json:"watt_hours"`
}

// Tariff is the price of energy at a station.
type Tariff struct {
	Name  string `json:"name" db:"name"`
	Cents int    `json:"cents_per_kwh" db:"cents_per_kwh"`
}

// Card is an RFID card that starts a charge.
type Card struct {
	Number   string `json:"number" db:"card_number"`
	DriverID int64  `json:"driver_id" db:"driver_id"`
	Blocked  bool   `json:"blocked" db:"blocked"`
}

// Invoice is a bill sent to a driver.
type Invoice struct {
	ID       int64     `json:"id" db:"id"`
	DriverID int64     `json:"driver_id" db:"driver_id"`
	Cents    int64     `json:"cents" db:"total_cents"`
	IssuedAt time.Time `json:"issued_at" db:"issued_at"`
}

// Wallet is a driver's prepaid balance.
type Wallet struct {
	DriverID int64 `json:"driver_id" db:"driver_id"`
	Cents    int64 `json:"cents" db:"balance_cents"`
}

// Offer is a discount at a shop or cafe near a station.
type Offer struct {
	ID    int64  `json:"id" db:"id"`
	Title string `json:"title" db:"title"`
}

// Standing is one place in the table of carbon saved.
type Standing struct {
	Driver string  `json:"driver"`
	Kilos  float64 `json:"kilos"`
}
