package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts without a zone database

	"accuracy.example/rentals/internal/faults"
	"accuracy.example/rentals/internal/store"
)

const (
	calendarDays = 365
	checkInHour  = 15
	checkOutHour = 11
)

// Day is one night of a listing's calendar. Its times are Unix seconds.
type Day struct {
	Date     string `json:"date"`
	Free     bool   `json:"free"`
	Cents    int64  `json:"cents"`
	CheckIn  int64  `json:"check_in"`
	CheckOut int64  `json:"check_out"`
}

// Calendar holds the days that changed since a sync token, and the token to send next.
type Calendar struct {
	SyncToken string `json:"sync_token"`
	Days      []Day  `json:"days"`
}

// Calendar returns a year of nights, less those unchanged since syncToken was issued.
func (s *Service) Calendar(ctx context.Context, id int64, from time.Time, syncToken string) (Calendar, error) {
	days, err := s.year(ctx, id, from)
	if err != nil {
		return Calendar{}, err
	}
	previous := s.snapshots.get(syncToken)
	changed := make([]Day, 0, len(days))
	for i, day := range days {
		if previous == nil || previous[i] != day {
			changed = append(changed, day)
		}
	}
	return Calendar{SyncToken: s.snapshots.add(days), Days: changed}, nil
}

func (s *Service) year(ctx context.Context, id int64, from time.Time) ([]Day, error) {
	listing, err := s.listings.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	stays, err := s.bookings.Overlapping(ctx, id, from, from.AddDate(0, 0, calendarDays))
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(listing.Zone)
	if err != nil {
		return nil, err
	}
	days := make([]Day, calendarDays) // want keep-snapshots
	for i := range days {
		date, next := from.AddDate(0, 0, i), from.AddDate(0, 0, i+1)
		covers := func(b store.Booking) bool { return !date.Before(b.CheckIn) && date.Before(b.CheckOut) }
		day := &days[i]
		day.Date = date.Format(time.DateOnly)
		day.Free = !slices.ContainsFunc(stays, covers)
		day.Cents = nightlyCents(listing, date)
		if s.faults.ZonePerDay {
			day.CheckIn = localHour(listing, date, checkInHour)   // want zone-per-day
			day.CheckOut = localHour(listing, next, checkOutHour) // want zone-per-day
		} else {
			day.CheckIn = hourIn(zone, date, checkInHour)
			day.CheckOut = hourIn(zone, next, checkOutHour)
		}
	}
	return days, nil
}

// localHour returns the moment at which the listing's clocks show hour on date.
func localHour(listing store.Listing, date time.Time, hour int) int64 {
	zone, err := time.LoadLocation(listing.Zone) // want zone-per-day
	if err != nil {
		zone = time.UTC
	}
	return hourIn(zone, date, hour)
}

func hourIn(zone *time.Location, date time.Time, hour int) int64 {
	year, month, day := date.Date()
	return time.Date(year, month, day, hour, 0, 0, 0, zone).Unix()
}

// Feed returns a year of nights and rates as iCalendar, for channel managers.
func (s *Service) Feed(ctx context.Context, id int64, from time.Time) (string, error) {
	days, err := s.year(ctx, id, from)
	if err != nil {
		return "", err
	}
	lines := []string{"BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Rentals//Rates//EN"}
	stamp := "DTSTAMP:" + time.Now().UTC().Format("20060102T150405Z")
	for _, day := range days {
		date := strings.ReplaceAll(day.Date, "-", "")
		summary := "SUMMARY:Booked"
		if day.Free {
			summary = fmt.Sprintf("SUMMARY:Free at EUR %d", day.Cents/100)
		}
		uid := fmt.Sprintf("UID:%d-%s@rentals.example", id, date)
		lines = append(lines, "BEGIN:VEVENT", uid, stamp, "DTSTART;VALUE=DATE:"+date, summary, "END:VEVENT")
	}
	lines = append(lines, "END:VCALENDAR")
	if s.faults.FeedConcat {
		feed := ""
		for _, line := range lines {
			feed += line + "\r\n" // want feed-concat
		}
		return feed, nil
	}
	return strings.Join(lines, "\r\n") + "\r\n", nil
}

// snapshots remembers the calendar that went with each sync token.
type snapshots struct {
	faults faults.Set

	mu      sync.Mutex
	byToken map[string][]Day
	ring    []string // the latest tokens; the oldest is at next
	next    int
}

func newSnapshots(f faults.Set) *snapshots {
	size := 64
	if f.MoreSnapshots {
		size = 200
	}
	return &snapshots{faults: f, byToken: map[string][]Day{}, ring: make([]string, size)}
}

func (s *snapshots) get(token string) []Day {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byToken[token]
}

func (s *snapshots) add(days []Day) string {
	token := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults.KeepSnapshots {
		s.byToken[token] = days // want keep-snapshots
		return token
	}
	delete(s.byToken, s.ring[s.next])
	s.byToken[token] = days
	s.ring[s.next] = token
	s.next = (s.next + 1) % len(s.ring)
	return token
}
