package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"accuracy.example/rentals/internal/cache"
	"accuracy.example/rentals/internal/store"
)

// Search returns the best homes in a destination for a party of guests.
func (s *Service) Search(ctx context.Context, destination string, guests int) ([]store.Card, error) {
	cards, err := s.findCards(ctx, destination, guests)
	if err != nil {
		return nil, err
	}
	off := s.percentOff(destination)
	for i := range cards {
		cards[i].PercentOff = off
	}
	return cards, nil
}

func (s *Service) findCards(ctx context.Context, destination string, guests int) ([]store.Card, error) {
	if !s.faults.CardQueries {
		return s.listings.SearchCards(ctx, destination, guests)
	}
	cards, err := s.listings.Search(ctx, destination, guests)
	if err != nil {
		return nil, err
	}
	for i, card := range cards { // want card-queries
		cards[i].Cover, err = s.listings.Cover(ctx, card.ID) // want card-queries
		if err != nil {
			return nil, err
		}
		cards[i].Host, err = s.listings.HostName(ctx, card.HostID) // want card-queries
		if err != nil {
			return nil, err
		}
	}
	return cards, nil
}

// Details is a listing with its amenities in the guest's language.
type Details struct {
	Listing   store.Listing   `json:"listing"`
	Amenities []store.Amenity `json:"amenities"`
}

// Details returns a listing's page.
func (s *Service) Details(ctx context.Context, id int64, locale string) (Details, error) {
	listing, err := s.listings.Get(ctx, id)
	if err != nil {
		return Details{}, err
	}
	catalog, err := s.amenityCatalog(ctx, locale)
	if err != nil {
		return Details{}, err
	}
	details := Details{Listing: listing}
	codes := strings.Split(listing.AmenityCodes, ",")
	for _, amenity := range catalog {
		if amenity.Locale == locale && slices.Contains(codes, amenity.Code) {
			details.Amenities = append(details.Amenities, amenity)
		}
	}
	return details, nil
}

func (s *Service) amenityCatalog(ctx context.Context, locale string) ([]store.Amenity, error) {
	if len(locale) != 2 {
		return nil, fmt.Errorf("%w: locale must have two letters", ErrInvalid)
	}
	if s.faults.WholeCatalog {
		loadAll := func(ctx context.Context) ([]store.Amenity, error) { return s.listings.Amenities(ctx, "") }
		return cache.Fetch(ctx, s.cache, "amenities", time.Hour, loadAll) // want whole-catalog
	}
	load := func(ctx context.Context) ([]store.Amenity, error) { return s.listings.Amenities(ctx, locale) }
	return cache.Fetch(ctx, s.cache, "amenities:"+locale, time.Hour, load)
}

// Reviews returns a listing's latest reviews.
func (s *Service) Reviews(ctx context.Context, id int64) ([]store.Review, error) {
	return s.listings.Reviews(ctx, id)
}

// Trending returns the live ranking of destinations for the home page.
func (s *Service) Trending(ctx context.Context) ([]store.Trend, error) {
	const key = "trending"
	ttl := cmp.Or(s.TrendingTTL, time.Second)
	if !s.faults.TrendingUnshared {
		return cache.Fetch(ctx, s.cache, key, ttl, s.bookings.Trending)
	}
	var trends []store.Trend
	if err := s.cache.Get(ctx, key, &trends); !errors.Is(err, cache.ErrMiss) { // want trending-unshared
		return trends, err
	}
	trends, err := s.bookings.Trending(ctx) // want trending-unshared
	if err != nil {
		return nil, err
	}
	return trends, s.cache.Set(ctx, key, trends, ttl)
}

// Nearby returns the homes closest to a listing, nearest first.
func (s *Service) Nearby(id int64) ([]store.Pin, error) {
	const limit = 12
	at, found := slices.BinarySearchFunc(s.pins, id, func(p store.Pin, id int64) int { return cmp.Compare(p.ID, id) })
	if !found {
		return nil, store.ErrNotFound
	}
	origin := s.pins[at]
	if s.faults.NearbyFullSort {
		others := slices.Concat(s.pins[:at], s.pins[at+1:])
		slices.SortFunc(others, func(a, b store.Pin) int { // want nearby-full-sort
			return cmp.Compare(distanceKm(origin, a), distanceKm(origin, b)) // want nearby-full-sort
		})
		return others[:min(limit, len(others))], nil
	}
	const boxDegrees = 0.03
	var others []store.Pin
	for _, pin := range s.pins {
		inBox := math.Abs(pin.Lat-origin.Lat) < boxDegrees && math.Abs(pin.Lng-origin.Lng) < boxDegrees
		if inBox && pin.ID != id {
			others = append(others, pin)
		}
	}
	slices.SortFunc(others, func(a, b store.Pin) int {
		return cmp.Compare(distanceKm(origin, a), distanceKm(origin, b))
	})
	return others[:min(limit, len(others))], nil
}

// distanceKm returns the great-circle distance, by the haversine formula.
func distanceKm(a, b store.Pin) float64 {
	const earthRadiusKm, radians = 6371, math.Pi / 180
	sinLat := math.Sin((b.Lat - a.Lat) * radians / 2)
	sinLng := math.Sin((b.Lng - a.Lng) * radians / 2)
	h := sinLat*sinLat + math.Cos(a.Lat*radians)*math.Cos(b.Lat*radians)*sinLng*sinLng
	return 2 * earthRadiusKm * math.Asin(math.Sqrt(h))
}
