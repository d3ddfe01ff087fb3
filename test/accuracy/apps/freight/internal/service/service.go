// Package service holds the carrier's business operations and background jobs.
package service

import (
	"context"
	"log"
	"time"

	"accuracy.example/freight/internal/faults"
	"accuracy.example/freight/internal/partner"
	"accuracy.example/freight/internal/store"
)

// Carrier combines the repositories and the partners.
type Carrier struct {
	Shipping *store.Shipping
	Billing  *store.Billing
	Live     *store.Live
	Partner  *partner.Client
	Faults   faults.Set
}

// Tracking is a parcel with its history.
type Tracking struct {
	Parcel store.Parcel `json:"parcel"`
	Scans  []store.Scan `json:"scans"`
}

// Dashboard is what a depot's wall display shows.
type Dashboard struct {
	Depot   store.Depot   `json:"depot"`
	Network []store.Total `json:"network"`
}

// Login starts a session for the customer with an email address.
func (c *Carrier) Login(ctx context.Context, email string) (string, error) {
	id, err := c.Shipping.CustomerID(ctx, email)
	if err != nil {
		return "", err
	}
	return c.Live.StartSession(ctx, id)
}

// Track returns a parcel and its scans.
func (c *Carrier) Track(ctx context.Context, id int64) (Tracking, error) {
	parcel, err := c.Shipping.Parcel(ctx, id)
	if err != nil {
		return Tracking{}, err
	}
	scans, err := c.Shipping.Scans(ctx, id) // want scans-unindexed
	return Tracking{Parcel: parcel, Scans: scans}, err
}

// Book stores a new parcel and prints its label.
func (c *Carrier) Book(ctx context.Context, customer int, p *store.Parcel) error {
	p.Status = "booked"
	printLabel := func() error { return c.Partner.Post(ctx, "/labels", p) }
	if c.Faults[faults.GaplessLabels] {
		return c.Shipping.BookGapless(ctx, customer, p, printLabel) // want gapless-labels
	}
	return c.Shipping.Book(ctx, customer, p, printLabel)
}

// Dashboard returns a depot and the network's totals.
func (c *Carrier) Dashboard(ctx context.Context, code string) (Dashboard, error) {
	depot, err := c.Shipping.Depot(ctx, code)
	if err != nil {
		return Dashboard{}, err
	}
	board := Dashboard{Depot: depot}
	if c.Faults[faults.LiveTotals] {
		board.Network, err = c.Shipping.Totals(ctx) // want live-totals
		return board, err
	}
	board.Network, err = store.Cached(ctx, c.Live, "totals", time.Minute, func() ([]store.Total, error) {
		return c.Shipping.Totals(ctx)
	})
	return board, err
}

// Stops returns the parcels on a delivery round.
func (c *Carrier) Stops(ctx context.Context, round int) ([]store.Parcel, error) {
	ids, err := c.Shipping.Round(ctx, round)
	if err != nil {
		return nil, err
	}
	if !c.Faults[faults.StopByStop] {
		return c.Shipping.Parcels(ctx, ids)
	}
	stops := make([]store.Parcel, len(ids))
	for i, id := range ids {
		stops[i], err = c.Shipping.Parcel(ctx, id) // want stop-by-stop
		if err != nil {
			return nil, err
		}
	}
	return stops, nil
}

// Statement returns a customer's latest invoices, with what has been paid on each.
func (c *Carrier) Statement(ctx context.Context, customer int) ([]store.Invoice, error) {
	list, err := c.Billing.ForCustomer(ctx, customer)
	if err != nil || !c.Faults[faults.PaidPerInvoice] {
		return list, err
	}
	for i := range list {
		list[i].Paid, err = c.Billing.Paid(ctx, list[i].ID) // want paid-per-invoice
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Pay charges a card, and credits the invoice with the given number.
func (c *Carrier) Pay(ctx context.Context, number, cents int) error {
	invoice, err := c.Billing.ByNumber(ctx, number) // want numeric-invoice
	if err != nil {
		return err
	}
	charge := func() error {
		return c.Partner.Post(ctx, "/charges", map[string]int{"invoice": number, "cents": cents})
	}
	if c.Faults[faults.ChargeInTx] {
		return c.Billing.ChargeAndRecord(ctx, invoice.ID, cents, charge)
	}
	if err := charge(); err != nil {
		return err
	}
	return c.Billing.Record(ctx, invoice.ID, cents)
}

// StartJobs starts the periodic jobs, which run for the life of the process.
func (c *Carrier) StartJobs(ctx context.Context, reconcileEvery time.Duration) {
	go every(ctx, reconcileEvery, c.reconcile)
	if c.Faults[faults.VolumeReport] {
		go every(ctx, 10*time.Second, c.reportVolume)
	}
}

func (c *Carrier) reconcile(ctx context.Context) error {
	return c.Billing.Reconcile(ctx, func(cents int) error { // want locked-reconcile
		return c.Partner.Post(ctx, "/reconciliations", map[string]int{"cents": cents})
	})
}

func (c *Carrier) reportVolume(ctx context.Context) error {
	totals, err := c.Shipping.Totals(ctx)
	if err != nil {
		return err
	}
	log.Printf("network volume: %v", totals)
	return nil
}

func every(ctx context.Context, interval time.Duration, job func(context.Context) error) {
	for range time.Tick(interval) {
		if err := job(ctx); err != nil {
			log.Printf("background job: %v", err)
		}
	}
}
