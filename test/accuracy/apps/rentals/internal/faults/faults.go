// Package faults reads the switches that select variants of the service's code.
package faults

import (
	"fmt"
	"strings"
)

// Set holds the switches. The zero value is the healthy service.
type Set struct {
	CardQueries       bool
	ReferenceCase     bool
	ChargeInTx        bool
	TaxTokenLock      bool
	ZonePerDay        bool
	WholeCatalog      bool
	LifetimeUnit      bool
	TrendingUnshared  bool
	FeedConcat        bool
	NearbyFullSort    bool
	SingleMailer      bool
	PaymentSlots      bool
	LeaseTicker       bool
	MailBody          bool
	KeepSnapshots     bool
	PromotionsLocked  bool
	MoreSnapshots     bool
	ExpireUnpaidOften bool
	ModestPool        bool
}

// Parse reads switch names separated by commas. An unknown name is an error.
func Parse(list string) (Set, error) {
	var s Set
	switches := map[string]*bool{
		"card-queries":        &s.CardQueries,
		"reference-case":      &s.ReferenceCase,
		"charge-in-tx":        &s.ChargeInTx,
		"tax-token-lock":      &s.TaxTokenLock,
		"zone-per-day":        &s.ZonePerDay,
		"whole-catalog":       &s.WholeCatalog,
		"lifetime-unit":       &s.LifetimeUnit,
		"trending-unshared":   &s.TrendingUnshared,
		"feed-concat":         &s.FeedConcat,
		"nearby-full-sort":    &s.NearbyFullSort,
		"single-mailer":       &s.SingleMailer,
		"payment-slots":       &s.PaymentSlots,
		"lease-ticker":        &s.LeaseTicker,
		"mail-body":           &s.MailBody,
		"keep-snapshots":      &s.KeepSnapshots,
		"promotions-locked":   &s.PromotionsLocked,
		"more-snapshots":      &s.MoreSnapshots,
		"expire-unpaid-often": &s.ExpireUnpaidOften,
		"modest-pool":         &s.ModestPool,
	}
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		on, ok := switches[name]
		if !ok {
			return Set{}, fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		*on = true
	}
	return s, nil
}
