package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"accuracy.example/rentals/internal/store"
)

const maxNights = 28

// Stay is what a guest asks to book.
type Stay struct {
	ListingID int64
	CheckIn   time.Time
	Nights    int
}

// Quote is the price of a stay.
type Quote struct {
	RentCents     int64 `json:"rent_cents"`
	DiscountCents int64 `json:"discount_cents"`
	TaxCents      int64 `json:"tax_cents"`
	TotalCents    int64 `json:"total_cents"`
}

// nightlyCents returns the price of one night. Fridays and Saturdays cost a fifth more.
func nightlyCents(listing store.Listing, date time.Time) int64 {
	if day := date.Weekday(); day == time.Friday || day == time.Saturday {
		return listing.NightlyCents * 6 / 5
	}
	return listing.NightlyCents
}

// Quote prices a stay.
func (s *Service) Quote(ctx context.Context, stay Stay) (Quote, error) {
	if stay.Nights < 1 || stay.Nights > maxNights {
		return Quote{}, fmt.Errorf("%w: nights must be from 1 to %d", ErrInvalid, maxNights)
	}
	listing, err := s.listings.Get(ctx, stay.ListingID)
	if err != nil {
		return Quote{}, err
	}
	var rent int64
	for night := range stay.Nights {
		rent += nightlyCents(listing, stay.CheckIn.AddDate(0, 0, night))
	}
	discount := rent * s.percentOff(listing.Destination) / 100
	tax, err := s.partners.TouristTax(ctx, listing.Destination, rent-discount)
	if err != nil {
		return Quote{}, err
	}
	total := rent - discount + tax.Cents
	return Quote{RentCents: rent, DiscountCents: discount, TaxCents: tax.Cents, TotalCents: total}, nil
}

// Book reserves a stay and takes the payment. A checkout cannot be submitted twice at once.
func (s *Service) Book(ctx context.Context, guest int64, checkoutID string, stay Stay) (store.Booking, error) {
	release, err := s.cache.Lease(ctx, fmt.Sprintf("checkout:%d:%s", guest, checkoutID))
	if err != nil {
		return store.Booking{}, err
	}
	defer release()
	quote, err := s.Quote(ctx, stay)
	if err != nil {
		return store.Booking{}, err
	}
	booking := store.Booking{
		Reference:  rand.Text()[:12],
		ListingID:  stay.ListingID,
		GuestID:    guest,
		CheckIn:    stay.CheckIn,
		CheckOut:   stay.CheckIn.AddDate(0, 0, stay.Nights),
		TotalCents: quote.TotalCents,
	}
	if err := s.reserveAndPay(ctx, booking); err != nil {
		return store.Booking{}, err
	}
	booking.Status = "confirmed"
	return booking, s.queueMail(ctx, "booking-confirmed", booking.Reference)
}

func (s *Service) reserveAndPay(ctx context.Context, b store.Booking) error {
	if s.faults.ChargeInTx {
		return store.InTx(ctx, s.db, func(tx store.Querier) error { // want charge-in-tx
			bookings := store.Bookings{DB: tx}
			if err := bookings.Reserve(ctx, b); err != nil {
				return err
			}
			if err := s.partners.Charge(ctx, b.Reference, b.TotalCents); err != nil { // want charge-in-tx
				return err
			}
			return bookings.Confirm(ctx, b.Reference)
		})
	}
	err := store.InTx(ctx, s.db, func(tx store.Querier) error { return store.Bookings{DB: tx}.Reserve(ctx, b) })
	if err != nil {
		return err
	}
	// If the payment fails, the booking stays pending until the expiry job frees its dates.
	if err := s.partners.Charge(ctx, b.Reference, b.TotalCents); err != nil {
		return err
	}
	return s.bookings.Confirm(ctx, b.Reference)
}

// Trips returns a guest's latest bookings.
func (s *Service) Trips(ctx context.Context, guest int64) ([]store.Booking, error) {
	return s.bookings.OfGuest(ctx, guest)
}

// Booking returns one of the guest's bookings. Guests type references, so letter case is ignored.
func (s *Service) Booking(ctx context.Context, guest int64, reference string) (b store.Booking, err error) {
	if s.faults.ReferenceCase {
		b, err = s.bookings.ByReferenceFold(ctx, reference) // want reference-case
	} else {
		b, err = s.bookings.ByReference(ctx, strings.ToUpper(reference))
	}
	if err == nil && b.GuestID != guest {
		return store.Booking{}, store.ErrNotFound
	}
	return b, err
}

// MessageHost sends a message to the host of a booking, and returns the message's id.
func (s *Service) MessageHost(ctx context.Context, guest int64, reference, body string) (int64, error) {
	if strings.TrimSpace(body) == "" {
		return 0, fmt.Errorf("%w: the message is empty", ErrInvalid)
	}
	booking, err := s.Booking(ctx, guest, reference)
	if err != nil {
		return 0, err
	}
	id, err := s.bookings.AddMessage(ctx, booking.ID, body)
	if err != nil {
		return 0, err
	}
	return id, s.queueMail(ctx, "new-message", booking.Reference)
}
