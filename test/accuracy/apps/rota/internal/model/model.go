// Package model holds the types that the layers share.
package model

import (
	"errors"
	"time"
)

// These errors have their own HTTP statuses.
var (
	ErrNotFound     = errors.New("not found")
	ErrInvalid      = errors.New("invalid request")
	ErrUnauthorized = errors.New("not signed in")
)

// Staff is one employee.
type Staff struct {
	ID     int64  `json:"id"`
	WardID int64  `json:"ward_id"`
	Name   string `json:"name"`
	Grade  string `json:"grade"`
}

// Ward is a unit of a hospital.
type Ward struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// Shift is one spell of work.
type Shift struct {
	ID        int64     `json:"id"`
	StaffID   int64     `json:"staff_id"`
	StartsAt  time.Time `json:"starts_at"`
	Hours     int       `json:"hours"`
	StaffName string    `json:"staff_name,omitempty" db:"-"`
}

// Roster is a ward's latest shifts.
type Roster struct {
	Ward   Ward    `json:"ward"`
	Shifts []Shift `json:"shifts"`
}

// Workload ranks an employee's hours within a ward.
type Workload struct {
	StaffID int64 `json:"staff_id"`
	Hours   int64 `json:"hours"`
	Rank    int64 `json:"rank"`
}

// Notice is an announcement to all staff.
type Notice struct {
	ID       int64     `json:"id"`
	Title    string    `json:"title"`
	PostedAt time.Time `json:"posted_at"`
}

// Leave is a request for time off.
type Leave struct {
	ID      int64  `json:"id"`
	StaffID int64  `json:"staff_id"`
	Days    int    `json:"days"`
	Reason  string `json:"reason"`
}

// Punch is one use of a time clock.
type Punch struct {
	ID        int64     `json:"id" db:"id"`
	PayrollNo string    `json:"payroll_no" db:"payroll_no"`
	Kind      string    `json:"kind" db:"kind"`
	Seal      string    `json:"seal" db:"seal"`
	PunchedAt time.Time `json:"punched_at" db:"punched_at"`
}

// PayLine is one line of a payslip.
type PayLine struct {
	Period int    `json:"period" db:"period"`
	Code   string `json:"code" db:"code"`
	Pence  int64  `json:"pence" db:"pence"`
}

// Profile is what colleagues see of an employee.
type Profile struct {
	Staff  Staff    `json:"staff"`
	Skills []string `json:"skills"`
	Bleep  string   `json:"bleep"`
}
