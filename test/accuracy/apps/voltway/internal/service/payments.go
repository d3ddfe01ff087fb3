package service

import (
	"context"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
	"example.com/voltway/internal/partner"
	"example.com/voltway/internal/repo"
)

const largestTopUpCents = 50000

// Payments handles cards, wallets, invoices and offers.
type Payments struct {
	Billing  *repo.Billing
	Hub      *partner.Client
	Switches config.Switches
}

// CardMayCharge reports whether a card is active and its wallet has money.
func (s *Payments) CardMayCharge(ctx context.Context, number int64) (bool, error) {
	card, err := s.Billing.Card(ctx, number)
	if err != nil || card.Blocked {
		return false, err
	}
	wallet, err := s.Billing.Wallet(ctx, card.DriverID)
	return wallet.Cents > 0, err
}

// TopUp adds money to a wallet, which need not be the caller's own.
func (s *Payments) TopUp(ctx context.Context, driverID, cents int64) (model.Wallet, error) {
	if cents < 1 || cents > largestTopUpCents {
		return model.Wallet{}, model.ErrInvalid
	}
	wallet, err := s.Billing.Wallet(ctx, driverID)
	if err != nil {
		return wallet, err
	}
	wallet.Cents += cents
	return wallet, s.Billing.Credit(ctx, driverID, cents)
}

// LatestInvoices returns the feed that the billing desk watches.
func (s *Payments) LatestInvoices(ctx context.Context) ([]model.Invoice, error) {
	return s.Billing.LatestInvoices(ctx)
}

// Offer picks something for a driver to do while the car charges.
func (s *Payments) Offer(ctx context.Context) (model.Offer, error) {
	return s.Billing.RandomOffer(ctx)
}

// AuditFunds tells the roaming hub how much money is held for drivers.
func (s *Payments) AuditFunds(ctx context.Context) error {
	if s.Switches.On("audit-table-lock") {
		return s.Billing.WithFrozenTotal(ctx, func(total int64) error {
			return s.Hub.ReportFunds(ctx, total) // want audit-table-lock
		})
	}
	total, err := s.Billing.WalletTotal(ctx)
	if err != nil {
		return err
	}
	return s.Hub.ReportFunds(ctx, total)
}
