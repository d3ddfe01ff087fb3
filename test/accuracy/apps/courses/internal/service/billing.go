package service

import (
	"context"
	"sync"
	"time"

	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/partner"
	"accuracy.example/courses/internal/store"
)

const maxTaxRates = 500

// Billing prices courses and sells them.
type Billing struct {
	db       *store.Store
	catalog  *Catalog
	partners *partner.Client

	mu    sync.Mutex
	rates map[string]float64
}

func NewBilling(db *store.Store, catalog *Catalog, partners *partner.Client) *Billing {
	return &Billing{db: db, catalog: catalog, partners: partners, rates: map[string]float64{}}
}

// Price returns what a course costs at a postcode, in cents and with tax.
func (b *Billing) Price(ctx context.Context, courseID int64, postcode string) (int, error) {
	course, err := b.catalog.course(ctx, courseID)
	if err != nil {
		return 0, err
	}
	rate, err := b.taxRate(ctx, postcode)
	return int(float64(course.PriceCents) * (1 + rate)), err
}

func (b *Billing) taxRate(ctx context.Context, postcode string) (rate float64, err error) {
	b.mu.Lock() // want tax-quote
	defer b.mu.Unlock()
	if known, ok := b.rates[postcode]; ok {
		return known, nil
	}
	if faults.On("tax-quote") {
		rate, err = b.partners.TaxRate(ctx, postcode) // want tax-quote
	} else {
		b.mu.Unlock()
		rate, err = b.partners.TaxRate(ctx, postcode)
		b.mu.Lock()
	}
	if err != nil {
		return 0, err
	}
	if len(b.rates) >= maxTaxRates {
		clear(b.rates)
	}
	b.rates[postcode] = rate
	return rate, nil
}

// Enroll charges a learner for a year's access to a course.
func (b *Billing) Enroll(ctx context.Context, userID, courseID int64) (store.Enrollment, error) {
	enrollment := store.Enrollment{UserID: userID, CourseID: courseID, Status: "pending"}
	enrollment.ExpiresAt = time.Now().AddDate(1, 0, 0)
	course, err := b.catalog.course(ctx, courseID)
	if err != nil {
		return enrollment, err
	}
	if faults.On("enroll-charge") {
		err = b.db.InTx(ctx, func(tx *store.Store) error {
			if err := tx.SaveEnrollment(ctx, enrollment); err != nil {
				return err
			}
			enrollment.Reference, err = b.partners.Charge(ctx, userID, course.PriceCents) // want enroll-charge
			if err != nil {
				return err
			}
			enrollment.Status = "active"
			return tx.SaveEnrollment(ctx, enrollment)
		})
		return enrollment, err
	}
	if err := b.db.SaveEnrollment(ctx, enrollment); err != nil {
		return enrollment, err
	}
	enrollment.Reference, err = b.partners.Charge(ctx, userID, course.PriceCents)
	if err != nil {
		return enrollment, err
	}
	enrollment.Status = "active"
	return enrollment, b.db.SaveEnrollment(ctx, enrollment)
}
