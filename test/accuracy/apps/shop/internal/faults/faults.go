// Package faults holds the switches that select faulty code, and harmless code that resembles it.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

var known = []string{
	"order-lines", "wishlist-products", "checkout-tx", "review-index", "demand-row", "small-pool", "idle-conns",
	"coupon-rows", "partner-key", "response-prune", "cart-lock", "related-rebuild", "rates-refresh", "path-label",
	"search-cursors",

	// These are harmless.
	"image-preload", "image-warmup", "stock-report", "home-shelves",
}

var enabled = map[string]bool{}

// Load turns on the switches in a comma-separated list. Call it before starting any goroutine.
func Load(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		enabled[name] = true
	}
	return nil
}

// On reports whether a switch is on.
func On(name string) bool {
	return enabled[name]
}
